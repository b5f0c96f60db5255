# SPDX-License-Identifier: MIT
foreach(suite built_in rdma_cm)
  verbsim_python_test(sa.${suite} test_${suite}.py)
endforeach()
