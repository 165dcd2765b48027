/* Polynomial relaxation of a matrix that is scaled to a diagonal near 1: the steps
 * x += omega_k (b - A x), whose weights are the inverse roots of a Chebyshev polynomial. */
#pragma once
#include "matrix/sliced.h"
#include "matrix/spectrum.h"

C_BEGIN

enum { MAX_DEGREE = 100 };

typedef struct {
    Operator base; /* the matrix */
    Sliced entries;
    int degree;
    double omega[MAX_DEGREE];
} Polynomial;

/* scale times a vector. The first step from zero gives omega b, which is never written out. */
typedef struct {
    double scale;
    const double *vector;
} Iterate;

/* Copies in a's values, and lays out its pattern if that is yet to be done. Zero at first.
 * If `stored` is a Sparse of the same pattern, the two share their indices; it may be NULL. */
void polynomial_fill(Arena *arena, Polynomial *p, const Matrix *a, const Operator *stored, bool unit_diagonal,
                     bool single, int log2_width);

/* The spectrum of a symmetric matrix, given a bound on it. Only the upper end is safe. */
Interval polynomial_range(Device *device, const Polynomial *p, double bound, int steps);

/* Damps the eigenvalues in [low, high]. With low = high, every step is the same. */
void polynomial_aim(Polynomial *p, int degree, double low, double high);

/* r = b - A x */
void polynomial_residual(const Polynomial *p, const Batch *batch, const double *b, Iterate x, double *r);

/* Takes the steps from `first` on. They write `y` and `work` in turn, and the last writes `y`. So x may
 * be in `work` before an odd number of steps, and in `y` before an even one. */
Iterate polynomial_steps(const Polynomial *p, const Batch *batch, int first, const double *b, Iterate x,
                         double *y, double *work, const Dots *dots);

/* All the steps from x = 0. The result is in `y`, unless the degree is 1. */
static inline Iterate polynomial_from_zero(const Polynomial *p, const Batch *batch, const double *b,
                                           double *y, double *work, const Dots *dots) {
    const Iterate first = {p->omega[0], b};
    return polynomial_steps(p, batch, 1, b, first, y, work, dots);
}

C_END
