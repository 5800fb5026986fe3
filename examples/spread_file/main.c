/* Sends a file to chosen ranks, which verify it. Only the root reads the command line. */
#include "protocol.h"
#include "rank_list.h"
#include "root.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>
#include <sys/stat.h>

enum { STATUS_USAGE = 2, GO_ON = -1 };

static const char usage[] =
    "usage: frond run -n N spread_file [--output DIR] FILE RANKS...\n"
    "Rank 0 multicasts FILE (- for standard input) to RANKS, which verify its checksum.\n"
    "  RANKS             such as 1,3,5-7 or 1 3 5 or all\n"
    "  -o, --output DIR  each of them also writes a copy, DIR/FILE.RANK\n";

static bool choose_ranks(struct order *order, int size, char **lists)
{
    bool *chosen = allocate((size_t)size, sizeof *chosen);
    bool valid = true;
    for (; valid && *lists; lists++)
        valid = rank_list_parse(*lists, size, chosen);
    order->dests = allocate((size_t)size, sizeof *order->dests);
    for (int rank = 0; rank < size; rank++)
        if (chosen[rank])
            order->dests[order->count++] = rank;
    order->includes_root = chosen[ROOT];
    free(chosen);
    if (valid && order->count == 0)
        fputs("spread_file: the list of ranks is empty\n", stderr);
    return valid && order->count > 0;
}

static bool choose_copy_path(struct order *order, const char *folder)
{
    const char *name = strcmp(order->file, "-") == 0 ? "stdin" : order->file;
    const char *slash = strrchr(name, '/');
    if (snprintf(order->copy_path, PATH_MAX, "%s/%s", folder, slash ? slash + 1 : name) >= PATH_MAX)
        errno = ENAMETOOLONG;
    else if (mkdir(folder, 0777) == 0 || errno == EEXIST)
        return true;
    fprintf(stderr, "spread_file: cannot create %s: %s\n", folder, strerror(errno));
    return false;
}

/* Returns GO_ON, or the status to exit with. */
static int read_order(struct order *order, int size, int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *folder = NULL;
    int option;
    while ((option = getopt_long(argc, argv, "o:h", options, NULL)) == 'o')
        folder = optarg;
    if (option != -1 || argc - optind < 2) {
        fputs(usage, option == 'h' ? stdout : stderr);
        return option == 'h' ? EXIT_SUCCESS : STATUS_USAGE;
    }
    order->file = argv[optind];
    if (!choose_ranks(order, size, argv + optind + 1))
        return STATUS_USAGE;
    return !folder || choose_copy_path(order, folder) ? GO_ON : EXIT_FAILURE;
}

static int be_root(frond_comm *world, struct receiver *receiver, int argc, char **argv)
{
    struct order order = {0};
    int status = read_order(&order, frond_size(world), argc, argv);
    if (status == GO_ON)
        status = root_spread(world, &order, receiver) ? EXIT_SUCCESS : EXIT_FAILURE;
    root_dismiss(world);
    free(order.dests);
    return status;
}

int main(int argc, char **argv)
{
    frond_comm *world;
    check(frond_init(&world));
    struct receiver *receiver = receiver_create(world);
    int status = EXIT_SUCCESS;
    if (frond_rank(world) == ROOT)
        status = be_root(world, receiver, argc, argv);
    else
        while (receiver_step(receiver))
            continue;
    receiver_destroy(receiver);
    check(frond_finalize(world));
    return status;
}
