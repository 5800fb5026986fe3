#include "sim/timing/race.h"

#include "core/peer.h"
#include "mcast/route.h"
#include "support/check.h"

#include <stdlib.h>

#define CHUNK_LEAST KIB

enum { ENTRANTS_MAX = 512 };

struct entrant {
    struct plan plan;
    double bound;
};

struct field {
    size_t size, count;
    struct entrant entrants[ENTRANTS_MAX];
};

/* Radix 2 is BINARY and BINOMIAL. */
static const unsigned radixes[] = {2,  3,  4,  5,  6,  7,  8,  10,  12, 14,
                                   16, 20, 24, 32, 48, 64, 96, 128, 256};

/* Every power of two, up to the first that holds the tree's part. */
static void enter(struct field *field, frond_tree kind, unsigned radix)
{
    struct tree tree = {kind, radix};
    size_t largest = peer_chunk_max(machine.ranks->endpoint->peers[1]);
    for (size_t chunk = field->size > WHOLE_MAX ? CHUNK_LEAST : largest;
         chunk <= largest &&
         (chunk / 2 < field->size / tree_parts(tree) || field->size <= WHOLE_MAX);
         chunk *= 2) {
        CHECK_BELOW(field->count, ENTRANTS_MAX);
        struct plan plan = {tree, chunk};
        /* With one destination, every plan is a plain send. */
        field->entrants[field->count++] =
            (struct entrant){plan, machine.size > 2 ? lap_bound(plan, field->size) : 0};
    }
}

static void enter_all(struct field *field)
{
    enter(field, FROND_TREE_FLAT, 0);
    enter(field, FROND_TREE_CHAIN, 0);
    if (field->size > WHOLE_MAX)
        enter(field, FROND_TREE_TWO_TREE, 0);
    for (size_t i = 0; i < LENGTH(radixes) && radixes[i] < (unsigned)machine.size; i++) {
        enter(field, FROND_TREE_KARY, radixes[i]);
        enter(field, FROND_TREE_KNOMIAL, radixes[i]);
    }
}

static int by_bound(const void *left, const void *right)
{
    const struct entrant *a = left, *b = right;
    return (a->bound > b->bound) - (a->bound < b->bound);
}

static bool is_same(struct plan a, struct plan b)
{
    return a.tree.kind == b.tree.kind && a.tree.radix == b.tree.radix && a.chunk == b.chunk;
}

struct race race_run(size_t size)
{
    static struct field field;
    field = (struct field){size};
    enter_all(&field);
    qsort(field.entrants, field.count, sizeof *field.entrants, by_bound);
    struct lap chosen = lap_run((struct plan){.chunk = 0}, size);
    struct race race = {chosen, chosen, (unsigned)field.count};
    for (const struct entrant *entrant = field.entrants;
         entrant < field.entrants + field.count && entrant->bound < (double)race.best.time;
         entrant++, race.runners++) {
        struct lap lap =
            is_same(entrant->plan, race.chosen.plan) ? race.chosen : lap_run(entrant->plan, size);
        CHECK(entrant->bound <= (double)lap.time);
        if (lap.time < race.best.time)
            race.best = lap;
    }
    return race;
}

uint64_t race_misled(size_t size, double factor)
{
    struct network_figures *network = &machine.ranks->endpoint->network;
    double *figures[] = {&network->latency, &network->per_message, &network->per_byte};
    uint64_t longest = 0;
    for (size_t i = 0; i < 2 * LENGTH(figures); i++) {
        double truth = *figures[i / 2];
        *figures[i / 2] *= i % 2 ? factor : 1 / factor;
        longest = max_size(longest, lap_run((struct plan){.chunk = 0}, size).time);
        *figures[i / 2] = truth;
    }
    return longest;
}
