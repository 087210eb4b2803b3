cmake_minimum_required(VERSION 3.21)
project(custom_adder_example LANGUAGES C)

find_package(duomask CONFIG REQUIRED)

add_executable(wide main.c)
target_link_libraries(wide PRIVATE duomask::duomask)
duomask_add_adder(wide NAME add80 WIDTH 80)
duomask_add_adder(wide NAME sub80 WIDTH 80 OP sub ROLLED)

# Proves the program after each link. A host gets portable C, of which nothing is proved.
if(CMAKE_CROSSCOMPILING)
  duomask_verify(wide)
endif()

add_custom_target(run COMMAND wide USES_TERMINAL)
