/* Operations on the world of a running machine, which check their payload and note when they end.
 */
#ifndef TESTS_SIM_ERRAND_H
#define TESTS_SIM_ERRAND_H

#include "sim/machine/machine.h"
#include "support/check.h"
#include "support/payload.h"
#include "support/unit.h"

struct errand {
    struct errand *next;
    struct buffer buffer;
    bool is_receive, is_done;
    uint64_t posted_at, done_at;
    frond_status status;
    int results[64]; /* of a multicast, in the order of its list */
};

/* Whether a receive may hold other bytes than were sent. */
extern bool is_damage_expected;

/* A payload follows from its tag and size. */
struct errand *post_mcast(int root, const int *dests, size_t count, frond_tag tag, size_t size,
                          frond_mcast_opts opts);
struct errand *post_to_all(int root, frond_tag tag, size_t size, frond_mcast_opts opts);
struct errand *post_send(int source, int dest, frond_tag tag, size_t size, int priority);
struct errand *post_recv(int rank, int source, frond_tag tag, size_t size);
/* `receives`, unless NULL, gets each by rank. */
void post_recv_everywhere(int root, frond_tag tag, size_t size, struct errand **receives);

/* Returns its error. */
int await(const struct errand *errand);
/* Those that have not ended yet must succeed. */
void await_all(void);

/* With shared memory, and the slow network unless the blueprint has another. */
void job_begin(struct blueprint blueprint);
/* Finalizes, and checks that every operation has ended and nothing has leaked. */
void job_end(void);

/* Each file of tests has one of these. They return the number of failures. */
int test_delivery(void);
int test_memory(void);
int test_priority(void);
int test_damage(void);

#endif
