add_executable(without_process_vm without_process_vm.c)
foreach(preloaded fast_clock leftover_completions steady_rping)
  add_library(${preloaded} MODULE ${preloaded}.c)
  set_target_properties(${preloaded} PROPERTIES C_VISIBILITY_PRESET default)
endforeach()
configure_file(steady_rping ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/steady_rping COPYONLY)
set_target_properties(steady_rping PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# stock_test(NAME FILE [CLASS...]): runs on each path, as it is and with process_vm_* refused.
function(stock_test name)
  foreach(path auto packet)
    set(plain stock.${name}.${path})
    set(refused ${plain}.without_process_vm)
    verbsim_python_test(${plain} ${ARGN})
    verbsim_python_test(${refused} ${ARGN})
    set_property(TEST ${plain} ${refused} APPEND PROPERTY ENVIRONMENT VERBSIM_TEST_PATH=${path})
    set_property(TEST ${refused} APPEND
                 PROPERTY ENVIRONMENT VERBSIM_TEST_LAUNCHER=$<TARGET_FILE:without_process_vm>)
  endforeach()
endfunction()

stock_test(devices test_devices.py)
stock_test(between_devices test_transfers.py BetweenDevices)
stock_test(on_one_device test_transfers.py OnOneDevice)
stock_test(every_size test_transfers.py EverySize)
stock_test(failures test_failures.py)
stock_test(pingpongs test_transports.py Pingpongs)

foreach(path auto packet)
  verbsim_python_test(stock.perftest_transports.${path} test_transports.py Perftest)
  verbsim_python_test(stock.rdma_core.infiniband.${path} test_rdma_core.py OnInfiniBand)
  verbsim_python_test(stock.rdma_core.roce.${path} test_rdma_core.py OnRoce)
  verbsim_python_test(stock.node_exporter.${path} test_node_exporter.py)
  set_property(TEST stock.perftest_transports.${path} stock.rdma_core.infiniband.${path}
               stock.rdma_core.roce.${path} stock.node_exporter.${path}
               APPEND PROPERTY ENVIRONMENT VERBSIM_TEST_PATH=${path})
endforeach()

foreach(path auto packet)
  foreach(family pingpong perftest rdmacm qperf fio dapl libfabric ucx mpi roce)
    verbsim_python_test(stock.clients.${family}.${path} test_clients.py ${family})
    set_property(TEST stock.clients.${family}.${path} APPEND
                 PROPERTY ENVIRONMENT VERBSIM_TEST_PATH=${path})
  endforeach()
endforeach()

foreach(link infiniband roce)
  verbsim_python_test(stock.cards.connectx_7.${link} test_cards.py ${link})
  set_tests_properties(stock.cards.connectx_7.${link} PROPERTIES ${long_properties})
endforeach()
foreach(case connectx_6 connectx_6_roce e810 broadcom soft_roce vendor_paths)
  verbsim_python_test(stock.cards.${case} test_cards.py ${case})
endforeach()

verbsim_python_test(stock.rdma_tool test_rdma_tool.py)
verbsim_python_test(stock.listener_race test_listener_race.py)
# It runs only under "ctest -C soak".
verbsim_python_test(stock.listener_race.long test_listener_race.py CONFIGURATIONS soak)
set_tests_properties(stock.listener_race.long PROPERTIES TIMEOUT 3600)
