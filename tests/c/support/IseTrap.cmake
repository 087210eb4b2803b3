# The tests of the trap handler itself.

csv_to_c(encodings)

foreach(name IN ITEMS test_ise_trap test_ise_trap_stray)
  add_c_test(${name} test_ise_trap.c)
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()

# The word that the paper prints for f.sqr is illegal on the core, so the handler must stop at it.
target_compile_definitions(test_ise_trap_stray PRIVATE STRAY_WORD=0x8020205b)
set_tests_properties(test_ise_trap_stray PROPERTIES PASS_REGULAR_EXPRESSION "^illegal instruction 0x8020205b at [^\n]*\n$")
