# The program that the tests start as ranks.
add_executable(launch_actor actor.c)
target_link_libraries(launch_actor PRIVATE frond_internal)
target_include_directories(launch_actor PRIVATE ${PROJECT_SOURCE_DIR}/tests)
set_target_properties(launch_actor PROPERTIES
  OUTPUT_NAME actor RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(launch_script STATIC script.c)
target_compile_definitions(launch_script PRIVATE
  "SCRIPT_PATH=\"$<TARGET_FILE_DIR:frond_command>:$<TARGET_FILE_DIR:launch_actor>\"")
target_link_libraries(launch_script PUBLIC frond_internal PkgConfig::CMOCKA)
add_dependencies(launch_script frond_command launch_actor)

foreach(topic boot failure signals streams)
  frond_test(launch_${topic} SOURCES ${topic}.c LIBRARIES launch_script)
endforeach()
# Its hundreds of ranks would starve the tests that check a deadline.
set_tests_properties(launch_boot PROPERTIES RUN_SERIAL ON)
frond_test(launch_arguments SOURCES arguments.c LIBRARIES launch_script PkgConfig::JANSSON)
frond_test(launch_placement
  SOURCES placement.c ${PROJECT_SOURCE_DIR}/tools/frond/run/placement.c
  LIBRARIES launch_script PkgConfig::HWLOC)
target_include_directories(test_launch_placement PRIVATE ${PROJECT_SOURCE_DIR}/tools/frond)
