# The cache options, checked.

# A parent project may have set the option as a plain variable, which then wins.
function(_duomask_choice name default help)
  set(${name} "${default}" CACHE STRING "${help}")
  if(DEFINED CACHE{${name}})
    set_property(CACHE ${name} PROPERTY STRINGS ${ARGN})
  endif()
  if(NOT "${${name}}" IN_LIST ARGN)
    list(JOIN ARGN ", " choices)
    message(FATAL_ERROR "${name} is \"${${name}}\", but must be one of: ${choices}.")
  endif()
endfunction()

if(NOT DUOMASK_TARGET)
  unset(DUOMASK_TARGET)
  unset(DUOMASK_TARGET CACHE)
  _duomask_derive_target(derived_target)
endif()
_duomask_choice(DUOMASK_TARGET "${derived_target}" "The core to build for; derived from the toolchain when empty"
                cortex-m3 cortex-m4 cortex-m33 rv32i rv32i-zbb rv32i-ise c)
_duomask_choice(DUOMASK_LEAKAGE pipeline "The leakage model to harden against" value register pipeline)
_duomask_choice(DUOMASK_PROBE word "What one probe observes" word bit)
set(DUOMASK_INTERRUPTS 1000 CACHE STRING "The most cycles that interrupts are held off for, or open to leave them alone")
option(DUOMASK_INTERRUPT_HOOKS "Hold interrupts off through duo_interrupts_enter and duo_interrupts_leave" OFF)
if(NOT DUOMASK_INTERRUPTS MATCHES "^(open|[1-9][0-9]*)$")
  message(FATAL_ERROR "DUOMASK_INTERRUPTS is \"${DUOMASK_INTERRUPTS}\", but must be a number of cycles, or open. "
                      "For hooks of your own, set DUOMASK_INTERRUPT_HOOKS to ON.")
elseif(DUOMASK_INTERRUPTS STREQUAL "open" AND DUOMASK_INTERRUPT_HOOKS)
  message(FATAL_ERROR "With DUOMASK_INTERRUPTS=open no hook is called. Give a number of cycles, or set "
                      "DUOMASK_INTERRUPT_HOOKS to OFF.")
endif()
set(DUOMASK_RESERVE "" CACHE STRING "Registers that the library must leave alone, such as r9 or tp")
option(DUOMASK_BULK "Use the large kernels that speed up long messages" ON)

option(DUOMASK_CHECK_CORE "Refuse a DUOMASK_TARGET that the compiler's core cannot run" ON)
_duomask_misfit(misfit ${DUOMASK_TARGET})
if(misfit)
  message(FATAL_ERROR "${misfit}")
endif()

set(can_run_tests OFF)
if(PROJECT_IS_TOP_LEVEL AND (CMAKE_CROSSCOMPILING_EMULATOR OR NOT CMAKE_CROSSCOMPILING))
  set(can_run_tests ON)
endif()
option(DUOMASK_TESTS "Build the C tests" ${can_run_tests})
option(DUOMASK_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set_property(CACHE CMAKE_BUILD_TYPE PROPERTY VALUE RelWithDebInfo)
endif()

message(STATUS "duomask: target ${DUOMASK_TARGET}, leakage ${DUOMASK_LEAKAGE}, probe ${DUOMASK_PROBE}, "
               "interrupts ${DUOMASK_INTERRUPTS}")
