# Which duomask target fits the core that the C compiler builds for.

include("${CMAKE_CURRENT_LIST_DIR}/Targets.cmake")

# Sets `result` to what the compiler says to core_probe.c, with any further arguments as options.
function(_duomask_compile_probe result)
  # Firmware gives its CPU flags through add_compile_options as often as through CMAKE_C_FLAGS.
  get_directory_property(options COMPILE_OPTIONS)
  string(GENEX_STRIP "${options}" options)
  list(TRANSFORM options REPLACE "^SHELL:" "")
  set(CMAKE_TRY_COMPILE_CONFIGURATION "${CMAKE_BUILD_TYPE}")
  try_compile(_duomask_probe "${CMAKE_CURRENT_BINARY_DIR}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/core_probe.c"
              COMPILE_DEFINITIONS ${options} ${ARGN} OUTPUT_VARIABLE output)
  unset(_duomask_probe CACHE)
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

# Sets `target` to the best fit, or to nothing and `reason` to why there is none.
function(_duomask_probe_core target reason)
  _duomask_compile_probe(output)
  if(output MATCHES "duomask-fits\\[([^]]+)]")
    set(${target} "${CMAKE_MATCH_1}" PARENT_SCOPE)
    set(${reason} "the compiler builds for ${CMAKE_MATCH_1}" PARENT_SCOPE)
  elseif(output MATCHES "duomask-unfit\\[([^]]+)]")
    set(${target} "" PARENT_SCOPE)
    set(${reason} "${CMAKE_MATCH_1}" PARENT_SCOPE)
  else()
    message(FATAL_ERROR "duomask could not ask the C compiler which core it builds for:\n${output}")
  endif()
endfunction()

function(_duomask_derive_target result)
  _duomask_probe_core(target reason)
  if(NOT target)
    message(FATAL_ERROR
      "No duomask target fits this core: ${reason}.\n"
      "If the compiler was not told the core, put -mcpu or -march in the toolchain file or CMAKE_C_FLAGS. "
      "Otherwise -DDUOMASK_TARGET=c builds portable C, which carries no guarantee against leakage.")
  endif()
  set(${result} "${target}" PARENT_SCOPE)
endfunction()

# Sets `result` to why code for `wanted` cannot run on this core, or to nothing if it can. Only the family and the
# calling convention are compared, since no macro announces the masking extension.
function(_duomask_misfit result wanted)
  set(${result} "" PARENT_SCOPE)
  _duomask_target_fact(wanted_family "${wanted}" family)
  if(NOT wanted_family OR (DEFINED DUOMASK_CHECK_CORE AND NOT DUOMASK_CHECK_CORE))
    return()
  endif()
  _duomask_probe_core(target reason)
  _duomask_target_fact(family "${target}" family)
  _duomask_target_fact(convention "${target}" elf_marks)
  _duomask_target_fact(wanted_convention "${wanted}" elf_marks)
  if(NOT "${family} ${convention}" STREQUAL "${wanted_family} ${wanted_convention}")
    string(REGEX REPLACE "for c$" "for a host" reason "${reason}")
    set(${result} "duomask's ${wanted} code does not fit this core: ${reason}.
If the CPU flags are set on single CMake targets, where this check cannot see them, set DUOMASK_CHECK_CORE to OFF."
        PARENT_SCOPE)
  endif()
endfunction()
