/* frond_finalize while another thread is in the middle of a call. */
#include "job/harness/traffic.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

enum { STALLED, RESUME, STEP, OVER };

/* A buffer whose first touch holds its thread until RESUME, as a preemption or a page-in would. */
static struct {
    char *data;
    size_t size;
    int error;
} slow;

static void stall(int signal)
{
    (void)signal;
    flag_raise(STALLED);
    flag_await(RESUME, 1);
    mprotect(slow.data, slow.size, PROT_READ | PROT_WRITE);
}

static void make_slow_buffer(size_t size)
{
    slow.size = size;
    slow.data = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(slow.data != MAP_FAILED);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stall}, NULL);
}

static void finalize_once_stalled(void *(*body)(void *))
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, body, NULL));
    flag_await(STALLED, 1);
    leave();
    pthread_join(thread, NULL);
}

static void *receive_slowly(void *arg)
{
    slow.error = frond_recv(world, 0, 1, slow.data, slow.size, NULL);
    return arg;
}

JOB_TEST(a_receive_that_is_copying_during_finalize_gets_the_right_bytes, .ranks = 3)
{
    if (me == 0) {
        send_message(1, 1, MEDIUM);
        send_message(1, 2, TINY);
        flag_await(STALLED, 1);
        sleep_ms(200);
        send_message(2, 3, MEDIUM);
        flag_raise(RESUME);
    } else if (me == 1) {
        recv_message(0, 2, TINY);
        make_slow_buffer(MEDIUM);
        finalize_once_stalled(receive_slowly);
        CHECK_OK(slow.error);
        payload_check(slow.data, MEDIUM, message_seed(0, 1, MEDIUM));
    } else {
        recv_message(0, 3, MEDIUM);
    }
}

static void *enter_barrier(void *comm)
{
    CHECK(frond_barrier(comm) != FROND_OK);
    return NULL;
}

JOB_TEST(sends_run_on_though_finalize_interrupts_a_collective, .ranks = 4)
{
    if (me == 0) {
        struct operation send = start_send(1, 1, LARGE);
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, enter_barrier, world));
        sleep_ms(200);
        flag_raise(STEP);
        leave();
        pthread_join(thread, NULL);
        finish_send(send);
    } else if (me == 1) {
        flag_await(STEP, 1);
        sleep_ms(200);
        CHECK_OK(frond_check_peer(world, 0));
        recv_message(0, 1, LARGE);
        flag_raise(OVER);
    } else {
        flag_await(OVER, 1);
    }
}

static void *send_slowly(void *arg)
{
    if (frond_send(world, 0, 1, slow.data, slow.size) == FROND_OK)
        flag_raise(STEP);
    flag_raise(OVER);
    return arg;
}

JOB_TEST(a_send_that_is_copying_during_finalize_is_received, .ranks = 2, .hosts = ONE_HOST)
{
    static char buffer[8000];
    if (me == 1) {
        make_slow_buffer(sizeof buffer);
        finalize_once_stalled(send_slowly);
        return;
    }
    frond_request *request;
    CHECK_OK(frond_irecv(world, 1, 1, buffer, sizeof buffer, NULL, &request));
    flag_await(STALLED, 1);
    sleep_ms(200);
    CHECK_OK(frond_progress(world));
    flag_raise(RESUME);
    progress_until_flag(OVER, 1);
    CHECK_EQUAL(flag_count(STEP), 1);
    CHECK_OK(frond_wait(&request, NULL));
}
