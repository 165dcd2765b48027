/* The caller's b and x, made fit for a system with Dirichlet rows or null spaces, and x made whole again. */
#pragma once
#include "refine.h"

C_BEGIN

/* Vectors one after another. */
typedef struct {
    int count;
    const double *b;
    double *x;
    bool transposed;
} Loads;

/* What to solve for in place of up to MAX_WIDTH loads: themselves, if they need no change. */
Loads staging_enter(krysp_solver *solver, Loads given);
void staging_leave(krysp_solver *solver, const Refinement *solved, Loads given);

/* Inside a monitor. */
void staging_show_iterate(krysp_solver *solver, double *x);

C_END
