#include "sim/random/script.h"

#include "support/check.h"

#include <inttypes.h>
#include <string.h>

uint64_t digest_of(const void *data, size_t size)
{
    uint64_t digest = size;
    for (size_t at = 0; at < size; at += sizeof digest) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, (const char *)data + at, sizeof word);
        else
            memcpy(&word, (const char *)data + at, size - at);
        digest = (digest << 5 | digest >> 59) * 33 + word;
    }
    return digest;
}

static void judge_call(const struct call *call)
{
    const struct operation *operation = &call->operation;
    CHECK_EQUAL(operation->is_complete, operation->is_posted);
    if (operation->actor->rank->has_died)
        return;
    bool has_missed = false;
    for (size_t i = 0; i < call->count; i++) {
        const struct actor *dest = &script.actors[call->dests[i]];
        bool may_miss =
            call->had_left[i] && (dest->temper == TEMPER_QUITTER || dest->rank->has_died);
        if (call->results[i] && !(may_miss && call->results[i] == FROND_ERR_PEER))
            CHECK_FAIL("call %td gave %d for rank %d", call - script.calls, call->results[i],
                       call->dests[i]);
        has_missed |= call->results[i] != FROND_OK;
    }
    CHECK_CODE(operation->status.error, has_missed ? FROND_ERR_PEER : FROND_OK);
    CHECK_EQUAL(operation->status.size, call->size);
}

static bool holds(const struct receipt *receipt, const struct due *due)
{
    const frond_status *status = &receipt->operation.status;
    size_t size = due->call->size;
    return status->tag == due->tag && status->size == size &&
           status->error == (size > receipt->capacity ? FROND_ERR_TRUNCATED : FROND_OK) &&
           receipt->digest == digest_of(due->call->payload, min_size(size, receipt->capacity));
}

/* A receive can match a message and then fail, because the sender dies with the payload. */
static bool may_be_lost(const struct actor *actor, const struct receipt *end, const struct due *due)
{
    for (const struct receipt *receipt = actor->receipts; receipt < end; receipt++)
        if (!has_message(receipt) && fits(receipt, due) &&
            (actor->rank->has_died || machine.ranks[due->source].has_died))
            return true;
    return false;
}

/* MPI's order: of the messages of the source that it got, a receive has the first that fits it and
 * that no earlier receive has. */
static void judge_receipt(struct actor *actor, const struct receipt *receipt)
{
    for (struct due *due = actor->dues; due < actor->dues + actor->due_count; due++) {
        if (due->is_taken || due->source != receipt->sender || !fits(receipt, due))
            continue;
        if (holds(receipt, due)) {
            due->is_taken = true;
            return;
        }
        if (!may_be_lost(actor, receipt, due))
            CHECK_FAIL("receive %td of rank %td has %zu bytes of tag %" PRIu64
                       " that are not those of call %td",
                       receipt - actor->receipts, actor - script.actors,
                       receipt->operation.status.size, receipt->operation.status.tag,
                       due->call - script.calls);
    }
    CHECK_FAIL("receive %td of rank %td has a message that rank %d did not send, or sent once",
               receipt - actor->receipts, actor - script.actors, receipt->sender);
}

static void judge_actor(struct actor *actor)
{
    for (size_t i = 0; i < actor->receipt_count; i++) {
        const struct receipt *receipt = &actor->receipts[i];
        int error = receipt->operation.status.error;
        CHECK(receipt->operation.is_complete);
        if (has_message(receipt))
            judge_receipt(actor, receipt);
        else
            CHECK(actor->rank->has_died || error == FROND_ERR_PEER || error == FROND_ERR_CANCELLED);
    }
    if (actor->rank->has_died || actor->temper == TEMPER_QUITTER)
        return;
    for (size_t i = 0; i < actor->due_count; i++)
        CHECK(actor->dues[i].is_taken || machine.ranks[actor->dues[i].source].has_died);
}

/* Landed multicasts have the budget for unmatched messages over again. */
static void judge_memory(const struct actor *actor)
{
    enum { FIRST_SLABS = 256 << 10, PER_ENTRY = 512 };
    size_t entries = actor->due_count;
    for (const struct call *call = script.calls; call < script.calls + script.call_count; call++)
        entries += call->operation.actor == actor ? 1 + call->count : 0;
    size_t limit = 2 * machine_setting("unmatched_budget") + machine_setting("relay_budget") +
                   FIRST_SLABS + entries * PER_ENTRY;
    CHECK_BELOW(actor->rank->heap.peak, limit);
}

void script_judge(void)
{
    for (size_t i = 0; i < script.call_count; i++)
        judge_call(&script.calls[i]);
    for (int rank = 0; rank < machine.size; rank++) {
        judge_actor(&script.actors[rank]);
        judge_memory(&script.actors[rank]);
    }
}
