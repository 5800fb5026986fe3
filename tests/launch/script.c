#include "script.h"

#include "base/clock.h"
#include "base/compiler.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define HANG_NS    (60 * SECOND)
#define READ_BYTES ((size_t)1 << 20)

static struct script current = {.input = -1, .out.file = -1, .err.file = -1};

static void close_file(int *file)
{
    if (*file >= 0)
        close(*file);
    *file = -1;
}

/* A failed test leaves its script running. */
static void discard(struct script *script)
{
    if (script->pid > 0) {
        kill(-script->pid, SIGKILL);
        waitpid(script->pid, NULL, 0);
    }
    close_file(&script->input);
    close_file(&script->out.file);
    close_file(&script->err.file);
    free(script->out.text);
    free(script->err.text);
    *script = (struct script){.input = -1, .out.file = -1, .err.file = -1};
}

/* Whatever started the tests, the script sees no launcher, no setting and no ignored signal. */
static _Noreturn void execute(const char *command)
{
    static const char *const kept[] = {"ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS",
                                       "LSAN_OPTIONS", "LD_LIBRARY_PATH"};
    char *environment[COUNT_OF(kept) + 2] = {(char *)"PATH=" SCRIPT_PATH ":/usr/bin:/bin"};
    size_t count = 1;
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (getenv(kept[i]) && asprintf(&environment[count], "%s=%s", kept[i], getenv(kept[i])) > 0)
            count++;
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    execle("/bin/sh", "sh", "-c", command, NULL, environment);
    _exit(EXIT_FAILURE);
}

/* Returns NULL in the child. As a subreaper, the test inherits whatever a script leaves. */
static struct script *fork_script(void)
{
    discard(&current);
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    current.pid = fork();
    assert_true(current.pid >= 0);
    if (current.pid == 0) {
        setsid();
        return NULL;
    }
    current.out.text = calloc(1, 1);
    current.err.text = calloc(1, 1);
    current.heard_at = clock_now();
    return &current;
}

struct script *script_start(const char *command)
{
    int pipes[3][2];
    for (int stream = 0; stream < 3; stream++)
        assert_int_equal(pipe2(pipes[stream], O_CLOEXEC), 0);
    struct script *script = fork_script();
    for (int stream = 0; stream < 3; stream++) {
        int end = pipes[stream][stream != STDIN_FILENO];
        if (!script)
            dup2(end, stream);
        close(end);
    }
    if (!script)
        execute(command);
    script->input = pipes[STDIN_FILENO][1];
    script->out.file = pipes[STDOUT_FILENO][0];
    script->err.file = pipes[STDERR_FILENO][0];
    return script;
}

struct script *script_start_on_terminal(const char *command)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    assert_true(master >= 0 && !grantpt(master) && !unlockpt(master));
    struct script *script = fork_script();
    if (!script) {
        int terminal = open(ptsname(master), O_RDWR | O_CLOEXEC);
        for (int stream = 0; stream < 3; stream++)
            dup2(terminal, stream);
        execute(command);
    }
    script->input = fcntl(master, F_DUPFD_CLOEXEC, 0);
    script->out.file = master;
    return script;
}

void script_type(struct script *script, const char *text)
{
    assert_int_equal(write(script->input, text, strlen(text)), strlen(text));
}

static void read_more(struct capture *capture)
{
    static char chunk[READ_BYTES];
    ssize_t size = read(capture->file, chunk, sizeof chunk);
    if (size <= 0) {
        close_file(&capture->file);
        return;
    }
    size_t needed = capture->size + (size_t)size + 1;
    if (needed > capture->capacity) {
        capture->capacity = 2 * needed;
        capture->text = realloc(capture->text, capture->capacity);
        assert_non_null(capture->text);
    }
    memcpy(capture->text + capture->size, chunk, (size_t)size);
    capture->size += (size_t)size;
    capture->text[capture->size] = '\0';
}

/* Reads standard error, and standard output if `with_output`, for a moment. */
static void listen_briefly(struct script *script, bool with_output)
{
    if (clock_now() > script->heard_at + HANG_NS) {
        kill(-script->pid, SIGKILL);
        fail_msg("the script hangs or has left a process; it said: %s", script->err.text);
    }
    struct pollfd files[] = {{with_output ? script->out.file : -1, POLLIN, 0},
                             {script->err.file, POLLIN, 0}};
    poll(files, COUNT_OF(files), 2);
    if (files[0].revents)
        read_more(&script->out);
    if (files[1].revents)
        read_more(&script->err);
}

size_t count_in(const struct capture *capture, const char *text)
{
    size_t count = 0;
    for (const char *at = capture->text; (at = strstr(at, text)); at += strlen(text))
        count++;
    return count;
}

void script_await(struct script *script, struct capture *capture, const char *text, size_t times)
{
    while (count_in(capture, text) < times) {
        if (capture->file < 0)
            fail_msg("no '%s' in '%s'; the script said: %s", text, capture->text, script->err.text);
        listen_briefly(script, capture == &script->out);
    }
    script->heard_at = clock_now();
}

/* Returns whether any process is left. */
static bool reap(struct script *script)
{
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid != script->pid)
            continue;
        script->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        script->status = script->signal ? 128 + script->signal : WEXITSTATUS(status);
    }
    return pid == 0;
}

void script_finish(struct script *script)
{
    close_file(&script->input);
    while (reap(script))
        listen_briefly(script, !script->ignores_output);
    script->seconds = (double)(clock_now() - script->heard_at) / (double)SECOND;
    while (script->out.file >= 0 || script->err.file >= 0)
        listen_briefly(script, true);
    script->pid = 0;
}

struct script *script_run(const char *command)
{
    struct script *script = script_start(command);
    script_finish(script);
    return script;
}

void assert_outcome(const struct script *script, int status, const char *complaint)
{
    bool as_expected = complaint ? count_in(&script->err, complaint) > 0 : script->err.size == 0;
    if (script->status != status || !as_expected)
        fail_msg("expected status %d and '%s', but got %d and '%s'", status,
                 complaint ? complaint : "", script->status, script->err.text);
}
