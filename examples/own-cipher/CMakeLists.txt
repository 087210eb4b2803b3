cmake_minimum_required(VERSION 3.21)
project(own_cipher_example LANGUAGES C)

find_package(duomask CONFIG REQUIRED)

add_executable(xtea main.c)
target_link_libraries(xtea PRIVATE duomask::duomask)
duomask_add_source(xtea xtea.duo)

add_custom_target(run COMMAND xtea USES_TERMINAL)
