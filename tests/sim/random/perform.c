/* Each rank posts its calls on time. It first posts receives by guess, which may never match, and
 * then sweeps up with one for each message that may still be missing. */
#include "sim/random/script.h"

#include "support/check.h"

#include <string.h>

#define TIME_LIMIT (60 * SECOND)

static int number_of(const struct actor *actor)
{
    return (int)(actor - script.actors);
}

static uint64_t elapsed(void)
{
    return virtual_now - script.start;
}

static bool is_time(struct actor *actor, uint64_t time)
{
    if (time > elapsed())
        event_hasten(&actor->alarm, script.start + time);
    return time <= elapsed();
}

static void open_buffer(struct operation *operation, size_t size)
{
    struct account *payer = heap_payer;
    heap_payer = NULL;
    operation->buffer = buffer_new(size, draw(16));
    operation->is_posted = true;
    heap_payer = payer;
}

/* The buffer is the program's at once, so it is spoilt and freed. */
static void conclude(struct operation *operation, const frond_status *status, size_t written)
{
    CHECK(!operation->is_complete);
    operation->is_complete = true;
    operation->status = *status;
    struct account *payer = heap_payer;
    heap_payer = NULL;
    buffer_free(operation->buffer, written);
    heap_payer = payer;
}

static void conclude_call(void *arg, const frond_status *status)
{
    struct call *call = arg;
    CHECK(memcmp(call->operation.buffer.data, call->payload, call->size) == 0);
    if (call->is_plain)
        call->results[0] = status->error;
    for (size_t i = 0; i < call->count; i++)
        call->had_left[i] = machine.ranks[call->dests[i]].phase != RANK_RUNNING;
    conclude(&call->operation, status, call->size);
}

static void conclude_receipt(void *arg, const frond_status *status)
{
    struct receipt *receipt = arg;
    struct operation *operation = &receipt->operation;
    bool is_whole = !status->error || status->error == FROND_ERR_TRUNCATED;
    size_t written = is_whole ? min_size(status->size, receipt->capacity) : receipt->capacity;
    CHECK(status->source >= -1 && status->source < script.comm_sizes[operation->comm]);
    receipt->sender = status->source < 0 ? -1 : script.members[operation->comm][status->source];
    receipt->digest = is_whole ? digest_of(operation->buffer.data, written) : 0;
    conclude(operation, status, written);
    if (status->error != FROND_ERR_PEER || operation->actor->rank->has_died)
        return;
    const struct rank *culprit = &machine.ranks[receipt->sender];
    if (!culprit->has_died && (culprit->phase == RANK_RUNNING || receipt->source < 0))
        CHECK_FAIL("a receive failed for rank %d, which is well", receipt->sender);
}

static void post_call(struct call *call)
{
    struct operation *operation = &call->operation;
    const struct actor *actor = operation->actor;
    open_buffer(operation, call->size);
    memcpy(operation->buffer.data, call->payload, call->size);
    int dests[LIST_MAX] = {0};
    for (size_t i = 0; i < call->count; i++)
        dests[i] = script.actors[call->dests[i]].numbers[operation->comm];
    frond_comm *comm = actor->comms[operation->comm];
    frond_notifier notify = actor->uses_notifiers ? conclude_call : NULL;
    frond_request **request = notify ? NULL : &operation->request;
    frond_mcast_opts opts = {notify,
                             call,
                             call->priorities[0],
                             call->has_priorities ? call->priorities : NULL,
                             call->has_tags ? call->tags : NULL,
                             call->results,
                             call->tree,
                             call->radix};
    if (call->is_plain)
        CHECK_OK(frond_isend(comm, dests[0], call->tags[0], operation->buffer.data, call->size,
                             &(frond_send_opts){notify, call, call->priorities[0]}, request));
    else
        CHECK_OK(frond_imcast(comm, dests, call->count, call->tags[0], operation->buffer.data,
                              call->size, &opts, request));
}

static struct receipt *post_receipt(struct actor *actor, size_t comm, int source, frond_tag tag,
                                    size_t capacity)
{
    CHECK(actor->receipt_count < actor->receipt_capacity);
    struct receipt *receipt = &actor->receipts[actor->receipt_count++];
    *receipt = (struct receipt){{actor, comm}, source, tag, capacity};
    open_buffer(&receipt->operation, capacity);
    frond_notifier notify = actor->uses_notifiers ? conclude_receipt : NULL;
    CHECK_OK(frond_irecv(
        actor->comms[comm], source < 0 ? FROND_ANY_SOURCE : script.actors[source].numbers[comm],
        tag, receipt->operation.buffer.data, capacity, &(frond_recv_opts){notify, receipt},
        notify ? NULL : &receipt->operation.request));
    return receipt;
}

static bool are_alike(const struct due *a, const struct due *b)
{
    return a->source == b->source && a->tag == b->tag &&
           a->call->operation.comm == b->call->operation.comm;
}

static bool has_taken_like(const struct receipt *receipt, const struct due *due)
{
    return has_message(receipt) && fits(receipt, due) && receipt->sender == due->source &&
           receipt->operation.status.tag == due->tag;
}

/* How many messages like this one have not been received; or, `at_least`, cannot be by the receives
 * that are pending. */
static int count_missing(const struct actor *actor, const struct due *due, bool at_least)
{
    int count = 0;
    for (size_t i = 0; i < actor->due_count; i++)
        count += are_alike(&actor->dues[i], due);
    for (size_t i = 0; i < actor->receipt_count; i++) {
        const struct receipt *receipt = &actor->receipts[i];
        count -= has_taken_like(receipt, due) ||
                 (at_least && !receipt->operation.is_complete && fits(receipt, due));
    }
    return count;
}

static void guess(struct actor *actor)
{
    const struct due *like = &actor->dues[draw(actor->due_count)];
    bool is_awaited = actor->temper == TEMPER_PICKY && count_missing(actor, like, true) > 0;
    const struct receipt *receipt =
        post_receipt(actor, like->call->operation.comm, draw(4) ? like->source : FROND_ANY_SOURCE,
                     script.uses_any_tag && draw(3) == 0 ? FROND_ANY_TAG : like->tag,
                     draw(6) ? like->call->size + draw(2) : draw_magnitude(17));
    /* With a wildcard, it could wait for good for a source that is known to be dead. */
    actor->awaited = is_awaited && receipt->source >= 0 ? receipt : NULL;
    actor->guesses_left--;
    if (actor->temper != TEMPER_EAGER)
        actor->next_receive = elapsed() + draw(4 * script.span / actor->due_count + 1);
}

static size_t largest_like(const struct actor *actor, const struct due *due)
{
    size_t size = 0;
    for (size_t i = 0; i < actor->due_count; i++)
        if (are_alike(&actor->dues[i], due))
            size = max_size(size, actor->dues[i].call->size);
    return size;
}

static void sweep(struct actor *actor)
{
    for (size_t i = actor->due_count; i--;) {
        const struct due *due = &actor->dues[i];
        int later = 0;
        for (size_t j = i + 1; j < actor->due_count; j++)
            later += are_alike(&actor->dues[j], due);
        for (int missing = later ? 0 : count_missing(actor, due, false); missing > 0; missing--)
            post_receipt(actor, due->call->operation.comm, due->source, due->tag,
                         largest_like(actor, due));
    }
    actor->has_swept = true;
}

static bool are_wakeful_served(void)
{
    for (const struct actor *actor = script.actors; actor < script.actors + machine.size; actor++)
        if (actor->temper != TEMPER_SLEEPER && !actor->is_served &&
            actor->rank->phase == RANK_RUNNING)
            return false;
    return true;
}

static bool receive_next(struct actor *actor)
{
    if (actor->has_swept || (actor->awaited && !actor->awaited->operation.is_complete) ||
        (actor->temper == TEMPER_SLEEPER && !are_wakeful_served()) ||
        !is_time(actor, actor->next_receive))
        return false;
    if (actor->guesses_left)
        guess(actor);
    else
        sweep(actor);
    return true;
}

static bool collect(struct operation *operation, frond_notifier conclusion)
{
    if (!operation->request || !request_is_done(operation->request))
        return false;
    frond_status status;
    int done = 0;
    int error = frond_test(&operation->request, &done, &status);
    CHECK(done && error == status.error);
    conclusion(operation, &status);
    return true;
}

static bool collect_all(struct actor *actor)
{
    bool has_any = false;
    for (size_t i = 0; i < script.call_count; i++)
        if (script.calls[i].operation.actor == actor)
            has_any |= collect(&script.calls[i].operation, conclude_call);
    for (size_t i = 0; i < actor->receipt_count; i++)
        has_any |= collect(&actor->receipts[i].operation, conclude_receipt);
    return has_any;
}

static bool has_all_from_the_living(const struct actor *actor)
{
    size_t missing = 0;
    for (size_t i = 0; i < actor->due_count; i++)
        missing += !machine.ranks[actor->dues[i].source].has_died;
    for (const struct receipt *receipt = actor->receipts;
         receipt < actor->receipts + actor->receipt_count; receipt++)
        missing -= has_message(receipt) && !machine.ranks[receipt->sender].has_died;
    return missing == 0;
}

static void wake_all(void)
{
    for (int rank = 0; rank < machine.size; rank++)
        machine_wake(rank);
}

static bool knows_of_every_death(const struct actor *actor)
{
    bool knows = true;
    for (int rank = 0; rank < machine.size; rank++) {
        bool seems_dead = endpoint_state_of(actor->rank->endpoint, rank) == FROND_RANK_DEAD;
        if (seems_dead && !machine.ranks[rank].has_died)
            CHECK_FAIL("rank %d is taken for dead", rank);
        knows &= seems_dead || !script.actors[rank].is_mourned;
    }
    return knows;
}

static bool may_finalize(struct actor *actor)
{
    if (!actor->is_served && actor->has_swept && has_all_from_the_living(actor)) {
        actor->is_served = true;
        wake_all();
    }
    for (const struct call *call = script.calls; call < script.calls + script.call_count; call++)
        if (call->operation.actor == actor && !actor->says_farewell &&
            !(actor->awaits_sends ? call->operation.is_complete : call->operation.is_posted))
            return false;
    if (actor->temper == TEMPER_QUITTER)
        return is_time(actor, actor->quit_time);
    return knows_of_every_death(actor) && actor->is_served;
}

static bool send_next(struct actor *actor)
{
    for (struct call *call = script.calls; call < script.calls + script.call_count; call++) {
        if (call->operation.actor != actor || call->operation.is_posted)
            continue;
        if (is_time(actor, call->time))
            post_call(call);
        return call->operation.is_posted;
    }
    return false;
}

/* The notifier of a receive that finalizing cancels. */
static void say_farewell(void *arg, const frond_status *status)
{
    const struct actor *actor = arg;
    CHECK(status->error);
    for (struct call *call = script.calls; call < script.calls + script.call_count; call++)
        if (call->operation.actor == actor && !call->operation.is_posted && !actor->rank->has_died)
            post_call(call);
}

static void finalize(struct actor *actor)
{
    struct rank *rank = actor->rank;
    if (actor->says_farewell)
        CHECK_OK(frond_irecv(actor->solitude, 0, 0, NULL, 0,
                             &(frond_recv_opts){say_farewell, actor}, NULL));
    machine_finalize(rank);
    wake_all();
}

static bool act(struct rank *rank)
{
    struct actor *actor = &script.actors[rank->number];
    bool has_acted = collect_all(actor);
    if (rank->phase != RANK_RUNNING)
        return has_acted;
    for (size_t burst = 1 + draw(4); burst; burst--) {
        has_acted |= send_next(actor);
        has_acted |= receive_next(actor);
    }
    if (!may_finalize(actor))
        return has_acted;
    finalize(actor);
    return true;
}

static void ring(struct event *alarm)
{
    machine_wake(number_of(CONTAINER_OF(alarm, struct actor, alarm)));
}

static void strike(struct event *event)
{
    struct actor *victim = &script.actors[CONTAINER_OF(event, struct death, event)->victim];
    if (victim->rank->phase == RANK_GONE)
        return;
    victim->is_mourned |= victim->rank->endpoint->own_state < FROND_RANK_DONE;
    machine_kill(victim->rank);
    wake_all();
}

static void make_comms(void)
{
    for (int rank = 0; rank < machine.size; rank++) {
        frond_comm *comms[RANKS_MAX] = {0};
        machine_make_comm(&rank, 1, comms);
        script.actors[rank].solitude = comms[rank];
    }
    for (size_t comm = 1; comm < COMMS; comm++) {
        frond_comm *comms[RANKS_MAX] = {0};
        machine_make_comm(script.members[comm], script.comm_sizes[comm], comms);
        for (int rank = 0; rank < machine.size; rank++)
            script.actors[rank].comms[comm] = comms[rank];
    }
}

static bool are_all_gone(void)
{
    return machine.ranks_gone == machine.size;
}

void script_perform(void)
{
    machine_start(&script.blueprint);
    make_comms();
    script.start = virtual_now;
    for (int rank = 0; rank < machine.size; rank++) {
        struct actor *actor = &script.actors[rank];
        actor->rank = &machine.ranks[rank];
        actor->comms[0] = actor->rank->world;
        actor->alarm.fire = ring;
    }
    for (struct death *death = script.deaths; death < script.deaths + script.death_count; death++) {
        death->event.fire = strike;
        event_schedule(&death->event, virtual_now + death->time);
    }
    machine.program = act;
    wake_all();
    machine_run_until(are_all_gone, TIME_LIMIT);
}
