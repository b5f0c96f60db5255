# SPDX-License-Identifier: MIT
# Everything beside plain RC. As in ../verbs, portable/ also runs on real devices:
#   VERBS_TEST_DEVICES=mlx5_0,mlx5_1 [VERBS_TEST_GID_INDEX=3] build/bin/transports_ud

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(transports_test_support STATIC ${support_sources})
target_link_libraries(transports_test_support PUBLIC verbs_test_support)

file(GLOB sources CONFIGURE_DEPENDS portable/*.c emulated/*.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(transports_${name} ${source})
  target_link_libraries(transports_${name} PRIVATE transports_test_support)
  add_dependencies(transports_${name} verbsim verbsim_lib)
endforeach()

# on_each_path(NAME PROGRAM [CONFIG FILE] [GID_INDEX N]): runs it on a fabric of its own.
function(on_each_path name program)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "CONFIG;GID_INDEX" "")
  set(config_option)
  if(test_CONFIG)
    set(config_option --config ${CMAKE_CURRENT_SOURCE_DIR}/emulated/${test_CONFIG})
  endif()
  foreach(path auto packet)
    verbsim_test(transports.${name}.${path} $<TARGET_FILE:verbsim> run --fabric new --path ${path}
                 ${config_option} -- $<TARGET_FILE:${program}>)
    if(DEFINED test_GID_INDEX)
      set_property(TEST transports.${name}.${path} APPEND
                   PROPERTY ENVIRONMENT VERBS_TEST_GID_INDEX=${test_GID_INDEX})
    endif()
  endforeach()
endfunction()

foreach(suite addressing direct_path draining many_senders multicast packet_loss partitions srq
        srq_capacity srq_error state_table uc ud unreliable xrc xrc_sharing)
  on_each_path(${suite} transports_${suite})
endforeach()
on_each_path(limits transports_limits CONFIG limits.ini)
on_each_path(migration transports_migration CONFIG rails.ini)
on_each_path(roce transports_roce CONFIG roce.ini)

foreach(suite addressing direct_path multicast uc ud unreliable xrc)
  on_each_path(${suite}.roce transports_${suite} CONFIG roce.ini)
endforeach()
on_each_path(rc_data.roce verbs_rc_data CONFIG roce.ini)
on_each_path(addressing.roce_ipv6 transports_addressing CONFIG roce.ini GID_INDEX 0)
