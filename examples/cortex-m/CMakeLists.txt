cmake_minimum_required(VERSION 3.21)
project(cortex_m_example LANGUAGES C)

find_package(duomask CONFIG REQUIRED)

add_executable(firmware main.c board_random.c)
target_link_libraries(firmware PRIVATE duomask::duomask)
duomask_add_adder(firmware NAME add32 WIDTH 32 INDEPENDENT_INPUTS)

# CMake starts the toolchain file's emulator for this.
add_custom_target(run COMMAND firmware USES_TERMINAL)
