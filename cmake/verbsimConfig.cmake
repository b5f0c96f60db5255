# SPDX-License-Identifier: MIT
include("${CMAKE_CURRENT_LIST_DIR}/verbsimTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/verbsimAddTest.cmake")
