cmake_minimum_required(VERSION 3.21)
project(secure_update_example LANGUAGES C)

find_package(duomask CONFIG REQUIRED)

# For show. A product draws a share for each unit, and an image key and a nonce for each update.
set(DEVICE_SHARE0 8f3a61d2c45b90e7127dab346c05f8b9)
set(DEVICE_SHARE1 d41c7e9502b6a3f86be0478d39c2155a)
set(IMAGE_KEY 6b2fd09a71e84c35bd168af39057c2e4)
set(NONCE 3c91e507a8d2466fb07319ce)
set(IMAGE_LEN 262144 CACHE STRING "Bytes in the image")

# The vendor's side runs on the host, on OpenSSL.
find_program(HOST_COMPILER cc REQUIRED)
add_custom_command(
  OUTPUT flash.c
  COMMAND "${HOST_COMPILER}" "${PROJECT_SOURCE_DIR}/vendor.c" -lcrypto -o vendor
  COMMAND ./vendor ${DEVICE_SHARE0} ${DEVICE_SHARE1} ${IMAGE_KEY} ${NONCE} ${IMAGE_LEN} > flash.c
  DEPENDS vendor.c flash.h
  VERBATIM)

add_executable(firmware main.c update.c board_random.c flash.c)
target_include_directories(firmware PRIVATE .)
target_link_libraries(firmware PRIVATE duomask::duomask)

# 16 KB of RAM, of which 4 KB are the stack. The toolchain file would give more.
string(REGEX REPLACE "__ram_size=[0-9a-fx]+" "__ram_size=0x4000,--defsym=__stack_size=0x1000" CMAKE_C_STANDARD_LIBRARIES
                     "${CMAKE_C_STANDARD_LIBRARIES}")

add_custom_target(run COMMAND firmware USES_TERMINAL)
