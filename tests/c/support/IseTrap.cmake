# The tests of the trap handler itself.

# Turns the rows of tests/data/<name>.csv into C initialisers in <name>.inc.
function(csv_to_c name)
  set(csv "${PROJECT_SOURCE_DIR}/tests/data/${name}.csv")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${csv}")
  file(STRINGS "${csv}" rows REGEX "^mask\\.")
  list(TRANSFORM rows REPLACE ",\"[^\"]*\"" "") # the operands as text
  list(TRANSFORM rows REPLACE "^([^,]+)(.*)$" "{\"\\1\"\\2,},\n")
  string(JOIN "" text ${rows})
  while(text MATCHES ",,")
    string(REPLACE ",," ",NONE," text "${text}")
  endwhile()
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "${text}")
endfunction()

csv_to_c(alu_vectors)
csv_to_c(encodings)

foreach(name IN ITEMS test_ise_trap test_ise_trap_stray)
  add_c_test(${name} test_ise_trap.c)
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()

# The word that the paper prints for f.sqr is illegal on the core, so the handler must stop at it.
target_compile_definitions(test_ise_trap_stray PRIVATE STRAY_WORD=0x8020205b)
set_tests_properties(test_ise_trap_stray PROPERTIES PASS_REGULAR_EXPRESSION "^illegal instruction 0x8020205b at [^\n]*\n$")
