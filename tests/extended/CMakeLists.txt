# SPDX-License-Identifier: MIT
# Plain libibverbs. All but the tests of limits can run on real devices, as tests/verbs describes.
include(${PROJECT_SOURCE_DIR}/tests/memory/support/memory_test.cmake)

memory_test(extended configured_limits --config ${CMAKE_CURRENT_SOURCE_DIR}/configured_limits.ini)
memory_test(extended default_limits)
memory_test(extended extended_cq)
memory_test(extended fork)
memory_test(extended threads)
memory_test(extended work_builders)
set_tests_properties(extended.threads.auto extended.threads.packet PROPERTIES LABELS threads)
