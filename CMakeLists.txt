cmake_minimum_required(VERSION 3.18)
project(verbsim VERSION 0.1.0 LANGUAGES C ASM
        DESCRIPTION "Runs RDMA programs on software HCAs, with no root, kernel module or card")

string(COMPARE EQUAL "${PROJECT_SOURCE_DIR}" "${CMAKE_SOURCE_DIR}" top_level)
option(VERBSIM_WERROR "Treat compiler warnings as errors" OFF)
option(VERBSIM_TESTS "Build the tests" ${top_level})
option(VERBSIM_INSTALL "Make the manual pages, and the rules for installing" ${top_level})
option(VERBSIM_PRODUCT_ONLY "Override the two above, and leave their cached values alone" OFF)
if(VERBSIM_PRODUCT_ONLY)
  set(VERBSIM_TESTS OFF)
  set(VERBSIM_INSTALL OFF)
endif()
set(VERBSIM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The program looks for its library in ../lib and its cards in ../share, in each configuration.
set(output_root ${PROJECT_BINARY_DIR})
get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(multi_config)
  string(APPEND output_root /$<CONFIG>)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${output_root}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${output_root}/lib)

if(top_level)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
  endif()
else()
  include(cmake/subproject.cmake)
endif()

add_compile_definitions(_GNU_SOURCE VERBSIM_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wundef -Wvla -Wformat=2 -Wpointer-arith -Wwrite-strings
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(VERBSIM_WERROR)
  add_compile_options(-Werror)
endif()
if(VERBSIM_SANITIZE)
  add_compile_options(-UNDEBUG) # assertions are live, whatever the build type
  add_compile_options(-fsanitize=${VERBSIM_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VERBSIM_SANITIZE})
endif()

# These names go into the cache, which a parent project shares.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(VERBSIM_IBVERBS REQUIRED IMPORTED_TARGET libibverbs)
pkg_check_modules(VERBSIM_RDMACM REQUIRED IMPORTED_TARGET librdmacm)
pkg_check_modules(VERBSIM_VALGRIND REQUIRED valgrind) # only its headers
pkg_check_modules(VERBSIM_JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(VERBSIM_NL REQUIRED IMPORTED_TARGET libnl-3.0)
pkg_check_modules(VERBSIM_NL_ROUTE REQUIRED IMPORTED_TARGET libnl-route-3.0)
pkg_check_modules(VERBSIM_PCAP REQUIRED libpcap)
pkg_check_modules(VERBSIM_DEFLATE REQUIRED IMPORTED_TARGET libdeflate) # for its CRC-32
pkg_check_modules(VERBSIM_DW REQUIRED libdw libelf)
find_library(VERBSIM_UNISTRING unistring REQUIRED)

include_directories(${PROJECT_SOURCE_DIR} comp/include verbs/include)
include_directories(SYSTEM ${VERBSIM_IBVERBS_INCLUDE_DIRS} ${VERBSIM_VALGRIND_INCLUDE_DIRS})

# verbsim_part(NAME FOLDER [USES...]): the sources under a folder, as the static library NAME.
function(verbsim_part name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

verbsim_part(vsim_common common Threads::Threads)
verbsim_part(vsim_comp comp vsim_common)
verbsim_part(vsim_shared emulator/shared vsim_comp)
verbsim_part(vsim_fabric emulator/fabric vsim_shared PkgConfig::VERBSIM_DEFLATE)
verbsim_part(vsim_base emulator/base vsim_shared ${VERBSIM_UNISTRING} ${CMAKE_DL_LIBS})
verbsim_part(vsim_hca emulator/hca vsim_fabric vsim_base)
verbsim_part(vsim_mad emulator/mad vsim_hca)
verbsim_part(vsim_cm emulator/cm vsim_mad)
verbsim_part(vsim_fault emulator/fault vsim_cm)
verbsim_part(vsim_trace emulator/trace vsim_hca PkgConfig::VERBSIM_JANSSON)
verbsim_part(vsim_control emulator/control vsim_fault vsim_trace PkgConfig::VERBSIM_JANSSON)
verbsim_part(vsim_record emulator/record vsim_control)
verbsim_part(vsim_sysfs emulator/sysfs vsim_mad)
verbsim_part(vsim_server emulator/server vsim_sysfs vsim_record PkgConfig::VERBSIM_NL_ROUTE)
verbsim_part(vsim_kmod_config kmod-config PkgConfig::VERBSIM_NL)

include(cmake/late_libraries.cmake)

include(cmake/embed.cmake)
set(templates ${PROJECT_SOURCE_DIR}/emulator/cli/explore_report)
verbsim_embed(vsim_templates ${templates}/junit.mustache ${templates}/page.css ${templates}/page.html)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS emulator/cli/*.c)
add_executable(verbsim ${cli_sources})
target_link_libraries(verbsim PRIVATE vsim_server vsim_kmod_config vsim_templates
                      PkgConfig::VERBSIM_IBVERBS ${CMAKE_DL_LIBS})
# Otherwise each of its forks would bind the same calls again.
target_link_options(verbsim PRIVATE LINKER:-z,now)

file(GLOB cards CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} cards/*.ini)
foreach(card ${cards})
  file(GENERATE OUTPUT ${output_root}/share/verbsim/${card} INPUT ${PROJECT_SOURCE_DIR}/${card})
endforeach()

add_subdirectory(verbs)
add_dependencies(verbsim verbsim_lib)

# What find_package(verbsim) gives, for a parent project.
add_executable(verbsim::program ALIAS verbsim)
add_library(verbsim::verbsim ALIAS verbsim_lib)
include(cmake/verbsimAddTest.cmake)

if(VERBSIM_INSTALL)
  include(cmake/install.cmake)
  add_subdirectory(man)
  if(top_level)
    include(cmake/packages.cmake)
  endif()
endif()

if(VERBSIM_TESTS)
  foreach(name IBVERBS RDMACM JANSSON)
    add_library(PkgConfig::${name} ALIAS PkgConfig::VERBSIM_${name})
  endforeach()
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
