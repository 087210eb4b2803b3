# The tests under a timer interrupt: of the library as it is, with hooks, and with interrupts open, which must fail.

set(board interrupts/cortex_m.S)
if(DUOMASK_TARGET MATCHES "^rv32")
  set(board interrupts/rv32.S)
elseif(DUOMASK_TARGET STREQUAL "cortex-m0plus")
  set(board interrupts/cortex_m0.S)
endif()
add_library(interrupt_support OBJECT interrupts/steps.c interrupts/watch.c)
_duomask_add_code(interrupt_support "${CMAKE_CURRENT_SOURCE_DIR}/${board}")
target_link_libraries(interrupt_support PUBLIC test_support)
target_compile_definitions(interrupt_support PUBLIC LONGEST_WAIT=${DUOMASK_INTERRUPTS}
                           $<$<STREQUAL:${DUOMASK_TARGET},rv32i-ise>:EMULATES_MASKING>)

# The library's kernels, assembled with a macro. Linked as objects, they take the place of those in the archive.
function(add_kernels name macro)
  get_target_property(kernels duomask SOURCES)
  list(FILTER kernels INCLUDE REGEX "\\.S$")
  add_library(${name} OBJECT)
  add_dependencies(${name} duomask)
  target_compile_definitions(${name} PUBLIC ${macro})
  foreach(file IN LISTS kernels)
    set_source_files_properties("${file}" PROPERTIES GENERATED ON)
    _duomask_add_code(${name} "${file}")
  endforeach()
endfunction()

function(add_interrupt_test name source)
  add_c_test(${name} interrupts/${source})
  target_link_libraries(${name} PRIVATE interrupt_support ${ARGN})
  set(emulator ${CMAKE_CROSSCOMPILING_EMULATOR})
  list(INSERT emulator 1 -icount shift=10,sleep=off)
  set_target_properties(${name} PROPERTIES CROSSCOMPILING_EMULATOR "${emulator}")
endfunction()

# A control passes if the test finds shares and nothing else is wrong.
function(expect_shares name steps report)
  target_compile_definitions(${name} PRIVATE STEPS=${steps})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${report}.* checks, [1-9][0-9]* failed"
                                          FAIL_REGULAR_EXPRESSION "failed: ([^s]|step|seen\\.longest)")
endfunction()

add_kernels(hooked_kernels DUO_INTERRUPTS_HOOKS)
add_kernels(open_kernels DUO_INTERRUPTS_OPEN)

add_interrupt_test(test_interrupts test_interrupts.c)
add_interrupt_test(test_interrupt_hooks test_interrupts.c hooked_kernels)

# A longest wait of 0 shows that the timer fires at every instruction.
set(no_wait "longest wait 0")
if(DUOMASK_TARGET STREQUAL "rv32i-ise")
  set(no_wait "longest wait [0-9]+")
endif()
add_interrupt_test(switched_off_control test_interrupts.c open_kernels)
# Whether a frame outlasts a step depends on what runs over it later, so one of the two steps has to leave one.
set(in_frames "aes_block, period 1: [0-9]+ interrupts, ${no_wait}, shares in [1-9]")
set(on_stack " and [1-9][0-9]* stack")
expect_shares(switched_off_control 2 "(${in_frames}.*${on_stack}|${on_stack}.*${in_frames})")

if(DUOMASK_GENERATOR)
  add_interrupt_test(open_control test_interrupts.c)
  duomask_add_source(open_control "${PROJECT_SOURCE_DIR}/lib/core/duo_core.duo" INTERRUPTS open)
  expect_shares(open_control 1 "aes_set_up, period 1: [^\n]* shares in [1-9]")
else()
  add_failing_test(open_control "the duomask command")
endif()

if(DUOMASK_TARGET MATCHES "^rv32(e|i|i-zbb)$")
  add_interrupt_test(test_user_mode test_user_mode.c open_kernels)
  add_interrupt_test(user_mode_control test_user_mode.c)
endif()
