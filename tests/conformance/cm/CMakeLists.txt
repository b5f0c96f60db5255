# SPDX-License-Identifier: MIT
# portable/ needs only librdmacm. To run one of its programs on real devices, name the addresses of
# a client and a server on this host:
#   CM_TEST_ADDRESSES=192.0.2.1,192.0.2.2 build/bin/cm_connecting
# emulated/ steers the fabric, or checks what only verbsim promises.

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(cm_test_support STATIC ${support_sources})
target_link_libraries(cm_test_support PUBLIC verbs_test_support PkgConfig::RDMACM PkgConfig::IBUMAD)

set(over_ipv6 ENVIRONMENT CM_TEST_ADDRESSES=2001:db8::1,2001:db8::2 PATHS auto)

# These move data over their connections, and so run on both paths, both links and both families.
foreach(name connecting datagrams external_qps multicast resolving)
  verbsim_suite(portable/${name}.c cm_test_support)
  verbsim_test_on_each_path(cm.${name}.roce cm_${name} CONFIG emulated/roce.ini)
  verbsim_test_on_each_path(cm.${name}.ipv6 cm_${name} CONFIG emulated/ipv6.ini ${over_ipv6})
endforeach()
foreach(name connecting datagrams external_qps resolving)
  verbsim_test_on_each_path(cm.${name}.roce_ipv6 cm_${name} CONFIG emulated/roce_ipv6.ini
                            ${over_ipv6})
endforeach()
foreach(name binding channels disconnecting migrating other_transports peer_death)
  verbsim_suite(portable/${name}.c cm_test_support PATHS auto)
endforeach()

foreach(name connecting disconnecting)
  verbsim_test(cm.${name}.duplicated $<TARGET_FILE:verbsim> run --fabric new
               --do "fault add twice duplicate op cm" --do "expect hits twice 10"
               -- $<TARGET_FILE:cm_${name}>)
endforeach()

add_library(cm_without_af_ib MODULE without_af_ib.c)
target_link_libraries(cm_without_af_ib PRIVATE ${CMAKE_DL_LIBS})
set(preloaded sh -c "LD_PRELOAD=\"$0 $LD_PRELOAD\" exec \"$@\"" $<TARGET_FILE:cm_without_af_ib> env)
foreach(name connecting datagrams multicast resolving)
  add_dependencies(cm_${name} cm_without_af_ib)
  verbsim_test(cm.${name}.older_commands $<TARGET_FILE:verbsim> run --fabric new
               -- ${preloaded} $<TARGET_FILE:cm_${name}>)
endforeach()
verbsim_test(cm.resolving.older_commands.roce_ipv6 $<TARGET_FILE:verbsim> run --fabric new
             --config ${CMAKE_CURRENT_SOURCE_DIR}/emulated/roce_ipv6.ini
             -- ${preloaded} CM_TEST_ADDRESSES=2001:db8::1,2001:db8::2 $<TARGET_FILE:cm_resolving>)
# Most hosts have no kernel RDMA to share a channel with. tests/clients/guest has the other case.
verbsim_test(cm.migrating.all_devices $<TARGET_FILE:verbsim> run --fabric new --devices all
             -- $<TARGET_FILE:cm_migrating>)

add_executable(cm_timers portable/timers.c)
target_link_libraries(cm_timers PRIVATE cm_test_support)
add_dependencies(cm_timers verbsim verbsim_lib)
verbsim_test(cm.timers $<TARGET_FILE:verbsim> run --fabric new --do "timer-scale 0.1"
             -- $<TARGET_FILE:cm_timers>)

foreach(name addresses hca_death late_listener leaks outages random_commands removal)
  verbsim_suite(emulated/${name}.c cm_test_support PATHS auto)
endforeach()
verbsim_suite(emulated/administration.c cm_test_support CONFIG emulated/leaves.ini PATHS auto)
foreach(name connecting datagrams multicast)
  foreach(config leaves roce_leaves)
    verbsim_test_on_each_path(cm.${name}.${config} cm_${name} CONFIG emulated/${config}.ini
                              PATHS auto)
  endforeach()
endforeach()
# tests/clients/managers runs it, beside opensm.
add_executable(cm_outside_manager emulated/outside_manager.c)
target_link_libraries(cm_outside_manager PRIVATE cm_test_support)
verbsim_suite(emulated/link_speed.c "cm_test_support;${CMAKE_DL_LIBS}" PATHS auto)
verbsim_test_on_each_path(cm.link_speed.roce cm_link_speed CONFIG emulated/roce.ini PATHS auto)
verbsim_suite(emulated/raw_commands.c cm_test_support CONFIG emulated/both_links.ini PATHS auto)
add_library(cm_kernel_query SHARED emulated/kernel_query.c)
target_include_directories(cm_kernel_query PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(cm_kernel_query PRIVATE PkgConfig::IBVERBS)
verbsim_suite(emulated/replugging.c "cm_test_support;cm_kernel_query")
verbsim_suite(emulated/nodes.c cm_test_support CONFIG emulated/nodes.ini PATHS auto)
verbsim_python_test(cm.program emulated/test_program.py)
