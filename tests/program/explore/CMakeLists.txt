# SPDX-License-Identifier: MIT
foreach(way cm tcp)
  add_executable(explore_echo_${way} echo.c echo_${way}.c)
  target_compile_options(explore_echo_${way} PRIVATE -O0 -g)
  target_include_directories(explore_echo_${way} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(explore_echo_${way} PRIVATE PkgConfig::IBVERBS PkgConfig::RDMACM)
endforeach()

# An emulator of another CPU has no ptrace.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

verbsim_python_test(explore.twins.echo test_planted.py EchoTwins)
verbsim_python_test(explore.twins.cookbook test_planted.py CookbookTwins)
verbsim_python_test(explore.twins.long test_planted.py EchoTwins CookbookTwins CONFIGURATIONS soak)
set_tests_properties(explore.twins.long PROPERTIES TIMEOUT 14400)
verbsim_python_test(explore.options test_options.py Known Interruption Jobs Progress Scenarios
                    Habits Servers Refusals)
verbsim_python_test(explore.budget test_options.py Budget)
# A sanitized build would report the bugs that are planted, and those of the stock clients.
if(NOT VERBSIM_SANITIZE)
  verbsim_python_test(explore.planted.rdma_cm test_planted.py RdmaCmPair)
  verbsim_python_test(explore.planted.plain_verbs test_planted.py PlainVerbs)
  verbsim_python_test(explore.planted.cookbook test_planted.py Cookbook)
  verbsim_python_test(explore.crashes test_options.py Crashes)
  set_property(TEST explore.crashes APPEND PROPERTY ENVIRONMENT CC=${CMAKE_C_COMPILER})
  verbsim_python_test(explore.stock test_stock.py CONFIGURATIONS soak)
endif()
