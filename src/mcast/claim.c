#include "mcast/claim.h"

/* An urgent multicast may take as many again. */
enum { WINDOWS_PER_RELAY = 4 };

bool claim_add_relays(struct relay *relay, struct claim *claim, const struct stop *stops,
                      size_t count)
{
    for (const struct stop *stop = stops; stop < stops + count; stop++) {
        if (!stop->span || stop_is_leaf(stop))
            continue;
        struct link *link = link_get(relay, relay->endpoint->peers[stop->rank]);
        if (!link)
            return false;
        claim->relays[claim->count++] = link;
    }
    return true;
}

static bool has_room(const struct relay *relay, const struct link *link, int priority)
{
    size_t most = WINDOWS_PER_RELAY * relay->window;
    return link->claimed < (priority > link->lowest_claim ? 2 * most : most);
}

static void try_claim(struct relay *relay, struct claim *claim)
{
    struct link **end = claim->relays + claim->count;
    for (struct link **link = claim->relays; link < end; link++) {
        if (has_room(relay, *link, claim->priority))
            continue;
        ranking_add_in_turn(&(*link)->claims, &claim->waiting, claim->priority, claim->turn);
        return;
    }
    for (struct link **link = claim->relays; link < end; link++) {
        if (!(*link)->claimed || claim->priority < (*link)->lowest_claim)
            (*link)->lowest_claim = claim->priority;
        (*link)->claimed += claim->size;
    }
    claim->is_granted = true;
    claim->granted(relay, claim);
}

void claim_make(struct relay *relay, struct claim *claim)
{
    claim->turn = relay->claims_made++;
    try_claim(relay, claim);
}

/* Moving the whole queue to other relays, and back, would take quadratic time. So it stops early if
 * a later release will come back for the rest. */
static void serve_queue(struct relay *relay, struct link *link)
{
    int moved = 0;
    for (struct ranked *next; (next = link->claims.first) &&
                              has_room(relay, link, next->priority) &&
                              (moved < 2 || !link->claimed);) {
        struct claim *claim = CONTAINER_OF(next, struct claim, waiting);
        ranking_remove(next);
        try_claim(relay, claim);
        moved += !claim->is_granted;
    }
}

void claim_release(struct relay *relay, struct claim *claim)
{
    ranking_remove(&claim->waiting);
    struct link **end = claim->relays + (claim->is_granted ? claim->count : 0);
    for (struct link **link = claim->relays; link < end; link++)
        (*link)->claimed -= claim->size;
    for (struct link **link = claim->relays; link < end; link++)
        serve_queue(relay, *link);
}
