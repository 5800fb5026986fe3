# frond_script_tests(PREFIX SCRIPT [NAME=value...])
#
# Makes a test of each function of a shell script whose name starts with test_. The pairs become
# its environment. See scripts/run_test.sh.
function(frond_script_tests prefix script)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(STRINGS ${script} definitions REGEX "^test_[a-z0-9_]+\\(\\)")
  foreach(definition ${definitions})
    string(REGEX REPLACE "^test_([a-z0-9_]+).*" "\\1" name "${definition}")
    add_test(NAME ${prefix}.${name}
             COMMAND env ${ARGN} ${PROJECT_SOURCE_DIR}/scripts/run_test.sh
                     ${CMAKE_CURRENT_SOURCE_DIR}/${script} test_${name})
    set_tests_properties(${prefix}.${name} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77)
  endforeach()
endfunction()
