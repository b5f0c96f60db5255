# SPDX-License-Identifier: MIT
find_program(VERBSIM_LOWDOWN lowdown REQUIRED)
find_program(VERBSIM_PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md
     ${PROJECT_SOURCE_DIR}/*/include/verbsim/*.h)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/make_pages.py)
set(pages ${CMAKE_CURRENT_BINARY_DIR}/pages)

add_custom_command(OUTPUT ${pages}/man1/verbsim.1
                   COMMAND ${CMAKE_COMMAND} -E rm -rf ${pages}
                   COMMAND ${VERBSIM_PYTHON} ${script} ${VERBSIM_LOWDOWN} ${PROJECT_VERSION} ${pages}
                   DEPENDS ${script} ${inputs} ${PROJECT_SOURCE_DIR}/README.md VERBATIM)
add_custom_target(verbsim_man ALL DEPENDS ${pages}/man1/verbsim.1)
install(DIRECTORY ${pages}/ TYPE MAN)
