# frond_module(NAME SOURCES file... LIBRARIES target...)
#
# Builds and installs frond/NAME.so beside libfrond, where src/base/module.c looks for it.
function(frond_module name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_library(${name} MODULE ${ARG_SOURCES})
  target_include_directories(${name} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES})
  # A cluster's libraries are often outside the loader's path.
  set_target_properties(${name} PROPERTIES
    PREFIX "" C_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/frond)
  add_dependencies(frond ${name})
  install(TARGETS ${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/frond)
endfunction()

file(RELATIVE_PATH bindir_to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/base/module.c PROPERTIES
  COMPILE_DEFINITIONS FROND_BINDIR_TO_LIBDIR="${bindir_to_libdir}")
target_link_libraries(frond PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(frond_internal PUBLIC ${CMAKE_DL_LIBS})
