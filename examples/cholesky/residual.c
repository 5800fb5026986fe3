#include "residual.h"

#include "exchange.h"
#include "fail.h"

#include <cblas.h>
#include <float.h>
#include <math.h>

static double *new_vector(const struct matrix *matrix)
{
    return allocated(calloc((size_t)matrix->size, sizeof(double)));
}

/* L x, or L^T x. */
static double *factor_times(const struct matrix *matrix, bool transpose, const double *x)
{
    double *y = new_vector(matrix);
    for (const struct tile *tile = matrix->tile; tile < matrix->tile + matrix->tile_count; tile++) {
        if (!matrix_owns(matrix, tile))
            continue;
        int m = matrix_extent(matrix, tile->row), n = matrix_extent(matrix, tile->column);
        int top = tile->row * matrix->tile_size, left = tile->column * matrix->tile_size;
        cblas_dgemv(CblasColMajor, transpose ? CblasTrans : CblasNoTrans, m, n, 1, tile->data, m,
                    x + (transpose ? top : left), 1, 1, y + (transpose ? left : top), 1);
    }
    exchange_sum(y, (size_t)matrix->size);
    return y;
}

/* A x, from entries made anew. The ranks share the rows of the lower triangle. */
static double *original_times(const struct matrix *matrix, const double *x)
{
    double *y = new_vector(matrix);
    for (int row = exchange_rank(); row < matrix->size; row += exchange_size()) {
        for (int column = 0; column < row; column++) {
            double entry = matrix_entry(matrix, row, column);
            y[row] += entry * x[column];
            y[column] += entry * x[row];
        }
        y[row] += matrix_entry(matrix, row, row) * x[row];
    }
    exchange_sum(y, (size_t)matrix->size);
    return y;
}

double residual(const struct matrix *factored)
{
    int n = factored->size;
    double *x = new_vector(factored);
    for (int i = 0; i < n; i++)
        x[i] = 2 + sin(i);
    double *expected = original_times(factored, x);
    double *halfway = factor_times(factored, true, x);
    double *error = factor_times(factored, false, halfway);
    cblas_daxpy(n, -1, expected, 1, error, 1);
    double relative = cblas_dnrm2(n, error, 1) / cblas_dnrm2(n, expected, 1);
    free(error);
    free(halfway);
    free(expected);
    free(x);
    return relative / (n * DBL_EPSILON);
}
