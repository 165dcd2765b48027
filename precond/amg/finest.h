/* The first grid, which is the laid matrix with its near-null vectors. */
#pragma once
#include "level.h"
#include "precond/precond.h"

C_BEGIN

/* Where the layout's scaling does not suit relaxation, the grid is L A S and the preconditioner is
 * S M L, for the grid's cycle M. This is that operator, and its transpose. Zero at first. */
typedef struct {
    Operator base;
    const Operator *cycle;
    double *before, *after, *between;
} Rescaled;

typedef struct {
    bool in_use;
    Rescaled side[SIDES];
} Rescaling;

/* The modes and sizes go to `guides`, and a rescaled matrix to `passing`. */
Grid finest_grid(Arena *passing, Arena *guides, const Subject *subject, Rescaling *rescaling);

/* For a scalar grid with its A^T. The constants are not near-null if the user has scaled the matrix, or in
 * a hierarchical basis; then a few steps of relaxation bring them nearer. */
void finest_mend_constants(Device *device, const Grid *g);

/* The preconditioner, given the cycle. */
const Operator *finest_operator(const Subject *subject, Rescaling *rescaling, const Operator *cycle);

C_END
