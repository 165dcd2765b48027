/* One level of the multigrid cycle: an operator near the inverse of the level's matrix. */
#pragma once
#include "precond/chebyshev.h"

C_BEGIN

/* Steps x += omega M (b - A x), with one M before the coarse level and one after it. */
typedef struct {
    const Operator *before, *after;
    double omega;
} Smoothing;

typedef struct {
    Operator base;
    Polynomial relaxation;
    Smoothing smoothing; /* if set, it takes the polynomial's place */
    Sliced restriction, prolongation;
    bool fused;                      /* the prolongation is (I - omega A) P */
    const Operator *coarse;          /* the cycle below; NULL if relaxation is all that there is */
    const Polynomial *coarse_matrix; /* set to visit the coarse level twice */
    double *work, *step, *coarse_b, *coarse_x, *coarse_r;
} Cycle;

/* Makes the operator, once the other members are set. */
Operator *cycle_complete(Arena *arena, Cycle *cycle, int log2_width);

C_END
