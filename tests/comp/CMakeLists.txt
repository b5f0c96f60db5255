add_library(comp_test_support STATIC fixtures.c race.c sleeper.c)
target_link_libraries(comp_test_support PUBLIC verbs_test_support)

foreach(suite channels contention manager sets)
  add_executable(comp_${suite} ${suite}.c)
  target_link_libraries(comp_${suite} PRIVATE verbsim_lib comp_test_support)
  verbsim_test(comp.${suite} $<TARGET_FILE:comp_${suite}>)
  set_tests_properties(comp.${suite} PROPERTIES LABELS threads)
endforeach()

# These also use calls that the library does not export.
foreach(race cancel_against_post destroy_against_wait several_waiters)
  add_executable(comp_${race} ${race}.c)
  target_link_libraries(comp_${race} PRIVATE comp_test_support vsim_comp)
  verbsim_test(comp.${race} $<TARGET_FILE:comp_${race}>)
  set_tests_properties(comp.${race} PROPERTIES LABELS "threads;stress" ${race_properties})
endforeach()
