/* The inverse of the coarsest matrix. It is explicit, so that applying it is one launch. */
#pragma once
#include "matrix/sliced.h"

C_BEGIN

/* Zero at first. */
typedef struct {
    Operator base;
    Sliced inverse;
} Coarsest;

/* The result is never singular, and for a semidefinite matrix it solves every consistent system.
 * With `positive`, it is positive definite for any symmetric matrix. */
void coarsest_invert(Arena *arena, Coarsest *c, const Matrix *a, bool positive);

C_END
