cmake_minimum_required(VERSION 3.20)

file(STRINGS include/frond/api.h version_line REGEX "define FROND_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(frond VERSION ${version} LANGUAGES C
        DESCRIPTION "Message passing with dynamic multicast")

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

option(FROND_WERROR "Treat warnings as errors" OFF)
set(FROND_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(GNUInstallDirs)
include(cmake/Flags.cmake)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_subdirectory(src)
add_subdirectory(tools/frond)
include(cmake/PkgConfigFile.cmake)

# All that `cmake --install` needs, without the tests.
add_custom_target(frond_installable)
add_dependencies(frond_installable frond frond_command)
if(TARGET frond-mpi)
  add_dependencies(frond_installable frond-mpi)
endif()

# Exiting threads run a destructor of the library, so dlclose must leave it mapped.
target_link_options(frond PRIVATE LINKER:-z,nodelete)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  enable_testing()
  include(cmake/ScriptTests.cmake)
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
