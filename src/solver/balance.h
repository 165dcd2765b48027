/* What the row sums of a matrix show: how it treats a constant, the smoothest of vectors. */
#pragma once
#include "matrix/matrix.h"

C_BEGIN

typedef struct {
    bool elliptic; /* most rows cancel, as in diffusion and elasticity: iterations grow with the mesh */
    bool anchored; /* nearly none do, as with a mass matrix or a short time step: iterations are few */
    double width;  /* rows over bandwidth: of a mesh numbered by layers, their number; else about 2 */
} Balance;

/* From a sample of the rows of a matrix with its whole diagonal, all of one `sign`. */
Balance balance_of(Device *device, const Matrix *a, double sign);

/* Whether every row cancels, to rounding. */
bool annihilates_constants(Device *device, const Matrix *a);

C_END
