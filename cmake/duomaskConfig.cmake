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
include("${CMAKE_CURRENT_LIST_DIR}/Verify.cmake")

# The installed kernels are assembled already, so a project's wish for other handling of interrupts would go unheard.
get_target_property(_duomask_interrupts duomask::duomask DUOMASK_INTERRUPTS)
get_target_property(_duomask_hooks duomask::duomask DUOMASK_INTERRUPT_HOOKS)
if((DEFINED DUOMASK_INTERRUPTS AND NOT DUOMASK_INTERRUPTS STREQUAL _duomask_interrupts)
   OR (DUOMASK_INTERRUPT_HOOKS AND NOT _duomask_hooks))
  set(duomask_FOUND FALSE)
  set(duomask_NOT_FOUND_MESSAGE "This library was built with DUOMASK_INTERRUPTS=${_duomask_interrupts} and \
DUOMASK_INTERRUPT_HOOKS=${_duomask_hooks}. Build and install it again with your project's values.")
  return()
endif()
unset(_duomask_interrupts)
unset(_duomask_hooks)

# So would its wish for another core. A file counts by its name, since it may have moved.
get_target_property(_duomask_target duomask::duomask DUOMASK_TARGET)
get_property(_duomask_core TARGET duomask::duomask PROPERTY DUOMASK_CORE)
if(NOT _duomask_core)
  _duomask_target_fact(_duomask_core ${_duomask_target} core)
endif()
get_filename_component(_duomask_core "${_duomask_core}" NAME)
get_filename_component(_duomask_wish "${DUOMASK_CORE}" NAME)
if(_duomask_wish AND NOT _duomask_wish STREQUAL _duomask_core)
  set(duomask_FOUND FALSE)
  set(duomask_NOT_FOUND_MESSAGE "This library was not built with DUOMASK_CORE=${DUOMASK_CORE}. Build and install it \
again with that value, or give CORE to duomask_add_source or duomask_add_adder for your own code alone.")
  return()
endif()
unset(_duomask_core)
unset(_duomask_wish)

# Linkers accept Thumb-2 code in a Cortex-M0 image, which then faults at run time.
if(CMAKE_C_COMPILER_LOADED)
  _duomask_misfit(duomask_NOT_FOUND_MESSAGE ${_duomask_target})
  if(duomask_NOT_FOUND_MESSAGE)
    set(duomask_FOUND FALSE)
  endif()
endif()
unset(_duomask_target)
