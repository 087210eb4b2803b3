# Mbed TLS with the PSA driver. Its own suite gets our key location through relocate.c.
cmake_minimum_required(VERSION 3.21)
project(psa_tests LANGUAGES C)

set(ENABLE_PROGRAMS OFF CACHE BOOL "")
option(ENABLE_TESTING "" ON)
if(CMAKE_CROSSCOMPILING)
  set(MBEDTLS_CONFIG_FILE "${PROJECT_SOURCE_DIR}/bare_config.h" CACHE FILEPATH "")
  add_link_options(LINKER:--defsym=__stack_size=0x2000)
endif()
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

if(CMAKE_CROSSCOMPILING)
  target_sources(psa_shares PRIVATE board_random.c)
  add_custom_target(run COMMAND psa_shares)
  add_executable(psa_calls psa_calls.c)
  target_link_libraries(psa_calls PRIVATE mbedcrypto)
  # Nothing in the image calls the functions that are proved, so the linker would drop them.
  set(calls aes_ctr aes_cbc chacha20 aes_cmac hmac aes_gcm aes_ccm chacha20_poly1305 whole_key)
  list(TRANSFORM calls PREPEND LINKER:--undefined=)
  target_link_options(psa_calls PRIVATE ${calls})
endif()
