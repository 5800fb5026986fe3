#include "job/harness/launch.h"

#include "support/child.h"
#include "support/usage.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Long enough that only a hang reaches it, even on a loaded machine. */
#define USUAL_SECONDS 30

struct command {
    const struct job_test *test;
    int output, errors;
    size_t count;
    const char *words[48];
    char rank_count[16], settings[512], program[PATH_MAX];
};

static void add(struct command *command, const char *word)
{
    CHECK(command->count + 1 < LENGTH(command->words));
    command->words[command->count++] = word;
}

static void add_launcher(struct command *command, const char *settings)
{
    const struct job_test *test = command->test;
    snprintf(command->rank_count, sizeof command->rank_count, "%d", test->ranks);
    snprintf(command->settings, sizeof command->settings, "%s %s", settings,
             test->settings ? test->settings : "");
    add(command, FROND_COMMAND);
    add(command, "run");
    add(command, "-n");
    add(command, command->rank_count);
    if (test->deaths)
        add(command, "--keep-going");
    char *rest = command->settings;
    for (const char *setting; (setting = strtok_r(NULL, " ", &rest));) {
        add(command, "--set");
        add(command, setting);
    }
}

static void add_program(struct command *command)
{
    CHECK(readlink("/proc/self/exe", command->program, sizeof command->program - 1) > 0);
    add(command, command->program);
    add(command, RANK_OPTION);
    add(command, command->test->name);
    add(command, scoreboard_path());
}

static void withhold(int descriptor, const char *name)
{
    (void)name;
    if (descriptor > STDERR_FILENO)
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

static void execute(const void *arg)
{
    const struct command *command = arg;
    CHECK(dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0);
    CHECK(dup2(command->output, STDOUT_FILENO) >= 0 && dup2(command->errors, STDERR_FILENO) >= 0);
    each_descriptor(withhold);
    /* UCX would otherwise use every device. */
    CHECK(!setenv("UCX_NET_DEVICES", "lo", 1) && !setenv("UCX_TLS", "tcp", 1));
    if (command->test->confine)
        command->test->confine();
    execv(command->words[0], (char *const *)command->words);
    CHECK_FAIL("cannot run %s", command->words[0]);
}

static int capture_open(void)
{
    int file = memfd_create("captured", MFD_CLOEXEC);
    CHECK(file >= 0 && fcntl(file, F_SETFL, O_APPEND) == 0);
    return file;
}

static void capture_close(int file, char *text, size_t size)
{
    ssize_t length = pread(file, text, size - 1, 0);
    CHECK(length >= 0);
    text[length] = '\0';
    close(file);
}

void launch(const struct job_test *test, const char *settings, struct outcome *outcome)
{
    struct command command = {test, capture_open(), capture_open()};
    scoreboard_create(test->ranks);
    if (!test->alone)
        add_launcher(&command, settings);
    add_program(&command);
    int seconds = (test->seconds ? test->seconds : USUAL_SECONDS) * (SANITIZED ? 4 : 1);
    outcome->status = child_wait(child_start(execute, &command), seconds);
    outcome->passed = scoreboard_passed();
    outcome->died = scoreboard_died();
    scoreboard_destroy();
    capture_close(command.output, outcome->output, sizeof outcome->output);
    capture_close(command.errors, outcome->errors, sizeof outcome->errors);
}
