# Keeps the C drivers off the registers of DUOMASK_RESERVE. The generator does the same for the kernels.

# clang knows registers only by number.
function(_duomask_number_register result register)
  string(TOLOWER "${register}" register)
  if(DUOMASK_TARGET MATCHES "^rv32")
    string(REGEX REPLACE "^fp$" "s0" register "${register}")
    set(prefix x)
    set(names zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6)
  else()
    set(prefix r)
    set(names r0 r1 r2 r3 r4 r5 r6 r7 r8 sb sl fp ip sp lr pc)
  endif()
  list(FIND names "${register}" number)
  if(number GREATER_EQUAL 0)
    set(register ${prefix}${number})
  endif()
  set(${result} "${register}" PARENT_SCOPE)
endfunction()

foreach(name IN LISTS DUOMASK_RESERVE)
  _duomask_number_register(register "${name}")
  if(register MATCHES "^(r12|x5|x6)$")
    message(FATAL_ERROR "Cannot reserve ${name}: compilers and linkers use it for calls and stack frames, even with "
                        "-ffixed-${register}. Reserve a callee-saved register.")
  endif()
  # Without the check, a compiler that lacks the option refuses it at build time.
  if(DUOMASK_CHECK_CORE)
    _duomask_compile_probe(output -ffixed-${register})
    if(NOT output MATCHES "duomask-(fits|unfit)")
      message(FATAL_ERROR "Cannot reserve ${name}: this C compiler has no -ffixed-${register}, so the C drivers could "
                          "overwrite it. Reserve a register that it can keep free, or build with GCC.")
    endif()
  endif()
  target_compile_options(duomask PRIVATE -ffixed-${register})
endforeach()

# A frame pointer takes r7 or s0 even if it is fixed, and link-time optimisation follows the flags of the link.
if(DUOMASK_RESERVE)
  target_compile_options(duomask PRIVATE -fomit-frame-pointer -fno-lto)
endif()
