# SPDX-License-Identifier: MIT
# Sets aside what a parent project asks of its own code. libverbsim.so is preloaded into every
# program of a test, stock ones too, so it cannot depend on a sanitizer's runtime. These changes
# last only for verbsim's folders.

foreach(property COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES LINK_OPTIONS)
  set_property(DIRECTORY PROPERTY ${property})
endforeach()

set(suffixes "")
foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
  string(TOUPPER _${configuration} suffix)
  list(APPEND suffixes ${suffix})
endforeach()

foreach(suffix "" ${suffixes})
  foreach(flags C_FLAGS EXE_LINKER_FLAGS SHARED_LINKER_FLAGS)
    string(REGEX REPLACE " (-fsanitize|-W[^alp]|-Wpedantic|-pedantic|--coverage)[^ ]*" ""
           CMAKE_${flags}${suffix} " ${CMAKE_${flags}${suffix}}")
  endforeach()
  foreach(kind RUNTIME LIBRARY)
    set(CMAKE_${kind}_OUTPUT_DIRECTORY${suffix} "${CMAKE_${kind}_OUTPUT_DIRECTORY}")
  endforeach()
  set(CMAKE${suffix}_POSTFIX "")
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION${suffix} OFF)
endforeach()

set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
set(CMAKE_C_CLANG_TIDY "")
