add_executable(sysfs_libc_calls libc_calls.c)
target_link_libraries(sysfs_libc_calls PRIVATE vsim_shared PkgConfig::CMOCKA)
add_dependencies(sysfs_libc_calls verbsim verbsim_lib)
verbsim_test_on_each_path(sysfs.libc_calls sysfs_libc_calls PATHS auto)

foreach(suite values tools other_paths rdma directory pci export)
  verbsim_python_test(sysfs.${suite} test_${suite}.py)
endforeach()
