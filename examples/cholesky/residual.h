#ifndef CHOLESKY_RESIDUAL_H
#define CHOLESKY_RESIDUAL_H

#include "matrix.h"

/* Rounding alone stays well below this. */
#define RESIDUAL_LIMIT 16.0

/* |A x - L L^T x| / (|A x| n epsilon), for the factor L and a fixed x with no small entry. It
 * shares no logic with the factorization, and costs n^2 rather than n^3. Collective. */
double residual(const struct matrix *factored);

#endif
