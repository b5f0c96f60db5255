add_executable(nodes_host_calls host_calls.c)
target_link_libraries(nodes_host_calls PRIVATE vsim_shared PkgConfig::CMOCKA)
verbsim_test(nodes.host_calls $<TARGET_FILE:verbsim> run --fabric new --node alpha
             --config ${CMAKE_CURRENT_SOURCE_DIR}/hosts.ini -- $<TARGET_FILE:nodes_host_calls>)
verbsim_python_test(nodes.hosts test_hosts.py)
verbsim_python_test(nodes.ssh test_ssh.py)

# verbsim builds without Open MPI. The tests that need it then fail.
pkg_check_modules(OPENMPI IMPORTED_TARGET ompi-c)
if(OPENMPI_FOUND)
  add_executable(checked_job checked_job.c)
  target_link_libraries(checked_job PRIVATE PkgConfig::OPENMPI)
  # Programs in bin/ are checked for leaks, and Open MPI has many.
  set_target_properties(checked_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

foreach(transport Ucx Libfabric)
  foreach(path auto packet)
    string(TOLOWER nodes.mpi.${transport}.${path} name)
    verbsim_python_test(${name} test_mpi.py ${transport})
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT VERBSIM_TEST_PATH=${path})
    # Eight ranks keep two cores busy.
    set_tests_properties(${name} PROPERTIES ${two_core_properties})
  endforeach()
endforeach()

foreach(transport Ucx Libfabric)
  string(TOLOWER nodes.outage.${transport} name)
  verbsim_python_test(${name} test_outage.py ${transport})
  set_tests_properties(${name} PROPERTIES ${two_core_properties})
endforeach()
