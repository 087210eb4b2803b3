# The logic behind every toolchain file: GCC or clang, with picolibc and GNU ld, for a board that QEMU emulates.
# A program prints through semihosting, and the result of its main becomes QEMU's exit status.

include("${CMAKE_CURRENT_LIST_DIR}/../cmake/Targets.cmake")

function(_duomask_toolchain target compiler)
  foreach(key IN ITEMS triple flags libc_flags clang_versions clang_flags clang_link_flags board flash ram unannounced)
    _duomask_target_fact(${key} ${target} ${key})
  endforeach()
  if(NOT libc_flags)
    set(libc_flags ${flags})
  endif()
  if(unannounced)
    set(DUOMASK_TARGET ${target} CACHE STRING "What to build for")
  endif()

  # clang borrows GCC's linker, its run-time library and its choice among picolibc's variants.
  find_program(gcc ${triple}-gcc NO_CACHE REQUIRED)
  find_program(ld ${triple}-ld NO_CACHE REQUIRED)
  execute_process(COMMAND "${gcc}" ${libc_flags} -print-multi-directory
                  OUTPUT_VARIABLE variant OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${gcc}" ${libc_flags} -print-libgcc-file-name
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
    list(TRANSFORM clang_versions PREPEND clang)
    find_program(clang NAMES ${clang_versions} clang NO_CACHE REQUIRED)
    set(C "${clang}")
    string(REGEX REPLACE "clang([^/]*)$" "clang++\\1" CXX "${clang}")
    list(PREPEND flags ${clang_flags})
    list(APPEND link "\"--ld-path=${ld}\"" ${clang_link_flags})
  endif()
  set(ASM "${C}")
  list(JOIN link " " link)

  # These flags are part of the compiler's command, so that setting CMAKE_C_FLAGS does not drop them.
  foreach(language IN ITEMS C CXX ASM)
    set(CMAKE_${language}_COMPILER ${${language}} ${flags} -ftls-model=local-exec PARENT_SCOPE)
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
