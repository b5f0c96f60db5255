# SPDX-License-Identifier: MIT
foreach(suite built_in opensm rdma_cm)
  verbsim_python_test(managers.${suite} test_${suite}.py)
endforeach()

verbsim_python_test(managers.mpi test_mpi.py)
set_tests_properties(managers.mpi PROPERTIES ${two_core_properties})
set_property(TEST managers.mpi APPEND PROPERTY ENVIRONMENT
             PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support:${PROJECT_SOURCE_DIR}/tests/network/nodes)
