foreach(topic tree model)
  frond_test(mcast_${topic} SOURCES ${topic}.c LIBRARIES test_support frond_internal)
endforeach()
