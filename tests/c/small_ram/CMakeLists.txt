# One test in the 16 KB of RAM that the board really has. The toolchain file gives the others more.

string(REGEX REPLACE "__ram_size=[0-9a-fx]+" "__ram_size=0x4000" CMAKE_C_STANDARD_LIBRARIES
       "${CMAKE_C_STANDARD_LIBRARIES}")
list(FILTER CMAKE_CROSSCOMPILING_EMULATOR EXCLUDE REGEX "^-global$|^nrf51-soc")
add_c_test(test_small_ram test_small_ram.c)
