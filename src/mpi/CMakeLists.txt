# frond_add_mpi_library(NAME MPI_TARGET)
function(frond_add_mpi_library name mpi)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/*.c)
  add_library(${name} SHARED ${sources})
  target_link_libraries(${name} PUBLIC frond ${mpi})
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden)
endfunction()

# MPI_C_COMPILER chooses among several MPIs.
find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "libfrond-mpi is left out: no MPI was found (libopenmpi-dev or libmpich-dev)")
  return()
endif()

frond_add_mpi_library(frond-mpi MPI::MPI_C)
add_library(frond::mpi ALIAS frond-mpi)
set_target_properties(frond-mpi PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN
  INSTALL_RPATH_USE_LINK_PATH ON)
configure_file(frond-mpi.pc.in frond-mpi.pc @ONLY)
install(TARGETS frond-mpi)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/frond-mpi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
