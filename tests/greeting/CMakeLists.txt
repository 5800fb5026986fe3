frond_test(greeting SOURCES greeting.c LIBRARIES test_support frond_internal)
