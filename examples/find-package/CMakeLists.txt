cmake_minimum_required(VERSION 3.21)
project(find_package_example LANGUAGES C)

find_package(duomask CONFIG REQUIRED)

add_executable(encrypt main.c)
target_link_libraries(encrypt PRIVATE duomask::duomask)

add_custom_target(run COMMAND encrypt USES_TERMINAL)
