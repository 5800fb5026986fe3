/* Runs a shell command as a user would, with `frond` and `actor` in its PATH. A command that hangs,
 * or that leaves a process behind, fails the test. */
#ifndef FROND_TESTS_LAUNCH_SCRIPT_H
#define FROND_TESTS_LAUNCH_SCRIPT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <cmocka.h>

/* Declares a test that needs no state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

struct capture {
    int file; /* -1 at its end */
    char *text;
    size_t size, capacity;
};

struct script {
    pid_t pid; /* of the shell, or of what it has exec'd */
    int input;
    struct capture out, err;
    bool ignores_output; /* script_finish leaves standard output unread until the end */
    int status;          /* as the shell's $? */
    int signal;          /* that killed it, or 0 */
    uint64_t heard_at;   /* when the last script_await returned, or the script started */
    double seconds;      /* from `heard_at` until no process was left */
};

/* One script runs at a time. It stays valid until the next is started. */
struct script *script_start(const char *command);
/* With a terminal for all three streams, which are read as `out`. */
struct script *script_start_on_terminal(const char *command);

void script_type(struct script *script, const char *text);
/* Reads until `text` has appeared `times` times in the capture. */
void script_await(struct script *script, struct capture *capture, const char *text, size_t times);
void script_finish(struct script *script);

/* Starts and finishes. */
struct script *script_run(const char *command);

size_t count_in(const struct capture *capture, const char *text);

/* Checks the status, and that standard error has `complaint`, or is empty if that is NULL. */
void assert_outcome(const struct script *script, int status, const char *complaint);

#endif
