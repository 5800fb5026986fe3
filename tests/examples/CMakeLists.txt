set(frond FROND=$<TARGET_FILE:frond_command>)

# A copy of an example whose multicasts carry wrong data, to show that its check can fail.
add_library(damage OBJECT damage.c)
target_link_libraries(damage PRIVATE frond::frond)
function(test_with_damage example)
  add_executable(damaged_${example} $<TARGET_OBJECTS:${example}>)
  add_dependencies(damaged_${example} ${example})
  get_target_property(libraries ${example} LINK_LIBRARIES)
  target_link_libraries(damaged_${example} PRIVATE damage ${libraries})
  target_link_options(damaged_${example} PRIVATE LINKER:--wrap=frond_imcast_sized)
  set_target_properties(damaged_${example} PROPERTIES
    LINKER_LANGUAGE C RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  frond_script_tests(${example} ${example}.sh ${frond} EXAMPLE=$<TARGET_FILE:${example}>
                     DAMAGED=$<TARGET_FILE:damaged_${example}>)
endfunction()

frond_script_tests(multicast_example multicast.sh ${frond} EXAMPLE=$<TARGET_FILE:multicast>)
foreach(example spread_file cholesky)
  if(TARGET ${example})
    test_with_damage(${example})
  else()
    message(NOTICE "The tests of ${example} are left out with it")
  endif()
endforeach()
