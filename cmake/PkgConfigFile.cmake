# frond.pc. Its paths are relative to itself, so `cmake --install --prefix` and moving both work.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix "${pc_to_prefix}")
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})

# Programs then find the library without LD_LIBRARY_PATH or ldconfig.
if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  set(pc_rpath "-Wl,-rpath,\${libdir}")
endif()

configure_file(${CMAKE_CURRENT_LIST_DIR}/frond.pc.in frond.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/frond.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
