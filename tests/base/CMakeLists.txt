# Each file here is one program of tests.
file(GLOB topics CONFIGURE_DEPENDS *.c)
foreach(source ${topics})
  get_filename_component(topic ${source} NAME_WE)
  frond_test(base_${topic} SOURCES ${source} LIBRARIES test_support frond_internal)
endforeach()
