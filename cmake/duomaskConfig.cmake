# What find_package(duomask CONFIG) runs.

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(duomask_FOUND FALSE)
  set(duomask_NOT_FOUND_MESSAGE "duomask needs CMake 3.21 or later.")
  return()
endif()
cmake_policy(VERSION 3.21)

include("${CMAKE_CURRENT_LIST_DIR}/duomaskTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Core.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Generate.cmake")

# Linkers accept Thumb-2 code in a Cortex-M0 image, which then faults at run time.
if(CMAKE_C_COMPILER_LOADED)
  get_target_property(_duomask_target duomask::duomask DUOMASK_TARGET)
  _duomask_misfit(duomask_NOT_FOUND_MESSAGE ${_duomask_target})
  unset(_duomask_target)
  if(duomask_NOT_FOUND_MESSAGE)
    set(duomask_FOUND FALSE)
  endif()
endif()
