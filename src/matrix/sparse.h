/* A matrix as an operator. */
#pragma once
#include "sliced.h"

C_BEGIN

typedef struct Sparse Sparse;

/* `pattern` is square, with its diagonal found. A transpose is built if `transpose` is given. */
Sparse *sparse_create(Arena *arena, Pattern pattern, int block, const Transpose *transpose);

/* Copies in the values. A unit diagonal is not stored. */
const Operator *sparse_fill(Sparse *sparse, const Matrix *a, bool unit_diagonal, bool symmetric);

/* How an operator is stored, if it is a Sparse; otherwise NULL. A scalar one leaves out its diagonal. */
const Sliced *sparse_entries(const Operator *op);

C_END
