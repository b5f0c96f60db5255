# SPDX-License-Identifier: MIT
# The subnet management agents, through the stock libibumad. The tests are the subnet's manager.

add_library(sma_test_support STATIC support/smp.c support/traps.c)
target_link_libraries(sma_test_support PUBLIC transports_test_support PkgConfig::IBUMAD)

verbsim_suite(tables.c sma_test_support CONFIG unmanaged.ini)
foreach(name port_info traps)
  verbsim_suite(${name}.c sma_test_support CONFIG unmanaged.ini PATHS auto)
endforeach()
verbsim_suite(busy_manager.c "sma_test_support;cm_test_support" CONFIG unmanaged.ini PATHS auto)
