/* Assertions for ranks and threads, which cmocka's cannot jump out of. A failure says where and
 * why on standard error, and ends the process. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include <frond/error.h>
#include <stdbool.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED 0
#endif

#define CHECK_FAIL(...)  check_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : CHECK_FAIL("%s is false", #condition))
#define CHECK_EQUAL(actual, expected)                                                              \
    check_equal(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))
#define CHECK_BELOW(actual, limit)                                                                 \
    check_below(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(limit))
#define CHECK_CODE(call, expected) check_code(__FILE__, __LINE__, #call, (call), (expected))
#define CHECK_OK(call)             check_code(__FILE__, __LINE__, #call, (call), FROND_OK)
/* That frond_error_detail mentions `part`. */
#define CHECK_DETAIL(part) check_detail(__FILE__, __LINE__, (part))

/* Says what this thread is trying, for the message if a later check fails. */
__attribute__((format(printf, 1, 2))) void check_context(const char *format, ...);

/* Zeroed memory; never NULL. */
void *checked_calloc(size_t count, size_t size);

__attribute__((format(printf, 3, 4))) _Noreturn void check_fail(const char *file, int line,
                                                                const char *format, ...);
void check_equal(const char *file, int line, const char *what, int64_t actual, int64_t expected);
void check_below(const char *file, int line, const char *what, int64_t actual, int64_t limit);
void check_code(const char *file, int line, const char *what, int actual, int expected);
void check_detail(const char *file, int line, const char *part);

#endif
