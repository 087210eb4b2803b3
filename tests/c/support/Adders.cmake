# test_adders, the adders that it checks, and adders.h, which tells it about them.

add_c_test(test_adders test_adders.c)

function(test_adder op width)
  string(JOIN _ name ${op}${width} ${ARGN})
  string(TOLOWER ${name} name)
  string(TOUPPER ${name} macro)
  duomask_add_adder(test_adders NAME ${name} WIDTH ${width} OP ${op} ${ARGN})

  string(COMPARE EQUAL ${op} sub subtracts)
  set(independent 0)
  if(INDEPENDENT_INPUTS IN_LIST ARGN)
    set(independent 1)
  endif()
  set(includes "${includes}#include \"${name}.h\"\n" PARENT_SCOPE)
  set(rows "${rows} {\"${name}\", ${name}, ${macro}_RANDOM_WORDS, ${width}, ${subtracts}, ${independent}},"
      PARENT_SCOPE)
endfunction()

set(includes "")
set(rows "")
test_adder(add 1)
test_adder(sub 8)
test_adder(add 32)
test_adder(add 32 INDEPENDENT_INPUTS)
test_adder(sub 32 ROLLED)
test_adder(add 33)
test_adder(sub 64 INDEPENDENT_INPUTS)
test_adder(add 130 ROLLED)

file(CONFIGURE OUTPUT duomask-generated/test_adders/adders.h CONTENT "${includes}#define ADDERS${rows}\n")
