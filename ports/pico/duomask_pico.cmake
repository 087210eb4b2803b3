# Include this after pico_sdk_init(). It adds duomask, for the core of the chip that PICO_PLATFORM names.

if(PICO_PLATFORM MATCHES "^rp2350-arm")
  set(duomask_pico_core rp2350-arm)
elseif(PICO_PLATFORM MATCHES "^rp2350-riscv")
  set(duomask_pico_core rv32) # which covers Hazard3
else()
  set(duomask_pico_core cortex-m0plus)
endif()
if(NOT DUOMASK_CORE)
  set(DUOMASK_CORE ${duomask_pico_core})
endif()
add_subdirectory("${CMAKE_CURRENT_LIST_DIR}/../.." duomask)
