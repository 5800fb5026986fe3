pkg_check_modules(UCX QUIET IMPORTED_TARGET ucx>=1.13)
if(NOT UCX_FOUND)
  message(NOTICE "The module transport-ucx is left out, so jobs cannot span hosts without MPI: "
                 "UCX 1.13 or later is missing (libucx-dev)")
  return()
endif()

frond_module(transport-ucx
  SOURCES chatter.c descriptors.c fragments.c link.c module.c order.c receive.c send.c worker.c
          ${PROJECT_SOURCE_DIR}/src/base/freelist.c
  LIBRARIES PkgConfig::UCX Threads::Threads)
target_link_options(transport-ucx PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Newer headers of UCX use `asm`.
set_target_properties(transport-ucx PROPERTIES C_EXTENSIONS ON)
