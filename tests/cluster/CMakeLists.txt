set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(cluster_rank rank.c ../pmix/leaks.c)
target_link_libraries(cluster_rank PRIVATE frond test_support)

pkg_check_modules(CLUSTER_OMPI QUIET IMPORTED_TARGET ompi-c)
find_program(MPIRUN_openmpi mpirun.openmpi)
if(CLUSTER_OMPI_FOUND AND MPIRUN_openmpi AND NOT FROND_SANITIZE)
  add_executable(cluster_mpi_rank rank.c)
  target_compile_definitions(cluster_mpi_rank PRIVATE WITH_MPI)
  # tests/mpi builds that library on the same conditions.
  target_link_libraries(cluster_mpi_rank PRIVATE frond-mpi-openmpi test_support)
  set(mpi_rank $<TARGET_FILE:cluster_mpi_rank>)
endif()
if(TARGET boot-pmix)
  set(module $<TARGET_FILE:boot-pmix>)
endif()

# A test that lacks one of these is listed as skipped.
set(variables
  RANK=$<TARGET_FILE:cluster_rank> MPI_RANK=${mpi_rank} MODULE=${module}
  HAS_UCX=$<TARGET_EXISTS:transport-ucx> LIBRARY=$<TARGET_SONAME_FILE:frond>
  SOURCE=${PROJECT_SOURCE_DIR})
frond_script_tests(cluster jobs.sh ${variables})
frond_script_tests(cluster script.sh ${variables})
