# Keeps the C drivers off the registers of DUOMASK_RESERVE. The generator does the same for the kernels.

# clang knows registers only by number.
function(_duomask_number_register result register)
  string(TOLOWER "${register}" register)
  _duomask_target_fact(prefix ${DUOMASK_TARGET} register_prefix)
  _duomask_target_fact(registers ${DUOMASK_TARGET} register_names)
  set(number 0)
  foreach(names IN LISTS registers)
    string(REPLACE "," ";" names "${names}")
    if(register IN_LIST names)
      set(register ${prefix}${number})
    endif()
    math(EXPR number "${number} + 1")
  endforeach()
  set(${result} "${register}" PARENT_SCOPE)
endfunction()

_duomask_target_fact(call_registers ${DUOMASK_TARGET} call_registers)
foreach(name IN LISTS DUOMASK_RESERVE)
  _duomask_number_register(register "${name}")
  if(register IN_LIST call_registers)
    message(FATAL_ERROR "Cannot reserve ${name}: compilers and linkers use it for calls and stack frames, even with "
                        "-ffixed-${register}. Reserve a callee-saved register.")
  endif()
  # Without the check, a compiler that lacks the option refuses it at build time.
  if(DUOMASK_CHECK_CORE)
    _duomask_compile_probe(output "${CMAKE_CURRENT_LIST_DIR}/core_probe.c" -ffixed-${register})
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
