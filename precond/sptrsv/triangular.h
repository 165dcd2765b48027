/* The solve with one triangle of any matrix, on vectors in that matrix's own order. */
#pragma once
#include "matrix/schedule.h"

C_BEGIN

typedef struct {
    bool upper;         /* the other triangle is ignored */
    bool unit_diagonal; /* and so is the stored diagonal */
    bool transposed;
} Triangle;

/* The inverse of that triangle of the scalar matrix `given`, which is copied. A zero on the diagonal is
 * bad input. `block` is from pattern_block, or 1. */
const Operator *triangular_inverse(Arena *arena, const Matrix *given, int block, Triangle triangle,
                                   SweepKind kind, int log2_width);

/* x = that inverse times b, with no analysis: each row polls for what it needs. For a factor used once. */
void triangular_solve_once(Device *device, const Matrix *given, Triangle triangle, const double *b,
                           double *x);

C_END
