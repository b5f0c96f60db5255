foreach(suite netdev netdev_key)
  verbsim_python_test(host.${suite} test_${suite}.py)
endforeach()
