#include "options.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { STATUS_USAGE = 2, MAX_SIZE = 10000000, MAX_TILES = 2048 };

static const char usage[] =
    "usage: frond run -n RANKS cholesky [--size N] [--tile N] [--send-loops]\n"
    "Factors a generated matrix in tiles, and checks the result.\n"
    "  -n, --size N      rows of the matrix (6000)\n"
    "  -t, --tile N      rows of a tile (256)\n"
    "  -l, --send-loops  send each tile to one rank after another, in place of a multicast\n";

__attribute__((format(printf, 1, 2))) static int refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (exchange_rank() == 0)
        vfprintf(stderr, format, arguments);
    va_end(arguments);
    return STATUS_USAGE;
}

static int read_size(const char *name, const char *text, int *size)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > MAX_SIZE)
        return refuse("cholesky: %s takes a number from 1 to %d, not '%s'\n", name, MAX_SIZE, text);
    *size = (int)value;
    return OPTIONS_VALID;
}

static int read_option(int option, struct options *options)
{
    switch (option) {
    case 'n':
        return read_size("--size", optarg, &options->size);
    case 't':
        return read_size("--tile", optarg, &options->tile_size);
    case 'l':
        options->method = EXCHANGE_SEND_LOOPS;
        return OPTIONS_VALID;
    case 'h':
        if (exchange_rank() == 0)
            fputs(usage, stdout);
        return EXIT_SUCCESS;
    default:
        return refuse("%s", usage);
    }
}

/* The kernel may grant more memory than there is, and kill a process when it is used. */
static int check_limits(const struct options *options)
{
    double share = 0.5 * options->size * options->size * sizeof(double) / exchange_size();
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (share > memory)
        return refuse("cholesky: each rank would need %.0f GiB, and this host has %.0f\n",
                      share * 0x1p-30, memory * 0x1p-30);
    if ((options->size - 1) / options->tile_size >= MAX_TILES)
        return refuse("cholesky: that is over %d tiles a side; use a larger --tile\n", MAX_TILES);
    return OPTIONS_VALID;
}

int options_parse(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {{"size", required_argument, NULL, 'n'},
                                          {"tile", required_argument, NULL, 't'},
                                          {"send-loops", no_argument, NULL, 'l'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    *options = (struct options){.size = 6000, .tile_size = 256, .method = EXCHANGE_MULTICAST};
    opterr = exchange_rank() == 0;
    for (int option; (option = getopt_long(argc, argv, "n:t:lh", known, NULL)) != -1;) {
        int status = read_option(option, options);
        if (status != OPTIONS_VALID)
            return status;
    }
    if (optind < argc)
        return refuse("cholesky: unexpected argument '%s'\n%s", argv[optind], usage);
    return check_limits(options);
}
