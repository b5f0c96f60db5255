# SPDX-License-Identifier: MIT
foreach(suite agreement counters ibportstate others rules traces)
  verbsim_python_test(diags.${suite} test_${suite}.py)
endforeach()
