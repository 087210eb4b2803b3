# duomask_verify, which proves a program each time it is linked. docs/integration.md describes it.

# The build runs this file as a script. A program that is not proved loses its name, so that nobody flashes it and the
# next build tries again.
if(CMAKE_SCRIPT_MODE_FILE)
  execute_process(COMMAND ${generator} verify "${program}" ${arguments} RESULT_VARIABLE status)
  if(NOT status STREQUAL "0")
    file(RENAME "${program}" "${program}.unproved")
    message(FATAL_ERROR "duomask verify failed (${status}). The program is kept as ${program}.unproved")
  endif()
  file(REMOVE "${program}.unproved")
  return()
endif()

function(duomask_verify target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FUNCTION;LEAKAGE;PROBE;CORE" "ARGUMENTS;OPTIONS")
  _duomask_check_arguments(duomask_verify)
  if(TARGET ${target})
    get_target_property(type ${target} TYPE)
  else()
    set(type "")
  endif()
  if(NOT type STREQUAL "EXECUTABLE")
    message(FATAL_ERROR "duomask_verify: \"${target}\" is not an executable target. Only a linked program is proved.")
  elseif(DEFINED arg_ARGUMENTS AND NOT DEFINED arg_FUNCTION)
    message(FATAL_ERROR "duomask_verify: ARGUMENTS needs a FUNCTION.")
  endif()
  _duomask_require_generator("Proving ${target}")

  if(DEFINED arg_CORE)
    _duomask_locate_core(arg_CORE "${CMAKE_CURRENT_SOURCE_DIR}")
  else()
    _duomask_project_core(arg_CORE)
  endif()
  set(arguments ${arg_FUNCTION} ${arg_ARGUMENTS})
  foreach(option IN ITEMS LEAKAGE PROBE CORE)
    if(arg_${option})
      string(TOLOWER "--${option}" flag)
      list(APPEND arguments ${flag} "${arg_${option}}")
    endif()
  endforeach()
  list(APPEND arguments ${arg_OPTIONS})
  add_custom_command(TARGET ${target} POST_BUILD
                     COMMAND "${CMAKE_COMMAND}" "-Dgenerator=${DUOMASK_GENERATOR}" "-Dprogram=$<TARGET_FILE:${target}>"
                             "-Darguments=${arguments}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
                     COMMENT "Proving ${target}" VERBATIM)
endfunction()
