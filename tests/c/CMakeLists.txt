# Every test_*.c is a program for the host and the emulators, and every openssl_*.c one for the host alone.

set(CMAKE_C_STANDARD 99)

# Objects, not an archive: nothing refers to the trap handler, so a linker would leave it in the archive.
add_library(test_support OBJECT support/check.c support/test_rng.c)
target_include_directories(test_support PUBLIC support)
target_link_libraries(test_support PUBLIC duomask::duomask)
if(DUOMASK_TARGET STREQUAL "rv32i-ise")
  target_sources(test_support PRIVATE support/ise_trap.c)
endif()
if(DUOMASK_INTERRUPT_HOOKS)
  target_sources(test_support PRIVATE support/idle_hooks.c)
endif()

function(add_c_test name source)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# Without a tool that only a test needs, the library still builds, and that test fails.
function(add_failing_test name missing)
  add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "${name} needs ${missing}: run scripts/setup")
  set_tests_properties(${name} PROPERTIES WILL_FAIL ON)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
list(FILTER sources EXCLUDE REGEX "/test_(adders|ise_trap)\\.c$")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_c_test(${name} "${source}")
endforeach()

include(support/Data.cmake)
csv_to_c(alu_vectors)
target_include_directories(test_ops PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

if(DUOMASK_TARGET MATCHES "^cortex-m")
  add_c_test(trap_control trap_control.c)
  set_tests_properties(trap_control PROPERTIES PASS_REGULAR_EXPRESSION "fault")
endif()

if(DUOMASK_TARGET STREQUAL "cortex-m0plus")
  add_subdirectory(small_ram)
endif()

if(NOT CMAKE_CROSSCOMPILING)
  find_package(OpenSSL COMPONENTS Crypto)
  file(GLOB sources CONFIGURE_DEPENDS openssl_*.c)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    if(OpenSSL_FOUND)
      add_c_test(${name} "${source}")
      target_link_libraries(${name} PRIVATE OpenSSL::Crypto)
    else()
      add_failing_test(${name} "OpenSSL's headers")
    endif()
  endforeach()
endif()

_duomask_find_generator()
if(DUOMASK_GENERATOR)
  include(support/Adders.cmake)
else()
  add_failing_test(test_adders "the duomask command")
endif()

if(NOT DUOMASK_TARGET STREQUAL "c" AND NOT DUOMASK_INTERRUPTS STREQUAL "open" AND NOT DUOMASK_INTERRUPT_HOOKS)
  include(support/Interrupts.cmake)
endif()

if(DUOMASK_TARGET STREQUAL "rv32i-ise")
  include(support/IseTrap.cmake)
endif()
