cmake_minimum_required(VERSION 3.21)
project(duomask VERSION 0.1.0 DESCRIPTION "First-order masked ciphers for Cortex-M and RISC-V" LANGUAGES C)

if(TARGET duomask::duomask)
  message(STATUS "duomask: using the library that the project has already")
  return()
endif()

include(cmake/Core.cmake)
include(cmake/Generate.cmake)
include(cmake/Verify.cmake)
include(cmake/Options.cmake)

if(PROJECT_IS_TOP_LEVEL AND CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                      -Wcast-qual -Wundef -Wvla)
endif()

include(cmake/Library.cmake)
include(cmake/Reserve.cmake)

# A later find_package(duomask) in the same build gets this library. The variable came with CMake 3.24.
if(CMAKE_FIND_PACKAGE_REDIRECTS_DIR)
  include(CMakePackageConfigHelpers)
  file(TOUCH "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/duomaskConfig.cmake")
  write_basic_package_version_file("${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/duomaskConfigVersion.cmake"
                                   COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
endif()

if(DUOMASK_INSTALL)
  include(cmake/Install.cmake)
endif()

if(DUOMASK_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
