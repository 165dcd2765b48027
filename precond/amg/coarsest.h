/* The inverse of the coarsest matrix, by Gauss-Jordan elimination down its diagonal. */
#pragma once
#include "matrix/sliced.h"

C_BEGIN

/* The matrix has a diagonal near 1, so a smaller pivot is the rounding error of a singular one. */
#define NEGLIGIBLE_PIVOT 1e-11

/* Element `at` of the n x n matrix after step k. An unknown whose pivot is negligible, or negative where
 * the result must be `positive`, is cut loose from the others. The result is never singular, and for a
 * semidefinite matrix it solves every consistent system. */
KERNEL double eliminated(const double *a, int n, int k, bool positive, int at) {
    const int row = at / n, column = at % n;
    const double pivot = a[k * n + k];
    if (!((positive ? pivot : fabs(pivot)) > NEGLIGIBLE_PIVOT))
        return row == k || column == k ? row == column : a[at];
    const double across = (column == k ? 1 : a[k * n + column]) / pivot;
    return row == k ? across : (column == k ? 0 : a[at]) - a[row * n + k] * across;
}

/* All n steps in one block of threads. Step k reads copies[k % 2] and writes the other. */
void eliminate_on_gpu(Device *device, int n, bool positive, double *even, double *odd);

typedef struct {
    Operator base;
    Sliced inverse;
} Coarsest;

/* `c` is zero at first. */
void coarsest_invert(Arena *arena, Coarsest *c, const Matrix *a, bool positive);

C_END
