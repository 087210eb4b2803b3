# libduomask.a: the C drivers, and the kernels of every lib/*/duo_*.duo.

file(GLOB drivers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/lib/*/*.c")
file(GLOB units CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/lib/*/duo_*.duo")

add_library(duomask STATIC ${drivers})
add_library(duomask::duomask ALIAS duomask)
target_include_directories(duomask PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
# The drivers reuse static names, and a linker takes each one only if it is called.
set_target_properties(duomask PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF UNITY_BUILD OFF)
if(DUOMASK_TARGET STREQUAL "c" AND NOT DEFINED CMAKE_POSITION_INDEPENDENT_CODE)
  get_property(has_shared_libraries GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)
  set_target_properties(duomask PROPERTIES POSITION_INDEPENDENT_CODE "${has_shared_libraries}")
endif()
target_compile_definitions(duomask PRIVATE DUOMASK_BULK=$<BOOL:${DUOMASK_BULK}>)
target_compile_options(duomask PRIVATE "$<$<C_COMPILER_ID:GNU,Clang,AppleClang>:-ffunction-sections;-fdata-sections>")

# The library remembers its settings, so that a user's own generated code follows them.
foreach(setting IN ITEMS DUOMASK_TARGET DUOMASK_CORE DUOMASK_LEAKAGE DUOMASK_PROBE DUOMASK_RESERVE DUOMASK_INTERRUPTS
                         DUOMASK_INTERRUPT_HOOKS)
  set_property(TARGET duomask PROPERTY ${setting} "${${setting}}")
  set_property(TARGET duomask APPEND PROPERTY EXPORT_PROPERTIES ${setting})
endforeach()

function(_duomask_add_committed_kernel name)
  _duomask_target_fact(kernels ${DUOMASK_TARGET} kernels)
  _duomask_code_suffix(suffix ${DUOMASK_TARGET})
  set(folder "${PROJECT_SOURCE_DIR}/lib/generated/${kernels}")
  set(code "${folder}/${name}.${suffix}")
  if(NOT EXISTS "${code}")
    message(FATAL_ERROR "${code} is missing: run scripts/regenerate.")
  endif()
  _duomask_add_code(duomask "${code}")
  if(DUOMASK_INTERRUPTS STREQUAL "open")
    set_property(SOURCE "${code}" APPEND PROPERTY COMPILE_DEFINITIONS DUO_INTERRUPTS_OPEN)
  endif()
  target_include_directories(duomask PRIVATE "${folder}")
endfunction()

foreach(unit IN LISTS units)
  cmake_path(GET unit STEM name)
  if(DUOMASK_LEAKAGE STREQUAL "pipeline" AND DUOMASK_PROBE STREQUAL "word" AND NOT DUOMASK_RESERVE
     AND NOT DUOMASK_CORE AND DUOMASK_INTERRUPTS MATCHES "^(1000|open)$")
    _duomask_add_committed_kernel(${name})
  else()
    _duomask_generate(duomask PRIVATE ${name} "${unit}" compile "${unit}")
  endif()
endforeach()
