# duomask_add_adder and duomask_add_source, which run the compiler at build time. docs/integration.md describes them.

# The second hint is the environment that scripts/setup makes in a checkout.
function(_duomask_find_generator)
  if(NOT DUOMASK_GENERATOR)
    find_program(DUOMASK_GENERATOR duomask
                 HINTS "$ENV{VIRTUAL_ENV}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../.venv" PATH_SUFFIXES bin Scripts
                 NO_CMAKE_FIND_ROOT_PATH DOC "The command that runs the duomask compiler")
  endif()
endfunction()

function(_duomask_require_generator purpose)
  _duomask_find_generator()
  if(DUOMASK_GENERATOR)
    list(GET DUOMASK_GENERATOR 0 program)
    find_program(_duomask_program "${program}" NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
  endif()
  if(NOT _duomask_program)
    message(FATAL_ERROR
      "${purpose} needs the duomask command, which was not found (DUOMASK_GENERATOR=${DUOMASK_GENERATOR}).\n"
      "Install it with `pip install <duomask checkout>`, then put it on the PATH or set DUOMASK_GENERATOR to it.")
  endif()
endfunction()

# Makes the path in `variable` absolute, if it names a core's file and not a built-in core.
function(_duomask_locate_core variable base)
  set(core "${${variable}}")
  if(core MATCHES "\\.toml$")
    cmake_path(ABSOLUTE_PATH core BASE_DIRECTORY "${base}" NORMALIZE)
    if(NOT EXISTS "${core}")
      message(FATAL_ERROR "The core file ${core} does not exist.")
    endif()
    set(${variable} "${core}" PARENT_SCOPE)
  endif()
endfunction()

# Sets `result` to DUOMASK_CORE, or else to the library's. It is empty for the target's own core.
function(_duomask_project_core result)
  set(core "${DUOMASK_CORE}")
  if(NOT core)
    get_property(core TARGET duomask::duomask PROPERTY DUOMASK_CORE)
  endif()
  _duomask_locate_core(core "${CMAKE_SOURCE_DIR}")
  set(${result} "${core}" PARENT_SCOPE)
endfunction()

function(_duomask_code_suffix result target)
  _duomask_target_fact(isa "${target}" isa)
  if(isa)
    set(${result} S PARENT_SCOPE)
  else()
    set(${result} c PARENT_SCOPE)
  endif()
endfunction()

# Adds generated code to a target. The C compiler assembles it, so it gets the CPU and ABI flags of the C code around
# it, and a project needs neither the ASM language nor CMAKE_ASM_FLAGS.
function(_duomask_add_code target file)
  target_sources(${target} PRIVATE "${file}")
  set_source_files_properties("${file}" TARGET_DIRECTORY ${target} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  if(file MATCHES "\\.S$")
    # Headers that a project forces on C come between these two. Only definitions precede its flags on the command line.
    set_source_files_properties("${file}" TARGET_DIRECTORY ${target} PROPERTIES
      LANGUAGE C
      INCLUDE_DIRECTORIES "${CMAKE_CURRENT_FUNCTION_LIST_DIR}"
      COMPILE_DEFINITIONS "DUO_ASSEMBLY -include duomask_skip_start.inc"
      COMPILE_OPTIONS
        "-xassembler-with-cpp;-includeduomask_skip_end.inc;$<$<C_COMPILER_ID:Clang>:-Wno-unused-command-line-argument>"
      SKIP_PRECOMPILE_HEADERS ON)
    get_property(has_hooks TARGET duomask::duomask PROPERTY DUOMASK_INTERRUPT_HOOKS)
    if(has_hooks)
      set_property(SOURCE "${file}" TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_DEFINITIONS DUO_INTERRUPTS_HOOKS)
    endif()
  endif()
endfunction()

# Runs `duomask <ARGN>` to make `name`, and adds it to `target`, its header with the given scope. `source` may be empty.
# The common options come from the caller's arg_* variables, else from DUOMASK_*, else from the library.
function(_duomask_generate target scope name source)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "Cannot add ${name} to \"${target}\": there is no such CMake target.")
  elseif(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "Building ${name} needs the C compiler: add C to the languages of project().")
  elseif(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "\"${name}\" is not a C identifier: give another with NAME.")
  elseif(TARGET ${target}.${name})
    message(FATAL_ERROR "\"${target}\" already has generated code called ${name}: give another NAME.")
  endif()
  _duomask_require_generator("Generating ${name}")

  _duomask_locate_core(arg_CORE "${CMAKE_CURRENT_SOURCE_DIR}")
  set(arguments ${ARGN} --name ${name})
  foreach(option IN ITEMS TARGET LEAKAGE PROBE RESERVE INTERRUPTS)
    if(NOT DEFINED arg_${option} AND DUOMASK_${option})
      set(arg_${option} ${DUOMASK_${option}})
    elseif(NOT DEFINED arg_${option})
      get_property(arg_${option} TARGET duomask::duomask PROPERTY DUOMASK_${option})
    endif()
    string(TOLOWER "--${option}" flag)
    foreach(value IN LISTS arg_${option})
      list(APPEND arguments ${flag} ${value})
    endforeach()
  endforeach()

  _duomask_code_suffix(suffix "${arg_TARGET}")
  if(NOT DEFINED arg_CORE AND suffix STREQUAL "S") # portable C has no core to inherit
    _duomask_project_core(arg_CORE)
  endif()
  if(arg_CORE)
    list(APPEND arguments --core "${arg_CORE}")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/duomask-generated/${target}")
  set(code "${folder}/${name}.${suffix}")
  set(inputs "")
  if(source OR arg_CORE MATCHES "\\.toml$")
    list(APPEND arguments --depfile "${folder}/${name}.d")
    set(inputs DEPENDS ${source} DEPFILE "${folder}/${name}.d")
  endif()
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(OUTPUT "${code}" "${folder}/${name}.h"
                     COMMAND ${DUOMASK_GENERATOR} ${arguments} -o "${folder}"
                     ${inputs} COMMENT "Generating ${name} for ${arg_TARGET}" VERBATIM)

  # A rule is visible only in its own directory. Through a target of its own, it also serves one defined elsewhere.
  add_custom_target(${target}.${name} DEPENDS "${code}")
  add_dependencies(${target} ${target}.${name})
  set_source_files_properties("${code}" TARGET_DIRECTORY ${target} PROPERTIES GENERATED ON)
  _duomask_add_code(${target} "${code}")
  target_include_directories(${target} ${scope} "$<BUILD_INTERFACE:${folder}>")
endfunction()

function(_duomask_check_arguments command)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${command}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${command}: no value after ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
endfunction()

function(duomask_add_adder target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ROLLED;INDEPENDENT_INPUTS"
                        "NAME;WIDTH;OP;VARIANT;TARGET;CORE;LEAKAGE;PROBE;INTERRUPTS" "RESERVE;OPTIONS")
  _duomask_check_arguments(duomask_add_adder)
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_WIDTH)
    message(FATAL_ERROR "duomask_add_adder: NAME and WIDTH are required.")
  endif()

  set(arguments --width ${arg_WIDTH})
  if(DEFINED arg_OP)
    list(APPEND arguments --op ${arg_OP})
  endif()
  if(DEFINED arg_VARIANT)
    list(APPEND arguments --variant ${arg_VARIANT})
  endif()
  if(arg_ROLLED)
    list(APPEND arguments --rolled)
  endif()
  if(arg_INDEPENDENT_INPUTS)
    list(APPEND arguments --independent-inputs)
  endif()
  _duomask_generate(${target} PUBLIC "${arg_NAME}" "" adder ${arguments} ${arg_OPTIONS})
endfunction()

function(duomask_add_source target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;VARIANT;TARGET;CORE;LEAKAGE;PROBE;INTERRUPTS" "RESERVE;DEFINE;OPTIONS")
  set(sources ${arg_UNPARSED_ARGUMENTS})
  list(FILTER sources INCLUDE REGEX "\\.duo$")
  list(REMOVE_ITEM arg_UNPARSED_ARGUMENTS ${sources})
  if(NOT arg_UNPARSED_ARGUMENTS)
    unset(arg_UNPARSED_ARGUMENTS)
  endif()
  _duomask_check_arguments(duomask_add_source)
  if(NOT sources)
    message(FATAL_ERROR "duomask_add_source: give a .duo file.")
  endif()

  list(TRANSFORM arg_DEFINE PREPEND "--define;")
  list(TRANSFORM arg_VARIANT PREPEND "--variant;")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM LAST_ONLY name)
    if(DEFINED arg_NAME)
      set(name "${arg_NAME}")
    endif()
    _duomask_generate(${target} PUBLIC "${name}" "${source}" compile "${source}" ${arg_DEFINE} ${arg_VARIANT}
                      ${arg_OPTIONS})
  endforeach()
endfunction()
