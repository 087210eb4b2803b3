include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")
_duomask_toolchain(rv32e clang)
