/* How large a matrix's eigenvalues are. */
#pragma once
#include "matrix.h"
#include "operator.h"

C_BEGIN

/* The absolute sum of row r of the blocks [first, end). Column j is weighed by weight[j], if given. */
KERNEL double absolute_sum(int b, Matrix a, Offset first, Offset end, int r, const double *weight) {
    double sum = 0;
    for (Offset e = first; e < end; e++)
        for (int c = 0; c < b; c++)
            sum += fabs(a.value[(e * b + r) * b + c]) *
                   (weight ? weight[(Offset)a.pattern.column[e] * b + c] : 1);
    return sum;
}

/* The absolute row sums of W^-1 A W, and the largest, which bounds every eigenvalue's modulus (Gershgorin).
 * `weight` may be NULL. A row of weight 0 must be uncoupled, and its sum is 1. */
double spectral_bound(Device *device, const Matrix *a, const double *weight, double *sums);

typedef struct {
    double low, high;
} Interval;

/* Lanczos's estimates, from within, for a symmetric operator. */
Interval extreme_eigenvalues(Device *device, const Operator *a, int steps);

/* The power method's estimate of the spectral radius of M A. */
double spectral_radius(Device *device, const Operator *m, const Operator *a, int steps);

/* Scrambles the bits of a number, one to one. */
KERNEL uint32_t scrambled(uint32_t x) {
    x = (x ^ x >> 16) * 0x7feb352dU;
    x = (x ^ x >> 15) * 0x846ca68bU;
    return x ^ x >> 16;
}

C_END
