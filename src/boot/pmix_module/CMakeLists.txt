pkg_check_modules(PMIX QUIET IMPORTED_TARGET pmix>=4.2)
if(NOT PMIX_FOUND)
  message(NOTICE "The module boot-pmix is left out, so mpirun and srun cannot start jobs: "
                 "PMIx 4.2 or later is missing (libpmix-dev)")
  return()
endif()

frond_module(boot-pmix SOURCES client.c LIBRARIES PkgConfig::PMIX Threads::Threads ${CMAKE_DL_LIBS})
