# SPDX-License-Identifier: MIT
# portable/ needs only libibverbs. To run one of its programs on real devices:
#   VERBS_TEST_DEVICES=mlx5_0,mlx5_1 [VERBS_TEST_GID_INDEX=3] build/bin/verbs_rc_data
# emulated/ steers the fabric, or checks what only verbsim promises.

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(verbs_test_support STATIC ${support_sources})
target_link_libraries(verbs_test_support PUBLIC PkgConfig::CMOCKA PkgConfig::IBVERBS
                      PkgConfig::JANSSON Threads::Threads)
# cmocka passes every test a state, which few of them need.
target_compile_options(verbs_test_support INTERFACE -Wno-unused-parameter)

# verbs_test(SOURCE [CONFIG FILE]): a cmocka program, run on a fabric of its own on each path.
function(verbs_test source)
  cmake_parse_arguments(PARSE_ARGV 1 test "" CONFIG "")
  get_filename_component(name ${source} NAME_WE)
  add_executable(verbs_${name} ${source})
  target_link_libraries(verbs_${name} PRIVATE verbs_test_support)
  add_dependencies(verbs_${name} verbsim verbsim_lib)
  set(config_option)
  if(test_CONFIG)
    set(config_option --config ${CMAKE_CURRENT_SOURCE_DIR}/${test_CONFIG})
  endif()
  foreach(path auto packet)
    verbsim_test(verbs.${name}.${path} $<TARGET_FILE:verbsim> run --fabric new --path ${path}
                 ${config_option} -- $<TARGET_FILE:verbs_${name}>)
  endforeach()
endfunction()

file(GLOB portable_sources CONFIGURE_DEPENDS portable/*.c)
foreach(source IN LISTS portable_sources)
  verbs_test(${source})
endforeach()

verbs_test(emulated/default_device.c)
verbs_test(emulated/hca_death.c)
verbs_test(emulated/limits.c CONFIG emulated/limits.ini)
verbs_test(emulated/port_outage.c)
verbs_test(emulated/unmapped_memory.c)
