file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/src/mpi/[^/]*$")
list(FILTER sources EXCLUDE REGEX "/(boot/pmix_module|transport/ucx/module)/")

# `frond` is what programs link. `frond_internal` is the same code with nothing hidden, for the
# command and for tests of the library's parts.
add_library(frond SHARED ${sources})
add_library(frond_internal STATIC ${sources})
add_library(frond::frond ALIAS frond)

foreach(library frond frond_internal)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PUBLIC Threads::Threads)
endforeach()
target_include_directories(frond PRIVATE .)
target_include_directories(frond_internal PUBLIC .)

set_target_properties(frond PROPERTIES
  C_VISIBILITY_PRESET hidden VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_compile_options(frond PRIVATE -fno-semantic-interposition -fno-plt)

# The path of a message crosses several files.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline_across_files)
if(can_inline_across_files AND NOT FROND_SANITIZE)
  set_target_properties(frond PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Modules.cmake)
add_subdirectory(boot/pmix_module)
add_subdirectory(transport/ucx/module)

install(TARGETS frond)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/frond TYPE INCLUDE)

add_subdirectory(mpi)
