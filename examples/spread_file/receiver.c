#include "receiver.h"

#include "protocol.h"

#include <errno.h>
#include <string.h>

struct receiver {
    frond_comm *world;
    struct digest digest;
    frond_request *reply;
    FILE *copy;
    char path[PATH_MAX + 16];
    /* The first thing that went wrong. Receiving goes on, so that the root is not left waiting. */
    char verdict[VERDICT_SIZE];
    char message[CHUNK_SIZE];
};

struct receiver *receiver_create(frond_comm *world)
{
    struct receiver *receiver = allocate(1, sizeof *receiver);
    receiver->world = world;
    return receiver;
}

static void note_write_error(struct receiver *receiver)
{
    if (!*receiver->verdict)
        snprintf(receiver->verdict, VERDICT_SIZE, "cannot write %s: %s", receiver->path,
                 strerror(errno));
}

static void open_copy(struct receiver *receiver)
{
    snprintf(receiver->path, sizeof receiver->path, "%.*s.%d", PATH_MAX, receiver->message,
             frond_rank(receiver->world));
    receiver->copy = fopen(receiver->path, "wb");
    if (!receiver->copy)
        note_write_error(receiver);
}

static void close_copy(struct receiver *receiver, bool complete)
{
    if (!receiver->copy)
        return;
    if (fclose(receiver->copy) != 0)
        note_write_error(receiver);
    receiver->copy = NULL;
    if (!complete || *receiver->verdict)
        remove(receiver->path);
}

static void take_chunk(struct receiver *receiver, size_t size)
{
    digest_add(&receiver->digest, receiver->message, size);
    if (receiver->copy && fwrite(receiver->message, 1, size, receiver->copy) != size) {
        note_write_error(receiver);
        close_copy(receiver, false);
    }
}

static void finish(struct receiver *receiver)
{
    if (memcmp(receiver->message, &receiver->digest, sizeof receiver->digest) != 0)
        snprintf(receiver->verdict, VERDICT_SIZE, "the size or checksum is wrong");
    close_copy(receiver, true);
    /* Not a blocking send, because the root may be this very rank. */
    check(frond_isend(receiver->world, ROOT, TAG_VERDICT, receiver->verdict,
                      strlen(receiver->verdict) + 1, NULL, &receiver->reply));
}

bool receiver_step(struct receiver *receiver)
{
    frond_status status;
    check(frond_recv(receiver->world, ROOT, FROND_ANY_TAG, receiver->message, CHUNK_SIZE, &status));
    if (status.tag == TAG_START && *receiver->message)
        open_copy(receiver);
    else if (status.tag == TAG_DATA)
        take_chunk(receiver, status.size);
    else if (status.tag == TAG_END)
        finish(receiver);
    return status.tag != TAG_STOP;
}

void receiver_destroy(struct receiver *receiver)
{
    check(frond_wait(&receiver->reply, NULL));
    close_copy(receiver, false);
    free(receiver);
}
