#include "core/landing.h"

#include "core/departure.h"
#include "core/order.h"
#include "core/piece.h"
#include "core/transfer.h"

enum payload {
    /* In these two, the landing is in its root's table. */
    PAYLOAD_FLOWING,
    PAYLOAD_VOID,
    PAYLOAD_LANDED,
    PAYLOAD_OFFERED,
    PAYLOAD_LOST
};

/* It lasts until the fate of both its payload and its envelope is known. */
struct landing {
    struct table_entry entry; /* `spare` is the ticket of the root's offer */
    struct peer *root;
    frond_request *request;
    struct list pieces;
    size_t size, missing;
    enum payload payload;
    bool dismissed;
};

static struct landing *landing_of(struct table_entry *entry)
{
    return entry ? CONTAINER_OF(entry, struct landing, entry) : NULL;
}

static void drop_pieces(struct endpoint *endpoint, struct landing *landing)
{
    endpoint->landed_bytes -= landing->root->landed_bytes;
    pieces_drop(&landing->pieces, SIZE_MAX, &landing->root->landed_bytes);
    endpoint->landed_bytes += landing->root->landed_bytes;
}

/* Roots share the budget. But whatever others have taken, each has the room that its credit would
 * have given a loop of sends. */
static bool keep_piece(struct endpoint *endpoint, struct landing *landing, size_t offset,
                       const void *data, size_t size)
{
    size_t *own = &landing->root->landed_bytes;
    size_t others = endpoint->landed_bytes - *own;
    size_t budget = endpoint->host.hold_budget;
    bool is_kept = piece_keep(&landing->pieces, offset, data, size, own,
                              max_size(budget - min_size(others, budget), endpoint->share));
    endpoint->landed_bytes = others + *own;
    return is_kept;
}

static void end_receive(struct endpoint *endpoint, const struct landing *landing)
{
    if (landing->payload == PAYLOAD_LANDED)
        transfer_end(endpoint, landing->request);
    else if (landing->payload == PAYLOAD_LOST ||
             endpoint_state_of(endpoint, landing->root->rank) >= FROND_RANK_DONE)
        transfer_fail(endpoint, landing->request);
    else
        transfer_accept(endpoint, landing->request,
                        &(struct offer){.ticket = landing->entry.spare});
}

static void settle(struct endpoint *endpoint, struct landing *landing)
{
    if (landing->dismissed ||
        (landing->payload != PAYLOAD_FLOWING && landing->payload != PAYLOAD_LANDED))
        drop_pieces(endpoint, landing);
    if (landing->payload <= PAYLOAD_VOID || !(landing->request || landing->dismissed))
        return;
    if (landing->request)
        end_receive(endpoint, landing);
    else if (landing->payload == PAYLOAD_OFFERED)
        peer_tell(endpoint, landing->root, control_header(KIND_REFUSE, landing->entry.spare, 0));
    free(landing);
}

void landing_open(struct endpoint *endpoint, struct peer *root, uint64_t sequence,
                  frond_header envelope, size_t size)
{
    if (!order_is_new(root, sequence))
        return;
    struct landing *landing = malloc(sizeof *landing);
    if (!landing) {
        departure_break(endpoint, FAIL_NOMEM("a multicast from another host"));
        return;
    }
    *landing = (struct landing){{.tag = sequence}, root, .size = size, .missing = size};
    list_init(&landing->pieces);
    table_push(&root->landings, &landing->entry);
    struct offer offer = {size, (uintptr_t)landing};
    order_take(
        endpoint, root, sequence,
        &(frond_arrival){root->rank, envelope_of_kind(envelope, KIND_OFFER), &offer, sizeof offer});
}

static bool put_down(struct endpoint *endpoint, struct landing *landing, size_t offset,
                     const void *data, size_t size)
{
    if (landing->payload == PAYLOAD_VOID || landing->dismissed || size > landing->missing ||
        offset > landing->size - size)
        return false;
    if (!landing->request)
        return keep_piece(endpoint, landing, offset, data, size);
    transfer_fill(&landing->request->receive, offset, data, size);
    return true;
}

bool landing_store(struct endpoint *endpoint, struct peer *root, uint64_t sequence, size_t offset,
                   const void *data, size_t size)
{
    struct table_entry **place = table_find(&root->landings, 0, sequence);
    struct landing *landing = landing_of(*place);
    /* The root has already offered it again. */
    if (!landing)
        return true;
    bool stored = put_down(endpoint, landing, offset, data, size);
    if (!stored) {
        landing->payload = PAYLOAD_VOID;
    } else if ((landing->missing -= size) == 0) {
        table_pop(&root->landings, place);
        landing->payload = PAYLOAD_LANDED;
    }
    settle(endpoint, landing);
    return stored;
}

void landing_take_offer(struct endpoint *endpoint, struct peer *root, uint64_t sequence,
                        uint32_t ticket)
{
    struct landing *landing = landing_of(table_take(&root->landings, 0, sequence));
    if (!landing) {
        peer_tell(endpoint, root, control_header(KIND_FINISH, ticket, 0));
        return;
    }
    landing->payload = PAYLOAD_OFFERED;
    landing->entry.spare = ticket;
    settle(endpoint, landing);
}

void landing_match(struct endpoint *endpoint, struct landing *landing, frond_request *request)
{
    landing->request = request;
    LIST_EACH (link, &landing->pieces)
        transfer_fill(&request->receive, piece_at(link)->offset, piece_at(link)->bytes,
                      piece_at(link)->size);
    drop_pieces(endpoint, landing);
    settle(endpoint, landing);
}

void landing_dismiss(struct endpoint *endpoint, struct landing *landing)
{
    landing->dismissed = true;
    settle(endpoint, landing);
}

void landing_fail_all(struct endpoint *endpoint, struct peer *root)
{
    for (struct table_entry *next, *entry = table_drain(&root->landings); entry; entry = next) {
        next = entry->next;
        landing_of(entry)->payload = PAYLOAD_LOST;
        settle(endpoint, landing_of(entry));
    }
}
