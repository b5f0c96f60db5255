# SPDX-License-Identifier: MIT

# memory_test(SUITE NAME [OPTION...]): NAME.c with this support library, run on each path in a
# fabric of its own that has these options.
function(memory_test suite name)
  set(program ${suite}_${name})
  add_executable(${program} ${name}.c)
  target_link_libraries(${program} PRIVATE memory_test_support)
  add_dependencies(${program} verbsim verbsim_lib)
  foreach(path auto packet)
    verbsim_test(${suite}.${name}.${path} $<TARGET_FILE:verbsim> run --fabric new --path ${path}
                 ${ARGN} -- $<TARGET_FILE:${program}>)
  endforeach()
endfunction()
