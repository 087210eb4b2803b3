# The logic behind every toolchain file: GCC or clang, with picolibc and GNU ld, for a board that QEMU emulates.
# A program prints through semihosting, and the result of its main becomes QEMU's exit status.

# Sets triple, cpu, clang_target, board, flash and ram. `library_cpu` selects the C library's variant.
macro(_duomask_describe_core target)
  if(target MATCHES "^cortex-m")
    set(triple arm-none-eabi)
    set(cpu -mcpu=${target} -mthumb -mfloat-abi=soft)
    set(library_cpu ${cpu})
    set(clang_target arm-none-eabi)
    set(flash 0)
    set(ram 0x20000000)
  else()
    set(triple riscv64-unknown-elf)
    set(cpu -march=rv32i -mabi=ilp32)
    set(library_cpu ${cpu})
    set(clang_target riscv32-unknown-elf)
    set(flash 0x80000000)
    set(ram 0x80200000)
    # Extensions that the target lacks are off, so that using one traps. Zkr is the entropy source.
    set(board qemu-system-riscv32 -M virt -bios none -cpu)
    set(extensions rv32,zkr=on,zba=off,zbc=off,zbs=off)
  endif()

  if(target STREQUAL "cortex-m3")
    set(board qemu-system-arm -M mps2-an385)
  elseif(target STREQUAL "cortex-m4")
    set(board qemu-system-arm -M mps2-an386)
  elseif(target STREQUAL "cortex-m33")
    set(board qemu-system-arm -M mps2-an505)
    set(flash 0x10000000)
    set(ram 0x38000000)
  elseif(target STREQUAL "rv32i")
    list(APPEND board ${extensions},zbb=off,m=off)
  elseif(target STREQUAL "rv32i-zbb")
    set(cpu -march=rv32i_zbb -mabi=ilp32)
    list(APPEND board ${extensions},zbb=on,m=off)
  elseif(target STREQUAL "rv32i-ise")
    # The SCARV core multiplies, and has Zbb's rotations but not the rest of it.
    set(cpu -march=rv32im -mabi=ilp32)
    set(library_cpu ${cpu})
    list(APPEND board ${extensions},zbb=on)
    set(DUOMASK_TARGET rv32i-ise CACHE STRING "The core to build for")
  endif()
endmacro()

function(_duomask_toolchain target compiler)
  _duomask_describe_core(${target})

  # clang borrows GCC's linker, its run-time library and its choice among picolibc's variants.
  find_program(gcc ${triple}-gcc NO_CACHE REQUIRED)
  find_program(ld ${triple}-ld NO_CACHE REQUIRED)
  execute_process(COMMAND "${gcc}" ${library_cpu} -print-multi-directory
                  OUTPUT_VARIABLE variant OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${gcc}" ${library_cpu} -print-libgcc-file-name
                  OUTPUT_VARIABLE libgcc OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  find_path(DUOMASK_PICOLIBC include/picolibc.h PATHS /usr/lib/picolibc/${triple} /usr/local/picolibc/${triple}
            NO_DEFAULT_PATH REQUIRED DOC "picolibc for ${triple}: the folder that holds its include and lib")
  set(libc "${DUOMASK_PICOLIBC}/lib/${variant}")

  set(link -nostdlib -Wl,--gc-sections
      -Wl,--defsym=__flash=${flash},--defsym=__flash_size=0x200000,--defsym=__ram=${ram},--defsym=__ram_size=0x200000
      "\"-Wl,-T,${DUOMASK_PICOLIBC}/lib/picolibc.ld\"" "\"${libc}/crt0-semihost.o\""
      -Wl,--start-group "\"${libc}/libc.a\"" "\"${libc}/libsemihost.a\"" "\"${libgcc}\"" -Wl,--end-group)
  if(compiler STREQUAL "gcc")
    set(C "${gcc}")
    set(CXX ${triple}-g++)
  else()
    set(C clang)
    set(CXX clang++)
    list(PREPEND cpu --target=${clang_target})
    list(APPEND link "\"--ld-path=${ld}\"")
    if(target MATCHES "^cortex-m")
      list(APPEND cpu -fshort-enums) # as in GCC, which built the C library
      list(APPEND link -Wl,-z,noexecstack)
    else()
      list(APPEND link -Wl,-melf32lriscv)
    endif()
  endif()
  set(ASM "${C}")
  list(JOIN link " " link)

  # These flags are part of the compiler's command, so that setting CMAKE_C_FLAGS does not drop them.
  foreach(language IN ITEMS C CXX ASM)
    set(CMAKE_${language}_COMPILER ${${language}} ${cpu} -ftls-model=local-exec PARENT_SCOPE)
    set(CMAKE_${language}_STANDARD_INCLUDE_DIRECTORIES "${DUOMASK_PICOLIBC}/include" PARENT_SCOPE)
    set(CMAKE_${language}_STANDARD_LIBRARIES_INIT "${link}" PARENT_SCOPE)
  endforeach()

  set(CMAKE_SYSTEM_NAME Generic PARENT_SCOPE)
  set(CMAKE_SYSTEM_PROCESSOR ${target} PARENT_SCOPE)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY PARENT_SCOPE)
  set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES DUOMASK_PICOLIBC PARENT_SCOPE)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${board} -display none -monitor none -serial none
      -semihosting-config enable=on,target=native -kernel PARENT_SCOPE)
endfunction()
