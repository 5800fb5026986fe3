add_library(transport_conformance STATIC conformance/host.c conformance/run.c
            conformance/messages.c conformance/memory.c conformance/peers.c)
target_link_libraries(transport_conformance PUBLIC test_support PRIVATE PkgConfig::CMOCKA)

frond_test(transport_catalog SOURCES catalog.c LIBRARIES transport_conformance frond_internal)
frond_test(transport_self SOURCES self.c LIBRARIES frond_internal)
target_link_options(test_transport_self PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc)
frond_test(transport_shm SOURCES shm.c LIBRARIES test_support frond_internal)
