cmake_minimum_required(VERSION 3.21)
include("${PICO_SDK_PATH}/pico_sdk_init.cmake")
project(pico_example LANGUAGES C CXX ASM)
pico_sdk_init()

include(duomask_pico.cmake)

add_executable(firmware main.c)
target_link_libraries(firmware PRIVATE duomask::duomask pico_rand pico_stdlib)
pico_add_extra_outputs(firmware)
