pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(IBUMAD REQUIRED IMPORTED_TARGET libibumad)
# Look first for the one that scripts/packages.txt installs. A version manager's starts slowly.
set(Python3_ROOT_DIR /usr CACHE PATH "Where to look first for the tests' Python")
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

set(test_environment PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support PYTHONDONTWRITEBYTECODE=1
    VERBSIM=$<TARGET_FILE:verbsim>)
if(VERBSIM_SANITIZE)
  set(test_launcher ${CMAKE_CURRENT_SOURCE_DIR}/support/fail_on_sanitizer_report
      ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()
if(VERBSIM_SANITIZE MATCHES address)
  # A stock program must load the runtime before it can load a sanitized libverbsim.so.
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                  OUTPUT_VARIABLE asan_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND test_environment VERBSIM_TEST_PRELOAD=${asan_runtime})
endif()

# CTest starts tests in falling order of COST, so that no long one is left to run alone at the end.
# A race needs its rivals on two cores at once. It goes first, when nothing has to end for it.
set(race_properties COST 40 RUN_SERIAL ON TIMEOUT 900)
set(two_core_properties COST 30 PROCESSORS 2)
set(long_properties COST 20)
set(python_properties COST 10)

# verbsim_test(NAME COMMAND...): use it instead of add_test(), or sanitizer reports go unseen.
# Name a built program as $<TARGET_FILE:target>.
function(verbsim_test name)
  add_test(NAME ${name} COMMAND ${test_launcher} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${test_environment}")
endfunction()

# verbsim_python_test(NAME FILE [ARGUMENT...])
function(verbsim_python_test name file)
  get_filename_component(file ${file} ABSOLUTE)
  verbsim_test(${name} ${Python3_EXECUTABLE} ${file} ${ARGN})
  set_tests_properties(${name} PROPERTIES ${python_properties})
endfunction()

# verbsim_test_on_each_path(NAME PROGRAM [CONFIG FILE] [ENVIRONMENT NAME=VALUE] [PATHS PATH...]):
# runs the target PROGRAM on a fabric of its own, as NAME.auto and NAME.packet.
function(verbsim_test_on_each_path name program)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "CONFIG;ENVIRONMENT" PATHS)
  if(NOT test_PATHS)
    set(test_PATHS auto packet)
  endif()
  set(config_option)
  if(test_CONFIG)
    set(config_option --config ${CMAKE_CURRENT_SOURCE_DIR}/${test_CONFIG})
  endif()
  foreach(path IN LISTS test_PATHS)
    verbsim_test(${name}.${path} $<TARGET_FILE:verbsim> run --fabric new --path ${path}
                 ${config_option} -- $<TARGET_FILE:${program}>)
    set_property(TEST ${name}.${path} APPEND PROPERTY ENVIRONMENT ${test_ENVIRONMENT})
  endforeach()
endfunction()

# verbsim_suite(SOURCE LIBRARY [OPTION...]): builds FOLDER_NAME from SOURCE, which is NAME.c, and
# runs it as above.
function(verbsim_suite source library)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${folder}_${name} ${source})
  target_link_libraries(${folder}_${name} PRIVATE ${library})
  add_dependencies(${folder}_${name} verbsim verbsim_lib)
  verbsim_test_on_each_path(${folder}.${name} ${folder}_${name} ${ARGN})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
