/* How large a matrix's eigenvalues are. */
#pragma once
#include "matrix.h"
#include "operator.h"

C_BEGIN

/* The absolute sum of an unknown's row, with column j weighed by weight[j] if that is given. */
KERNEL double absolute_row_sum(int b, Matrix a, Offset unknown, const double *weight) {
    const Index node = (Index)unknown / b, r = (Index)unknown % b;
    double sum = 0;
    for (Offset e = a.pattern.start[node], end = a.pattern.start[node + 1]; e < end; e++)
        for (int c = 0; c < b; c++)
            sum += fabs(a.value[(e * b + r) * b + c]) *
                   (weight ? weight[(Offset)a.pattern.column[e] * b + c] : 1);
    return sum;
}

/* Gershgorin's bound on every eigenvalue's modulus, from W^-1 A W. Rows of weight 0 must be uncoupled. */
double spectral_bound(Device *device, const Matrix *a, const double *weight);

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
