# A sanitized library can only be linked into a sanitized program.
if(FROND_SANITIZE)
  set(sanitize -fsanitize=${FROND_SANITIZE})
endif()

frond_script_tests(install install.sh
  CMAKE=${CMAKE_COMMAND} CC=${CMAKE_C_COMPILER} SANITIZE=${sanitize} VERSION=${PROJECT_VERSION}
  SOURCE=${PROJECT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR} LIBDIR=${CMAKE_INSTALL_LIBDIR})
frond_script_tests(packages packages.sh SOURCE=${PROJECT_SOURCE_DIR})

frond_test(dlopen SOURCES dlopen.c LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(test_dlopen PRIVATE LIBRARY="$<TARGET_FILE:frond>")
add_dependencies(test_dlopen frond)
