# SPDX-License-Identifier: MIT
# The ports' states, and routes between switches.

verbsim_suite(states.c explain_test_support)
verbsim_suite(unmanaged.c "explain_test_support;sma_test_support" CONFIG unmanaged.ini)
verbsim_suite(routes.c explain_test_support CONFIG two_spines.ini)
verbsim_test_on_each_path(topology.routes.roce topology_routes CONFIG two_spines_roce.ini)
verbsim_suite(slow_manager.c explain_test_support CONFIG slow_manager.ini)
verbsim_python_test(topology.cables test_cables.py)
