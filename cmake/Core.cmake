# Which duomask target fits the core that the C compiler builds for.

include("${CMAKE_CURRENT_LIST_DIR}/Targets.cmake")

# Sets `result` to the CPU flags that were given to add_definitions. CMake 4 has no way to read those.
function(_duomask_defined_flags result)
  set(flags "")
  if(CMAKE_VERSION VERSION_LESS 4)
    set(CMAKE_WARN_DEPRECATED OFF)
    set(CMAKE_ERROR_DEPRECATED OFF)
    cmake_policy(PUSH)
    cmake_policy(SET CMP0059 OLD)
    get_directory_property(flags DEFINITIONS)
    cmake_policy(POP)
    separate_arguments(flags NATIVE_COMMAND "${flags}")
    list(FILTER flags INCLUDE REGEX "^(-m|--target=)")
  endif()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# Sets `result` to the options that new targets in this directory get from it, and from link_libraries.
function(_duomask_directory_options result)
  _duomask_defined_flags(options)
  get_directory_property(more COMPILE_OPTIONS)
  list(APPEND options ${more})
  get_directory_property(waiting LINK_LIBRARIES)
  set(seen "")
  while(waiting)
    list(POP_FRONT waiting library)
    if(TARGET "${library}" AND NOT library IN_LIST seen)
      list(APPEND seen "${library}")
      get_property(more TARGET "${library}" PROPERTY INTERFACE_COMPILE_OPTIONS)
      get_property(linked TARGET "${library}" PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND options ${more})
      list(APPEND waiting ${linked})
    endif()
  endwhile()
  if(options MATCHES "\\$<TARGET_") # the probe's project has none of this one's targets
    string(GENEX_STRIP "${options}" options)
  endif()
  set(${result} "${options}" PARENT_SCOPE)
endfunction()

# Sets `result` to what the compiler says to `source`, with any further arguments as options.
function(_duomask_compile_probe result source)
  # Through a target, generator expressions are evaluated as they will be in the build.
  _duomask_directory_options(options)
  if(NOT TARGET duomask::probe_options)
    add_library(duomask::probe_options INTERFACE IMPORTED)
  endif()
  set_property(TARGET duomask::probe_options PROPERTY INTERFACE_COMPILE_OPTIONS "${options}")
  set(CMAKE_TRY_COMPILE_CONFIGURATION "${CMAKE_BUILD_TYPE}")
  try_compile(_duomask_probe "${CMAKE_CURRENT_BINARY_DIR}" "${source}"
              COMPILE_DEFINITIONS ${ARGN} LINK_LIBRARIES duomask::probe_options OUTPUT_VARIABLE output)
  unset(_duomask_probe CACHE)
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

# Sets `target` to the best fit, or to nothing and `reason` to why there is none.
function(_duomask_probe_core target reason)
  _duomask_compile_probe(output "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/core_probe.c")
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

# Sets `result` to why code for `wanted` cannot run on this core, or to nothing if it can. Exported sources make the
# same test. No macro announces the masking extension, so that is not part of it.
function(_duomask_misfit result wanted)
  set(${result} "" PARENT_SCOPE)
  _duomask_target_fact(unfit_if "${wanted}" unfit_if)
  if(NOT unfit_if OR (DEFINED DUOMASK_CHECK_CORE AND NOT DUOMASK_CHECK_CORE))
    return()
  endif()
  list(JOIN unfit_if " " unfit_if)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/duomask_fit.c")
  file(WRITE "${source}" "#if ${unfit_if}\n#else\n#error \"duomask-fits[${wanted}]\"\n#endif\n")
  _duomask_compile_probe(output "${source}")
  if(NOT output MATCHES "duomask-fits\\[")
    _duomask_probe_core(target reason)
    string(REGEX REPLACE "for c$" "for a host" reason "${reason}")
    set(${result} "duomask's ${wanted} code does not fit this core: ${reason}.
If the CPU flags are set on single CMake targets, where this check cannot see them, set DUOMASK_CHECK_CORE to OFF."
        PARENT_SCOPE)
  endif()
endfunction()
