/* The scheduler. It runs each task when its inputs are here, and sends each finished tile to just
 * the ranks that read it. */
#ifndef CHOLESKY_FACTOR_H
#define CHOLESKY_FACTOR_H

#include "exchange.h"
#include "matrix.h"

/* Other ranks' tiles, as one rank counts them. */
struct traffic {
    size_t received, held, most_held;
};

/* Overwrites the matrix with its Cholesky factor. Collective. */
struct traffic factor(struct matrix *matrix, enum exchange_method method);

#endif
