# Mbed TLS with the PSA driver. Its own suite gets our key location through relocate.c.
cmake_minimum_required(VERSION 3.21)
project(psa_tests LANGUAGES C)

set(ENABLE_PROGRAMS OFF CACHE BOOL "")
option(ENABLE_TESTING "" ON)
add_subdirectory(../.. duomask)
add_subdirectory("${MBEDTLS}" mbedtls EXCLUDE_FROM_ALL)
include(../../ports/mbedtls/duomask_psa.cmake)
duomask_add_psa_driver(mbedcrypto)
set_source_files_properties(../../ports/mbedtls/duomask_psa_aead.c TARGET_DIRECTORY mbedcrypto
                            PROPERTIES COMPILE_DEFINITIONS DUO_PSA_UNVERIFIED_PLAINTEXT=${UNVERIFIED})

add_executable(psa_shares psa_shares.c)
target_link_libraries(psa_shares PRIVATE mbedcrypto)

if(ENABLE_TESTING)
  target_sources(test_suite_psa_crypto PRIVATE relocate.c)
  target_link_options(test_suite_psa_crypto PRIVATE LINKER:--wrap=psa_import_key,--wrap=psa_generate_key,--wrap=psa_copy_key)
endif()
