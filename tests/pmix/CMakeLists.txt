set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

frond_test(lineage SOURCES lineage.c LIBRARIES frond_internal)

add_executable(pmix_rank rank.c leaks.c)
target_link_libraries(pmix_rank PRIVATE frond test_support)

pkg_check_modules(TEST_OMPI QUIET IMPORTED_TARGET ompi-c)
if(TEST_OMPI_FOUND AND NOT FROND_SANITIZE)
  add_executable(pmix_mpi_rank rank.c)
  target_compile_definitions(pmix_mpi_rank PRIVATE WITH_MPI)
  target_link_libraries(pmix_mpi_rank PRIVATE frond test_support PkgConfig::TEST_OMPI)
  set(mpi_rank $<TARGET_FILE:pmix_mpi_rank>)
endif()
if(TARGET boot-pmix)
  set(module $<TARGET_FILE:boot-pmix>)
endif()

# A test that lacks one of these is listed as skipped.
set(variables
  RANK=$<TARGET_FILE:pmix_rank> MPI_RANK=${mpi_rank} MODULE=${module}
  HAS_UCX=$<TARGET_EXISTS:transport-ucx> SANITIZE=${FROND_SANITIZE}
  FROND=$<TARGET_FILE:frond_command> SOURCE=${PROJECT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR}
  CMAKE=${CMAKE_COMMAND} CC=${CMAKE_C_COMPILER} LIBDIR=${CMAKE_INSTALL_LIBDIR})
foreach(topic mpirun srun modules)
  frond_script_tests(${topic} ${topic}.sh ${variables})
endforeach()
