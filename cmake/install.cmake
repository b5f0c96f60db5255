# SPDX-License-Identifier: MIT
# What is installed where. Each file names the others by relative path, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH library_folder "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_source_files_properties(emulator/cli/fabric/environment.c PROPERTIES COMPILE_DEFINITIONS
                            "INSTALLED_LIBRARY_FOLDER=\"${library_folder}\"")
file(RELATIVE_PATH card_folder "${CMAKE_INSTALL_FULL_BINDIR}"
     "${CMAKE_INSTALL_FULL_DATADIR}/verbsim/cards")
set_source_files_properties(emulator/control/config/card.c PROPERTIES COMPILE_DEFINITIONS
                            "INSTALLED_CARD_FOLDER=\"${card_folder}\"")

set_target_properties(verbsim PROPERTIES EXPORT_NAME program)
set_target_properties(verbsim_lib PROPERTIES EXPORT_NAME verbsim)
install(TARGETS verbsim verbsim_lib EXPORT verbsimTargets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY comp/include/ verbs/include/ TYPE INCLUDE)

# Not under the library's folder: CMake searches lib64 only on some systems, and a multiarch folder
# only for a project with a compiler.
set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/verbsim)
write_basic_package_version_file(verbsimConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT verbsimTargets NAMESPACE verbsim:: DESTINATION ${package_folder})
install(FILES cmake/verbsimConfig.cmake cmake/verbsimAddTest.cmake
        ${PROJECT_BINARY_DIR}/verbsimConfigVersion.cmake DESTINATION ${package_folder})

foreach(folder BINDIR LIBDIR INCLUDEDIR)
  set(${folder}_from_prefix "${CMAKE_INSTALL_${folder}}")
  if(IS_ABSOLUTE "${${folder}_from_prefix}")
    file(RELATIVE_PATH ${folder}_from_prefix "${CMAKE_INSTALL_PREFIX}" "${${folder}_from_prefix}")
  endif()
endforeach()
string(REGEX REPLACE "[^/]+" .. prefix_from_pkgconfig "${LIBDIR_from_prefix}/pkgconfig")
configure_file(cmake/verbsim.pc.in verbsim.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/verbsim.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES emulator/cli/completion.bash RENAME verbsim
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY cards scripts/faults DESTINATION ${CMAKE_INSTALL_DATADIR}/verbsim)
install(FILES examples/ai-nodes.ini examples/cluster.ini examples/leaf-spine.ini
        DESTINATION ${CMAKE_INSTALL_DATADIR}/verbsim/examples)
# Under /usr, this is where Debian's Python looks.
install(DIRECTORY python/pytest_verbsim DESTINATION lib/python3/dist-packages
        PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/verbsim)

# These change how the machine boots, so only --component kmod-config installs them.
install(DIRECTORY kmod-config/modules-load.d kmod-config/modprobe.d kmod-config/udev
        kmod-config/systemd DESTINATION lib COMPONENT kmod-config EXCLUDE_FROM_ALL)
