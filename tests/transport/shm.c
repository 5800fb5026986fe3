/* What only `shm` has: a socket over which one rank hands the others their shared memory. */
#include "support/check.h"
#include "support/child.h"
#include "support/unit.h"
#include "transport/shm/handover.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un leaders_address;
static size_t address_size;

static void connect_as_another_user(const void *unused)
{
    (void)unused;
    become_another_user();
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(connection >= 0);
    CHECK_EQUAL(connect(connection, (struct sockaddr *)&leaders_address, (socklen_t)address_size),
                0);
    char byte = 0;
    CHECK_EQUAL(read(connection, &byte, 1), 0);
}

static int give_leaders_address(void *boot, const void *mine, size_t size, void *all)
{
    (void)boot, (void)mine;
    memcpy(all, &leaders_address, size);
    return FROND_OK;
}

static int intact(void *boot)
{
    (void)boot;
    return FROND_OK;
}

static const int hosts[2] = {0};

static void fetch_after_a_stranger_has_tried(const void *unused)
{
    CHECK_EQUAL(child_wait(child_start(connect_as_another_user, unused), 20), 0);
    frond_transport_host host = {1, 2, hosts, .exchange = give_leaders_address, .intact = intact};
    int memory = -1;
    CHECK_OK(handover(&host, 2, &memory));
    CHECK_EQUAL(lseek(memory, 0, SEEK_END), KIB);
}

static int start_second_rank(void *boot, const void *mine, size_t size, void *all)
{
    (void)all;
    memcpy(&leaders_address, mine, address_size = size);
    *(pid_t *)boot = child_start(fetch_after_a_stranger_has_tried, NULL);
    return FROND_OK;
}

static void lead(const void *unused)
{
    (void)unused;
    pid_t second = 0;
    frond_transport_host host = {
        0, 2, hosts, .boot = &second, .exchange = start_second_rank, .intact = intact};
    int memory = memfd_create("segment", MFD_CLOEXEC);
    CHECK(memory >= 0 && ftruncate(memory, KIB) == 0);
    CHECK_OK(handover(&host, 2, &memory));
    CHECK_EQUAL(child_wait(second, 20), 0);
}

static void another_user_gets_no_memory_and_takes_no_ranks_turn(void **state)
{
    (void)state;
    skip_for(if_not_root());
    assert_int_equal(child_wait(child_start(lead, NULL), 30), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_user_gets_no_memory_and_takes_no_ranks_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
