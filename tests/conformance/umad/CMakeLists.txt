# SPDX-License-Identifier: MIT
# The umad and issm devices, through the stock libibumad.

add_library(umad_test_support STATIC support/agent.c)
target_link_libraries(umad_test_support PUBLIC verbs_test_support PkgConfig::IBUMAD)

foreach(name agents files hca_death issm requests rmpp)
  verbsim_suite(${name}.c umad_test_support CONFIG fabric.ini PATHS auto)
endforeach()

add_executable(umad_waiter waiter.c)
target_link_libraries(umad_waiter PRIVATE umad_test_support)
verbsim_python_test(umad.programs test_programs.py)
