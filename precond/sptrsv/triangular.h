/* The solve with one triangle of any matrix, on vectors in that matrix's own order. */
#pragma once
#include "matrix/schedule.h"

C_BEGIN

typedef struct {
    bool upper;         /* the other triangle is ignored */
    bool unit_diagonal; /* and so is the stored diagonal */
    bool transposed;
} Triangle;

/* The inverse of that triangle of the scalar matrix `a`, which is copied. A zero on the diagonal is
 * bad input. `block` is from pattern_block, or 1. */
const Operator *triangular_inverse(Arena *arena, const Matrix *a, int block, Triangle triangle, SweepKind kind, int log2_width);

C_END
