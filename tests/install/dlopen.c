/* The library as a plug-in or a language binding loads it. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

static int call(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    int (*function)(void);
    memcpy(&function, &symbol, sizeof function);
    return function ? function() : -1;
}

static void *load_use_and_unload(void *result)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (library)
        *(int *)result = call(library, "frond_tsd_init") || call(library, "frond_tsd_allocate") ||
                         dlclose(library);
    return NULL;
}

static void a_thread_can_exit_after_dlclose(void **state)
{
    (void)state;
    int result = -1;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, load_use_and_unload, &result), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(result, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_thread_can_exit_after_dlclose)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
