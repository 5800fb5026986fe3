#include "run/supervisor.h"

#include "command.h"
#include "run/descendants.h"
#include "run/faults.h"

#include <errno.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define NEVER   UINT64_MAX
#define TICK_MS 100

/* After a failure, the other ranks get a moment to print what they know before SIGTERM. */
#define LAST_WORDS_MS 200
/* After the last rank, what it started gets a moment to finish, such as a filter on its output. */
#define LEFTOVERS_MS 1000
/* From the cause to SIGKILL, and from SIGKILL to giving up on a process. */
#define KILL_MS       1000
#define UNKILLABLE_MS 10000
/* After a signal or the time limit, output that nobody reads is not waited for any longer. */
#define UNREAD_OUTPUT_MS 1500

struct supervisor {
    const struct plan *plan;
    uv_loop_t loop;
    struct output output;
    struct ranks ranks;
    struct faults faults;
    int status;
    bool ending; /* the job's fate is settled, and later failures are its effects */
    bool output_failed, terminated;
    int running_at_last_look;
    uint64_t last_rank_at, terminate_at, kill_at, abandon_output_at;
    int signal_file;
    uv_poll_t signals;
    uv_signal_t children;
    uv_timer_t tick, time_limit;
    uv_check_t review;
};

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* The first cause gives the status. */
static void note_status(struct supervisor *job, int status)
{
    if (!job->status)
        job->status = status;
}

static void end_job(struct supervisor *job, int status, uint64_t since, uint64_t delay)
{
    note_status(job, status);
    job->ending = true;
    job->terminate_at = earlier(job->terminate_at, since + delay);
    job->kill_at = earlier(job->kill_at, since + KILL_MS);
}

static void interrupt_job(struct supervisor *job, int status)
{
    uint64_t now = uv_now(&job->loop);
    end_job(job, status, now, 0);
    job->abandon_output_at = earlier(job->abandon_output_at, now + UNREAD_OUTPUT_MS);
}

static void terminate(struct supervisor *job, int number, pid_t spared_group)
{
    if (!job->terminated)
        descendants_signal(number, spared_group);
    job->terminated = true;
}

static void stop_on_signal(struct supervisor *job, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    /* The terminal has signalled our whole group, and a second Ctrl-C would cut a cleanup short. */
    bool from_keyboard = signal->ssi_code == SI_KERNEL && number != SIGHUP;
    if (!job->ending)
        output_say(&job->output, "ending the job on signal %d (%s)", number, strsignal(number));
    interrupt_job(job, STATUS_SIGNAL_BASE + number);
    terminate(job, number, from_keyboard ? getpgrp() : 0);
}

static void read_signals(struct supervisor *job)
{
    struct signalfd_siginfo signal;
    while (read(job->signal_file, &signal, sizeof signal) == sizeof signal) {
        int number = (int)signal.ssi_signo;
        if (number == SIGNAL_GUARDIAN_DIED) {
            interrupt_job(job, STATUS_LAUNCHER_FAILED);
            job->kill_at = uv_now(&job->loop);
            terminate(job, SIGKILL, 0);
        } else if (number != SIGUSR1 && number != SIGUSR2) {
            stop_on_signal(job, &signal);
        } else if ((pid_t)signal.ssi_pid == getppid()) { /* not one sent to the whole group */
            ranks_signal(&job->ranks, number);
        }
    }
}

static void report_faults(struct supervisor *job, uint64_t now)
{
    read_signals(job); /* ranks that died of Ctrl-C are not at fault */
    job->running_at_last_look = job->ranks.running;
    if (!job->ending)
        faults_look(&job->faults, now);
    for (struct verdict verdict; !job->ending && faults_next(&job->faults, now, &verdict);) {
        output_say(&job->output, "%s", verdict.text);
        note_status(job, verdict.status);
        if (!job->plan->keep_going)
            end_job(job, verdict.status, verdict.noticed_at, LAST_WORDS_MS);
    }
}

/* When the reader has gone, as in `frond run ... | head`, the job ends quietly like any filter. */
static void check_output(struct supervisor *job, uint64_t now)
{
    int error = output_error(&job->output);
    if (!error || job->output_failed)
        return;
    job->output_failed = true;
    if (error != EPIPE)
        output_say(&job->output, "cannot write the job's output: %s", strerror(error));
    end_job(job, error == EPIPE ? STATUS_SIGNAL_BASE + SIGPIPE : STATUS_LAUNCHER_FAILED, now, 0);
}

static void check_leftovers(struct supervisor *job, uint64_t now)
{
    if (job->ranks.running || job->ending)
        return;
    job->last_rank_at = earlier(job->last_rank_at, now);
    if (now < job->last_rank_at + LEFTOVERS_MS)
        return;
    output_say(&job->output, "ending processes that the ranks left behind");
    end_job(job, 0, now, 0);
}

/* Returns whether there is still a process to wait for. */
static bool check_processes(struct supervisor *job, uint64_t now)
{
    if (!ranks_reap_orphans(&job->ranks))
        return false;
    check_leftovers(job, now);
    if (now >= job->terminate_at)
        terminate(job, SIGTERM, 0);
    return now < job->kill_at || now - job->kill_at < UNKILLABLE_MS;
}

/* Runs after each batch of events, so that deaths that came together are weighed together. */
static void on_review(uv_check_t *handle)
{
    struct supervisor *job = handle->loop->data;
    uint64_t now = uv_now(&job->loop);
    if (job->ranks.running != job->running_at_last_look)
        report_faults(job, now);
    check_output(job, now);
    if (!check_processes(job, now) && (output_drain(&job->output) || now >= job->abandon_output_at))
        uv_stop(&job->loop);
}

static void on_tick(uv_timer_t *handle)
{
    struct supervisor *job = handle->loop->data;
#ifdef __SANITIZE_THREAD__
    raise(
        SIGCHLD); /* ThreadSanitizer can lose a signal, and libuv would then never reap the rank */
#endif
    output_tick(&job->output);
    if (uv_now(&job->loop) >= job->kill_at && ranks_reap_orphans(&job->ranks))
        descendants_signal(SIGKILL, 0);
    report_faults(job, uv_now(&job->loop));
    /* Timers run before the loop sleeps, so their review cannot be left until after it. */
    on_review(&job->review);
}

static void on_time_limit(uv_timer_t *handle)
{
    struct supervisor *job = handle->loop->data;
    if (!job->ending)
        output_say(&job->output, "the job ran past its time limit of %g s", job->plan->timeout);
    interrupt_job(job, STATUS_TIMED_OUT);
    on_review(&job->review);
}

static void on_signals(uv_poll_t *handle, int status, int events)
{
    (void)status;
    (void)events;
    read_signals(handle->loop->data);
}

/* Only wakes the loop, whose review reaps orphans. */
static void on_child(uv_signal_t *handle, int number)
{
    (void)handle;
    (void)number;
}

/* uv_signal_t would not tell who sent a signal. Returns a libuv error. */
static int watch_signals(struct supervisor *job, const sigset_t *signals)
{
    job->signal_file = signalfd(-1, signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (job->signal_file < 0)
        return uv_translate_sys_error(errno);
    int error = uv_poll_init(&job->loop, &job->signals, job->signal_file);
    if (!error)
        error = uv_poll_start(&job->signals, UV_READABLE, on_signals);
    if (!error)
        error = uv_signal_init(&job->loop, &job->children);
    return error ? error : uv_signal_start(&job->children, on_child, SIGCHLD);
}

static void start_timers(struct supervisor *job)
{
    uv_update_time(&job->loop);
    uv_check_init(&job->loop, &job->review);
    uv_check_start(&job->review, on_review);
    uv_timer_init(&job->loop, &job->tick);
    uv_timer_start(&job->tick, on_tick, TICK_MS, TICK_MS);
    uv_timer_init(&job->loop, &job->time_limit);
    if (job->plan->timeout > 0)
        uv_timer_start(&job->time_limit, on_time_limit, (uint64_t)(job->plan->timeout * 1000), 0);
}

static int prepare(struct supervisor *job, const sigset_t *signals)
{
    int error = uv_loop_init(&job->loop);
    job->loop.data = job;
    if (!error)
        error = watch_signals(job, signals);
    if (error)
        return REFUSE(STATUS_LAUNCHER_FAILED, "cannot watch for events: %s", uv_strerror(error));
    int status = ranks_init(&job->ranks, job->plan->size);
    if (status)
        return status;
    if (!output_init(&job->output, &job->loop, job->plan) ||
        !faults_init(&job->faults, &job->ranks))
        return REFUSE(STATUS_LAUNCHER_FAILED, "out of memory");
    start_timers(job);
    return 0;
}

int supervisor_run(const struct plan *plan, const sigset_t *signals)
{
    /* Static, because a writing thread can outlive this call. */
    static struct supervisor job = {
        .last_rank_at = NEVER, .terminate_at = NEVER, .kill_at = NEVER, .abandon_output_at = NEVER};
    job.plan = plan;
    int status = prepare(&job, signals);
    if (status)
        return status;
    status = ranks_start(&job.ranks, &job.loop, plan, &job.output);
    job.running_at_last_look = job.ranks.running;
    uv_update_time(&job.loop);
    if (status)
        end_job(&job, status, uv_now(&job.loop), 0);
    uv_run(&job.loop, UV_RUN_DEFAULT);
    if (ranks_reap_orphans(&job.ranks))
        return REFUSE(job.status ? job.status : STATUS_LAUNCHER_FAILED,
                      "some of the job's processes could not be killed");
    return job.status;
}
