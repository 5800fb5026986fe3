/* A random program, drawn from a seed before it runs, and the record of what then happened. */
#ifndef TESTS_SIM_SCRIPT_H
#define TESTS_SIM_SCRIPT_H

#include "sim/machine/machine.h"
#include "support/payload.h"

enum { RANKS_MAX = 24, COMMS = 3, TAGS = 4, LIST_MAX = 32, CALLS_MAX = 48, DEATHS_MAX = 4 };

/* What sends and receives have in common. */
struct operation {
    struct actor *actor;
    size_t comm;
    struct buffer buffer;
    frond_request *request;
    bool is_posted, is_complete;
    frond_status status;
};

/* A send or a multicast. Ranks are the world's. */
struct call {
    struct operation operation;
    uint64_t time;
    bool is_plain, has_tags, has_priorities;
    frond_tree tree;
    int radix;
    size_t size, count;
    unsigned char *payload; /* a copy that stays */
    int dests[LIST_MAX], priorities[LIST_MAX], results[LIST_MAX];
    frond_tag tags[LIST_MAX];
    bool had_left[LIST_MAX]; /* by the call's completion: died, or begun to finalize */
};

/* What a loop of sends would bring to one rank. */
struct due {
    const struct call *call;
    int source;
    frond_tag tag;
    bool is_taken; /* for the verdict */
};

struct receipt {
    struct operation operation;
    int source; /* a world rank, or FROND_ANY_SOURCE */
    frond_tag tag;
    size_t capacity;
    /* Once it is complete. */
    int sender;
    uint64_t digest;
};

enum temper {
    TEMPER_EAGER,   /* posts its receives at once */
    TEMPER_LATE,    /* posts them over time */
    TEMPER_PICKY,   /* waits for each that is sure to match before it posts the next */
    TEMPER_SLEEPER, /* posts none until all but the other sleepers have all their messages */
    TEMPER_QUITTER, /* finalizes without waiting for its messages */
    TEMPERS
};

/* One rank's part. */
struct actor {
    struct rank *rank;
    enum temper temper;
    bool uses_notifiers, awaits_sends;
    bool says_farewell; /* a quitter that leaves its remaining calls to a notifier */
    frond_comm *comms[COMMS];
    frond_comm *solitude; /* of this rank alone */
    int numbers[COMMS];   /* its rank in each, or -1 */
    struct event alarm;

    struct due *dues; /* each source's in the order sent */
    size_t due_count;
    struct receipt *receipts; /* in the order posted */
    size_t receipt_count, receipt_capacity, guesses_left;
    uint64_t next_receive, quit_time;
    const struct receipt *awaited;
    bool has_swept, is_served;
    /* It died before it was done, so every rank is to hear of it. */
    bool is_mourned;
};

struct death {
    struct event event;
    int victim;
    uint64_t time;
};

struct script {
    struct blueprint blueprint;
    int hosts[RANKS_MAX];
    char settings[BLUEPRINT_SETTINGS_MAX][48];
    uint64_t random, start, span;
    bool uses_any_tag;
    int members[COMMS][RANKS_MAX], comm_sizes[COMMS];
    struct actor actors[RANKS_MAX];
    struct call calls[CALLS_MAX]; /* in order of time, which counts from `start` */
    size_t call_count;
    struct death deaths[DEATHS_MAX];
    size_t death_count;
};

extern struct script script;

static inline size_t draw(size_t bound)
{
    return random_below(&script.random, bound);
}

/* Below 2^bits, and as likely to be small as large. */
static inline size_t draw_magnitude(unsigned bits)
{
    return draw((size_t)1 << draw(bits + 1));
}

static inline bool has_message(const struct receipt *receipt)
{
    int error = receipt->operation.status.error;
    return receipt->operation.is_complete && (!error || error == FROND_ERR_TRUNCATED);
}

static inline bool fits(const struct receipt *receipt, const struct due *due)
{
    return receipt->operation.comm == due->call->operation.comm &&
           (receipt->source == FROND_ANY_SOURCE || receipt->source == due->source) &&
           (receipt->tag == FROND_ANY_TAG || receipt->tag == due->tag);
}

uint64_t digest_of(const void *data, size_t size);

void script_draw(uint64_t seed, bool has_deaths);
void script_print(void);
/* Runs it on a machine, until every rank has finalized. */
void script_perform(void);
/* Checks the record against what loops of sends would have done. */
void script_judge(void);
void script_free(void);

#endif
