cmake_minimum_required(VERSION 3.21)
project(simpleserial_example LANGUAGES C)

find_package(duomask CONFIG REQUIRED)

add_executable(firmware main.c hal_mps2.c)
target_link_libraries(firmware PRIVATE duomask::duomask)

# The board's UART becomes the terminal.
string(REPLACE "-serial;none" "-serial;stdio" emulator "${CMAKE_CROSSCOMPILING_EMULATOR}")
set_target_properties(firmware PROPERTIES CROSSCOMPILING_EMULATOR "${emulator}")
add_custom_target(run COMMAND firmware USES_TERMINAL)
