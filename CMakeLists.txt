cmake_minimum_required(VERSION 3.18)
project(verbsim VERSION 0.1.0 LANGUAGES C ASM)

option(VERBSIM_WERROR "Treat compiler warnings as errors" OFF)
option(VERBSIM_TESTS "Build the tests" ON)
set(VERBSIM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE VERBSIM_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wundef -Wvla -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wpointer-arith -Wwrite-strings)
if(VERBSIM_WERROR)
  add_compile_options(-Werror)
endif()
if(VERBSIM_SANITIZE)
  add_compile_options(-fsanitize=${VERBSIM_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VERBSIM_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(IBVERBS REQUIRED IMPORTED_TARGET libibverbs)
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)
pkg_check_modules(VALGRIND REQUIRED valgrind) # only its headers
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(NL REQUIRED IMPORTED_TARGET libnl-3.0)
pkg_check_modules(NL_ROUTE REQUIRED IMPORTED_TARGET libnl-route-3.0)
pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap)
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate) # for its CRC-32
find_library(UNISTRING unistring REQUIRED)

include_directories(${PROJECT_SOURCE_DIR} comp/include verbs/include)
include_directories(SYSTEM ${IBVERBS_INCLUDE_DIRS} ${VALGRIND_INCLUDE_DIRS})

# verbsim_part(NAME FOLDER [USES...]): the sources of a folder, as the static library NAME.
function(verbsim_part name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

verbsim_part(vsim_comp comp Threads::Threads)
verbsim_part(vsim_shared emulator/shared vsim_comp)
verbsim_part(vsim_fabric emulator/fabric vsim_shared PkgConfig::DEFLATE)
verbsim_part(vsim_hca emulator/hca vsim_fabric ${UNISTRING})
verbsim_part(vsim_cm emulator/cm vsim_hca)
verbsim_part(vsim_fault emulator/fault vsim_cm)
verbsim_part(vsim_trace emulator/trace vsim_hca PkgConfig::PCAP PkgConfig::JANSSON)
verbsim_part(vsim_control emulator/control vsim_fault vsim_trace PkgConfig::INIH PkgConfig::JANSSON)
verbsim_part(vsim_view emulator/view vsim_hca)
verbsim_part(vsim_server emulator/server vsim_view vsim_control PkgConfig::NL_ROUTE)
verbsim_part(vsim_kmod_config kmod-config PkgConfig::NL)

file(GLOB cli_sources CONFIGURE_DEPENDS emulator/cli/*.c)
add_executable(verbsim ${cli_sources})
target_link_libraries(verbsim PRIVATE vsim_server vsim_kmod_config PkgConfig::IBVERBS
                      ${CMAKE_DL_LIBS})

add_subdirectory(verbs)

# The program looks for its library in ../lib.
install(TARGETS verbsim verbsim_lib RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY comp/include/ verbs/include/ DESTINATION include)
# These change how the machine boots, so only --component kmod-config installs them.
install(DIRECTORY kmod-config/modules-load.d kmod-config/modprobe.d kmod-config/udev
        kmod-config/systemd DESTINATION lib COMPONENT kmod-config EXCLUDE_FROM_ALL)

if(VERBSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
