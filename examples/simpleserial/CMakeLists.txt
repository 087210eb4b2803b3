cmake_minimum_required(VERSION 3.21)
project(simpleserial_example LANGUAGES C)

find_package(duomask CONFIG REQUIRED)

# Makes aes-1, aes-2, chacha20-1 and so on, after the cipher and the protocol's major version.
foreach(cipher IN ITEMS aes chacha20 sm4 speck64 speck128)
  foreach(protocol IN ITEMS 1 2)
    string(TOUPPER ${cipher} macro)
    add_executable(${cipher}-${protocol} main.c hal_mps2.c)
    target_compile_definitions(${cipher}-${protocol} PRIVATE CIPHER=${macro} PROTOCOL=${protocol})
    target_link_libraries(${cipher}-${protocol} PRIVATE duomask::duomask)
    target_link_options(${cipher}-${protocol} PRIVATE LINKER:--undefined=rehearse)
  endforeach()
endforeach()

# The board's UART becomes the terminal.
string(REPLACE "-serial;none" "-serial;stdio" emulator "${CMAKE_CROSSCOMPILING_EMULATOR}")
set_target_properties(aes-1 PROPERTIES CROSSCOMPILING_EMULATOR "${emulator}")
add_custom_target(run COMMAND aes-1 USES_TERMINAL)
