/* A user's program that does what its arguments say, in order. With WITH_MPI it is an MPI program
 * as well. */
#include "support/check.h"
#include "support/child.h"
#include "support/scoreboard.h"
#include "support/steps.h"
#include "support/usage.h"

#include <fcntl.h>
#include <frond/frond.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

static frond_comm *world;
static bool dies_in_start_up;
static unsigned long tracer;

/* Takes the place of libc's. The library makes this call late in start-up, between two exchanges.
 */
int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    unsigned long argument = va_arg(list, unsigned long);
    va_end(list);
    if (option == PR_SET_PTRACER && dies_in_start_up)
        raise(SIGKILL);
    if (option == PR_SET_PTRACER)
        tracer = argument;
    return (int)syscall(SYS_prctl, option, argument, 0UL, 0UL, 0UL);
}

/* A failure does not end the program, so that the launcher has no cause to end the others. */
static void try_to_join(void)
{
    int error = frond_init(&world);
    if (error)
        printf("error %d: %s\n", error, frond_error_detail());
}

static void join(void)
{
    CHECK_OK(frond_init(&world));
}

static void leave(void)
{
    CHECK_OK(frond_finalize(world));
}

static void introduce(void)
{
    CHECK_EQUAL(frond_rank(world), me);
    printf("%d of %d\n", frond_rank(world), frond_size(world));
}

/* Each rank multicasts its number to all. */
static void talk(void)
{
    int rank = frond_rank(world);
    int size = frond_size(world);
    int *everyone = checked_calloc((size_t)size, sizeof *everyone);
    for (int i = 0; i < size; i++)
        everyone[i] = i;
    frond_request *request = NULL;
    CHECK_OK(frond_imcast(world, everyone, (size_t)size, 1, &rank, sizeof rank, NULL, &request));
    for (int source = 0; source < size; source++) {
        int heard = -1;
        CHECK_OK(frond_recv(world, source, 1, &heard, sizeof heard, NULL));
        CHECK_EQUAL(heard, source);
    }
    CHECK_OK(frond_wait(&request, NULL));
    free(everyone);
}

static void fork_child(void)
{
    pid_t child = fork();
    /* The libraries' exit handlers are to run, but a sanitizer's would miss the parent's threads.
     */
    if (child == 0)
        (SANITIZED ? _exit : exit)(frond_init(&world));
    int status = 0;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK(WIFEXITED(status));
    CHECK_EQUAL(WEXITSTATUS(status), FROND_ERR_STATE);
}

static void show_descriptor(int descriptor, const char *name)
{
    if (descriptor > STDERR_FILENO)
        dprintf(STDOUT_FILENO, "child has %s\n", name);
}

static void show_descriptors(const void *unused)
{
    (void)unused;
    each_descriptor(show_descriptor);
}

static void show_what_a_child_keeps(void)
{
    CHECK_EQUAL(child_wait(child_start(show_descriptors, NULL), 20), 0);
}

static void *sleep_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* What a program may have before it joins. */
static void open_a_thread_and_a_file(void)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, sleep_for_ever, NULL) && !pthread_detach(thread));
    CHECK(open("/dev/zero", O_RDONLY | O_CLOEXEC) >= 0);
}

static void doom(void)
{
    dies_in_start_up = true;
}

static void show_tracer(void)
{
    printf("tracer %lu\n", tracer);
}

static void run_command(const char *command)
{
    CHECK_EQUAL(system(command), 0); // NOLINT(cert-env33-c): what a rank might do
}

static void set_variable(const char *assignment)
{
    CHECK(!putenv((char *)assignment));
}

static void say(const char *text)
{
    puts(text);
}

#ifdef WITH_MPI
static void mpi_join(void)
{
    CHECK_EQUAL(MPI_Init(NULL, NULL), MPI_SUCCESS);
}

static void mpi_talk(void)
{
    int size = 0;
    int sum = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQUAL(sum, size);
    printf("MPI has %d\n", sum);
}

static void mpi_leave(void)
{
    CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
}
#endif

static const struct step steps[] = {
    {"try", try_to_join},
    {"join", join},
    {"leave", leave},
    {"introduce", introduce},
    {"talk", talk},
    {"fork", fork_child},
    {"child", show_what_a_child_keeps},
    {"furnish", open_a_thread_and_a_file},
    {"doom", doom},
    {"tracer", show_tracer},
    {"system", NULL, run_command},
    {"env", NULL, set_variable},
    {"say", NULL, say},
#ifdef WITH_MPI
    {"mpi-join", mpi_join},
    {"mpi-talk", mpi_talk},
    {"mpi-leave", mpi_leave},
#endif
};

static int own_rank(void)
{
    return me;
}

int main(int argc, char **argv)
{
    const char *rank = getenv("PMIX_RANK");
    me = rank ? (int)strtol(rank, NULL, 10) : 0;
    setlinebuf(stdout);
    for (int i = 1; i < argc; i++) {
        if (!step_perform(steps, LENGTH(steps), argv[i], own_rank))
            CHECK_FAIL("unknown step %s", argv[i]);
    }
    return 0;
}
