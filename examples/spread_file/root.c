#include "root.h"

#include "protocol.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

struct root {
    frond_comm *world;
    const struct order *order;
    struct receiver *receiver;
    frond_request *in_flight;
};

/* Waits for the message before, so that only the last one's buffer is still in use. */
static void multicast(struct root *root, frond_tag tag, const void *data, size_t size)
{
    check(frond_wait(&root->in_flight, NULL));
    check(frond_imcast(root->world, root->order->dests, root->order->count, tag, data, size, NULL,
                       &root->in_flight));
    if (root->order->includes_root)
        receiver_step(root->receiver);
}

/* One chunk is read while the other is sent, so a file of any size needs just two. Returns errno.
 */
static int send_file(struct root *root, FILE *file, struct digest *digest)
{
    char(*chunks)[CHUNK_SIZE] = allocate(2, sizeof *chunks);
    int error = 0;
    multicast(root, TAG_START, root->order->copy_path, strlen(root->order->copy_path) + 1);
    for (int turn = 0; !error && !feof(file); turn = !turn) {
        size_t size = fread(chunks[turn], 1, CHUNK_SIZE, file);
        error = ferror(file) ? errno : 0;
        multicast(root, TAG_DATA, chunks[turn], size);
        digest_add(digest, chunks[turn], size);
    }
    if (!error)
        multicast(root, TAG_END, digest, sizeof *digest);
    check(frond_wait(&root->in_flight, NULL));
    free(chunks);
    return error;
}

static size_t collect_verdicts(frond_comm *world, const struct order *order)
{
    size_t verified = 0;
    for (size_t i = 0; i < order->count; i++) {
        int rank = order->dests[i];
        char verdict[VERDICT_SIZE];
        check(frond_recv(world, rank, TAG_VERDICT, verdict, sizeof verdict, NULL));
        if (*verdict)
            fprintf(stderr, "spread_file: rank %d: %s\n", rank, verdict);
        else if (*order->copy_path)
            printf("rank %d: verified, and wrote %s.%d\n", rank, order->copy_path, rank);
        else
            printf("rank %d: verified\n", rank);
        verified += !*verdict;
    }
    return verified;
}

bool root_spread(frond_comm *world, const struct order *order, struct receiver *own_receiver)
{
    struct root root = {.world = world, .order = order, .receiver = own_receiver};
    struct digest digest = {0};
    FILE *file = strcmp(order->file, "-") == 0 ? stdin : fopen(order->file, "rb");
    int error = file ? send_file(&root, file, &digest) : errno;
    if (file)
        fclose(file);
    if (error) {
        fprintf(stderr, "spread_file: cannot read %s: %s\n", order->file, strerror(error));
        return false;
    }
    size_t verified = collect_verdicts(world, order);
    printf("%s: %" PRIu64 " bytes, CRC-32 %08" PRIx64 ", verified by %zu of %zu chosen ranks\n",
           order->file, digest.size, digest.crc, verified, order->count);
    return verified == order->count;
}

void root_dismiss(frond_comm *world)
{
    int *others = allocate((size_t)frond_size(world), sizeof *others);
    size_t count = 0;
    for (int rank = 0; rank < frond_size(world); rank++)
        if (rank != ROOT)
            others[count++] = rank;
    check(frond_mcast(world, others, count, TAG_STOP, NULL, 0, NULL));
    free(others);
}
