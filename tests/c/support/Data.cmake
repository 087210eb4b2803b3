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
