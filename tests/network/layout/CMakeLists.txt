# SPDX-License-Identifier: MIT
# Writing a topology down, seeing it in status, and loading what ibnetdiscover prints.

foreach(suite switches status discovery)
  verbsim_python_test(layout.${suite} test_${suite}.py)
endforeach()
