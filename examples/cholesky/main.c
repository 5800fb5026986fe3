/* A distributed, dependency-driven tiled Cholesky factorization. Start with tasks.h for the
 * algorithm, and exchange.c for the use of frond. */
#include "factor.h"
#include "options.h"
#include "residual.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double time_after_barrier(void)
{
    exchange_barrier();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void print_problem(const struct matrix *matrix, enum exchange_method method)
{
    printf("matrix    %d x %d, in tiles of %d\n", matrix->size, matrix->size, matrix->tile_size);
    printf("ranks     %d, as a %d x %d grid, using %s\n", exchange_size(), matrix->grid_rows,
           matrix->grid_columns, method == EXCHANGE_MULTICAST ? "multicast" : "send loops");
    fflush(stdout);
}

/* Only rank 0 gives the verdict, so that the job fails once. */
static int factor_and_check(struct matrix *matrix, enum exchange_method method)
{
    double start = time_after_barrier();
    struct traffic traffic = factor(matrix, method);
    double seconds = time_after_barrier() - start;
    double totals[] = {(double)traffic.received, (double)traffic.most_held};
    exchange_sum(totals, 2);
    double error = residual(matrix);
    if (exchange_rank() != 0)
        return EXIT_SUCCESS;
    double n = matrix->size;
    bool passed = error < RESIDUAL_LIMIT; /* false for NaN too */
    printf("tiles     %.0f copies received, at most %.0f held at once\n", totals[0], totals[1]);
    printf("time      %.3f s, %.1f GFlop/s\n", seconds, n * n * n / 3 / seconds * 1e-9);
    printf("residual  %.2g (limit %g): %s\n", error, RESIDUAL_LIMIT, passed ? "passed" : "FAILED");
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    /* The ranks are the parallelism. */
    openblas_set_num_threads(1);
    exchange_open();
    struct options options;
    int status = options_parse(argc, argv, &options);
    if (status != OPTIONS_VALID) {
        exchange_close();
        return status;
    }
    struct matrix matrix =
        matrix_create(options.size, options.tile_size, exchange_rank(), exchange_size());
    if (exchange_rank() == 0)
        print_problem(&matrix, options.method);
    status = factor_and_check(&matrix, options.method);
    exchange_close();
    matrix_destroy(&matrix);
    return status;
}
