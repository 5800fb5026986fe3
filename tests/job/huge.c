/* Messages whose size does not fit in 32 bits. */
#include "job/harness/traffic.h"
#include "support/usage.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_SIZE (SANITIZED ? 80 * MIB + 5 : 4 * GIB + 5 * MIB + 5)

/* The payload repeats, so that the sender needs no memory for it. The period has an odd factor, so
 * that an offset that wraps at a power of two finds other bytes. */
#define PERIOD (64 * KIB * 61)

static const char *if_memory_is_short(void)
{
    if (SANITIZED)
        puts("Under a sanitizer this message has 80 MiB, not 4 GiB.");
    bool enough = proc_bytes("/proc/meminfo", "MemAvailable:") > (int64_t)(HUGE_SIZE + GIB);
    return enough ? NULL : "this machine has too little free memory";
}

static unsigned char *reserve(int access)
{
    void *memory =
        mmap(NULL, HUGE_SIZE + PERIOD, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static unsigned char *map_repeating(void)
{
    unsigned char *payload = reserve(PROT_NONE);
    int file = memfd_create("period", MFD_CLOEXEC);
    CHECK(file >= 0 && ftruncate(file, PERIOD) == 0);
    for (size_t at = 0; at < HUGE_SIZE; at += PERIOD)
        CHECK(mmap(payload + at, PERIOD, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) !=
              MAP_FAILED);
    close(file);
    return payload;
}

static const void *map_payload(void)
{
    unsigned char *payload = map_repeating();
    payload_fill(payload, PERIOD, 1);
    return payload;
}

static void receive_and_verify(void)
{
    unsigned char *buffer = reserve(PROT_READ | PROT_WRITE);
    madvise(buffer, HUGE_SIZE, MADV_HUGEPAGE);
    frond_status status;
    CHECK_OK(frond_recv(world, 0, 1, buffer, HUGE_SIZE + 1, &status));
    CHECK_EQUAL(status.size, HUGE_SIZE);
    for (size_t at = 0; at < HUGE_SIZE; at += PERIOD) {
        check_context("at offset %zu", at);
        payload_check(buffer + at, HUGE_SIZE - at < PERIOD ? HUGE_SIZE - at : PERIOD, 1);
    }
    CHECK_EQUAL(buffer[HUGE_SIZE], 0);
}

/* A weaker check that needs no memory, for the second receiver. */
static void receive_into_one_period(void)
{
    unsigned char *buffer = map_repeating();
    frond_status status;
    CHECK_OK(frond_recv(world, 0, 1, buffer, HUGE_SIZE, &status));
    CHECK_EQUAL(status.size, HUGE_SIZE);
    payload_check(buffer, PERIOD, 1);
}

JOB_TEST(a_send_past_4_gib_arrives_intact, .ranks = 2, .seconds = 180,
         .obstacle = if_memory_is_short)
{
    if (me == 0)
        CHECK_OK(frond_send(world, 1, 1, map_payload(), HUGE_SIZE));
    else
        receive_and_verify();
}

JOB_TEST(a_multicast_past_4_gib_arrives_intact, .ranks = 3, .seconds = 180,
         .obstacle = if_memory_is_short)
{
    if (me == 0)
        CHECK_OK(frond_mcast(world, (int[]){1, 2}, 2, 1, map_payload(), HUGE_SIZE, NULL));
    else if (me == 1)
        receive_and_verify();
    else
        receive_into_one_period();
}

JOB_TEST(truncation_reports_a_size_past_4_gib, .ranks = 2, .obstacle = if_memory_is_short)
{
    if (me == 0)
        CHECK_OK(frond_send(world, 1, 1, map_payload(), HUGE_SIZE));
    else
        finish_seeded_recv(start_recv(0, 1, LARGE), 0, 1, HUGE_SIZE, 1);
}
