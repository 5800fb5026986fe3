/* Receives from any source are always posted. MPI matches a peer's messages in order but may
 * complete them in another, so they are numbered, and one that is early waits in its receive.
 *
 * An ordinary send may end while its message still takes memory at the receiver. So now and then
 * one is synchronous: its end proves that it and all before it have found their receives. */
#include "channel.h"

#include <stdlib.h>
#include <time.h>

enum {
    TAG = 0,
    RECEIVES = 32,
    /* Beyond these, only a peer with no send in progress gets one, so that none is shut out. */
    SHARED_SENDS = 256,
    /* What the sends to one peer may be charged before they are known to have matched. */
    LINK_LIMIT = 4 * CHANNEL_WINDOW,
    /* About what an MPI spends on keeping a short message. */
    LEAST_CHARGE = 4096,
};

struct link {
    uint64_t sent, delivered; /* messages */
    /* The sum of all charges: now, at the last synchronous send, and at the last that ended. */
    uint64_t charged, asked, matched;
    int sends;
};

struct receive {
    bool has_arrived;
    int peer;
    size_t size;
    struct prefix prefix;
    char payload[PAYLOAD_MAX];
};

struct send {
    struct buffer *buffer; /* NULL for a farewell */
    struct link *link;
    uint64_t proves; /* the link's `matched`, once it ends */
};

struct channel {
    MPI_Comm comm;
    int size;
    struct buffers *buffers;
    struct link *links;
    /* The receives' requests, and then those of the sends in progress. */
    MPI_Request *requests;
    int *indices;
    MPI_Status *statuses;
    struct send *sends;
    int send_count, arrived_count;
    int cursor; /* the receive after the last that was delivered, and so likely the next */
    struct receive receives[RECEIVES];
};

struct channel *channel_create(int size, struct buffers *buffers)
{
    struct channel *channel = calloc(1, sizeof *channel);
    if (!channel)
        return NULL;
    size_t sends = SHARED_SENDS + (size_t)size;
    channel->size = size;
    channel->buffers = buffers;
    channel->links = calloc((size_t)size, sizeof *channel->links);
    channel->sends = calloc(sends, sizeof *channel->sends);
    channel->requests = calloc(RECEIVES + sends, sizeof(MPI_Request));
    channel->indices = calloc(RECEIVES + sends, sizeof *channel->indices);
    channel->statuses = calloc(RECEIVES + sends, sizeof *channel->statuses);
    if (channel->links && channel->sends && channel->requests && channel->indices &&
        channel->statuses)
        return channel;
    channel_destroy(channel);
    return NULL;
}

void channel_destroy(struct channel *channel)
{
    free(channel->statuses);
    free(channel->indices);
    free(channel->requests);
    free(channel->sends);
    free(channel->links);
    free(channel);
}

static void post_receive(struct channel *channel, int index)
{
    struct receive *receive = &channel->receives[index];
    channel->arrived_count -= receive->has_arrived;
    receive->has_arrived = false;
    MPI_Irecv(&receive->prefix, sizeof receive->prefix + PAYLOAD_MAX, MPI_BYTE, MPI_ANY_SOURCE, TAG,
              channel->comm, &channel->requests[index]);
}

void channel_begin(struct channel *channel, MPI_Comm parent)
{
    MPI_Errhandler parents_handler;
    MPI_Comm_get_errhandler(parent, &parents_handler);
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_dup(parent, &channel->comm);
    MPI_Comm_set_errhandler(parent, parents_handler);
    MPI_Errhandler_free(&parents_handler);
    for (int index = 0; index < RECEIVES; index++)
        post_receive(channel, index);
}

bool channel_has_room(const struct channel *channel, int peer)
{
    const struct link *link = &channel->links[peer];
    return link->charged - link->matched < LINK_LIMIT &&
           (channel->send_count < SHARED_SENDS || link->sends == 0);
}

static MPI_Request *add_send(struct channel *channel, struct link *link, struct buffer *buffer)
{
    link->sends++;
    channel->sends[channel->send_count] = (struct send){buffer, link};
    return &channel->requests[RECEIVES + channel->send_count++];
}

void channel_send(struct channel *channel, int peer, frond_header header, struct buffer *buffer)
{
    struct link *link = &channel->links[peer];
    size_t size = buffer->fragment.size;
    buffer->is_being_sent = true;
    buffer->prefix = (struct prefix){header, link->sent++};
    link->charged += size > LEAST_CHARGE ? size : LEAST_CHARGE;
    MPI_Request *request = add_send(channel, link, buffer);
    bool asks = link->charged - link->asked >= LINK_LIMIT / 4;
    if (asks)
        channel->sends[channel->send_count - 1].proves = link->asked = link->charged;
    (asks ? MPI_Issend : MPI_Isend)(&buffer->prefix, (int)(sizeof buffer->prefix + size), MPI_BYTE,
                                    peer, TAG, channel->comm, request);
}

static void end_send(struct channel *channel, const struct send *send)
{
    send->link->sends--;
    if (send->proves > send->link->matched)
        send->link->matched = send->proves;
    if (send->buffer) {
        send->buffer->is_being_sent = false;
        buffers_drop(channel->buffers, send->buffer);
    }
}

static void sweep_sends(struct channel *channel)
{
    MPI_Request *requests = channel->requests + RECEIVES;
    int kept = 0;
    for (int index = 0; index < channel->send_count; index++) {
        if (requests[index] == MPI_REQUEST_NULL) {
            end_send(channel, &channel->sends[index]);
        } else {
            requests[kept] = requests[index];
            channel->sends[kept++] = channel->sends[index];
        }
    }
    channel->send_count = kept;
}

static void note_arrival(struct channel *channel, int index, const MPI_Status *status)
{
    struct receive *receive = &channel->receives[index];
    int length = 0;
    MPI_Get_count(status, MPI_BYTE, &length);
    bool is_farewell = length < (int)sizeof receive->prefix;
    if (is_farewell) {
        post_receive(channel, index);
        return;
    }
    receive->has_arrived = true;
    receive->peer = status->MPI_SOURCE;
    receive->size = (size_t)length - sizeof receive->prefix;
    channel->arrived_count++;
}

static bool is_due(const struct channel *channel, const struct receive *receive)
{
    return receive->has_arrived &&
           receive->prefix.sequence == channel->links[receive->peer].delivered;
}

static bool has_one_due(const struct channel *channel)
{
    for (int step = 0; channel->arrived_count && step < RECEIVES; step++)
        if (is_due(channel, &channel->receives[(channel->cursor + step) % RECEIVES]))
            return true;
    return false;
}

bool channel_gather(struct channel *channel)
{
    int count = 0;
    bool has_ended_a_send = false;
    MPI_Testsome(RECEIVES + channel->send_count, channel->requests, &count, channel->indices,
                 channel->statuses);
    for (int i = 0; count != MPI_UNDEFINED && i < count; i++) {
        if (channel->indices[i] < RECEIVES)
            note_arrival(channel, channel->indices[i], &channel->statuses[i]);
        else
            has_ended_a_send = true;
    }
    if (has_ended_a_send)
        sweep_sends(channel);
    return has_ended_a_send || has_one_due(channel);
}

void channel_deliver(struct channel *channel, const frond_transport_host *host)
{
    for (int misses = 0; channel->arrived_count && misses < RECEIVES;) {
        int index = (channel->cursor + misses++) % RECEIVES;
        const struct receive *receive = &channel->receives[index];
        if (!is_due(channel, receive))
            continue;
        channel->links[receive->peer].delivered++;
        host->deliver(host->core, &(frond_arrival){receive->peer, receive->prefix.header,
                                                   receive->payload, receive->size});
        post_receive(channel, index);
        channel->cursor = index + 1;
        misses = 0;
    }
}

static void discard_arrivals(struct channel *channel)
{
    if (!channel_gather(channel) && !channel->arrived_count)
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    for (int index = 0; index < RECEIVES; index++)
        if (channel->receives[index].has_arrived)
            post_receive(channel, index);
}

/* A farewell is an empty synchronous send. When it has matched, so has everything before it. */
static void see_sends_matched(struct channel *channel)
{
    while (channel->send_count)
        discard_arrivals(channel);
    for (int peer = 0; peer < channel->size; peer++) {
        struct link *link = &channel->links[peer];
        if (link->matched != link->charged)
            MPI_Issend(NULL, 0, MPI_BYTE, peer, TAG, channel->comm, add_send(channel, link, NULL));
    }
    while (channel->send_count)
        discard_arrivals(channel);
}

void channel_end(struct channel *channel)
{
    see_sends_matched(channel);
    MPI_Request barrier;
    MPI_Ibarrier(channel->comm, &barrier);
    for (int all_have_come = 0; !all_have_come;) {
        discard_arrivals(channel);
        MPI_Test(&barrier, &all_have_come, MPI_STATUS_IGNORE);
    }
    for (int index = 0; index < RECEIVES; index++)
        MPI_Cancel(&channel->requests[index]);
    MPI_Waitall(RECEIVES, channel->requests, channel->statuses);
    MPI_Comm_free(&channel->comm);
}
