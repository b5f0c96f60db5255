# SPDX-License-Identifier: MIT
add_library(faults_test_support STATIC support/steer.c)
# The library comes ahead of libibverbs, as the manual says.
target_link_libraries(faults_test_support PUBLIC verbsim_lib transports_test_support)

# Their rules keep the traffic on the packet path anyway.
verbsim_suite(lossy.c faults_test_support PATHS auto)
verbsim_suite(actions.c faults_test_support PATHS auto)
verbsim_suite(lossy_cm.c "faults_test_support;cm_test_support" PATHS auto)

verbsim_suite(matches.c faults_test_support CONFIG nodes.ini)
verbsim_suite(links.c faults_test_support CONFIG ../../scripts/faults/two-rails.ini)
