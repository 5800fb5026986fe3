foreach(topic keys threads fork)
  frond_test(tsd_${topic} SOURCES ${topic}.c fixture.c LIBRARIES frond)
endforeach()

# The linker can only redirect the allocations of code that is linked in statically.
frond_test(tsd_no_memory SOURCES no_memory.c fixture.c LIBRARIES frond_internal)
target_link_options(test_tsd_no_memory PRIVATE LINKER:--wrap=calloc,--wrap=mmap)
