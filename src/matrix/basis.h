/* A growing set of vectors u_0, u_1, ..., and the two passes over it that Gram-Schmidt needs. */
#pragma once
#include "operator.h"

C_BEGIN

typedef struct {
    Index rows;
    int capacity;
    Offset stride; /* elements from one vector to the next */
    void *vectors;
} Basis;

/* A column's side of the passes; it lives in that column's scalars. */
typedef struct {
    int size;            /* vectors in use */
    bool single;         /* they are stored as floats; the same in all columns */
    double *along;       /* (u_l, w) */
    double *overlap;     /* (u_l, u_last) */
    double *coefficient; /* of u_l in a combination */
    double scale;        /* of w in it */
    double square;       /* of its norm */
} Projection;

KERNEL Projection *projection_of(Batch batch, int column, Projection *first) {
    return (Projection *)batch_scalar(batch, column, (double *)first);
}

/* With `append`, stores element i of u_l if there is room, and returns it as stored. */
KERNEL double basis_append(Basis basis, bool single, int l, Offset i, double value, bool append) {
    if (!append || l >= basis.capacity) return value;
    if (single) return ((float *)basis.vectors)[l * basis.stride + i] = (float)value;
    return ((double *)basis.vectors)[l * basis.stride + i] = value;
}

Basis basis_create(Arena *arena, Index rows, int log2_width, int capacity);

/* Sets `along` and `overlap`, in one pass. */
void basis_project(const Basis *basis, const Batch *batch, Projection *p, const double *w);

/* out = scale w + sum of coefficient[l] u_l, and `square`. NULL drops w. With `append`, out is
 * rounded as the basis stores it and becomes u_size, if there is room; `size` stays as it is. */
void basis_combine(const Basis *basis, const Batch *batch, Projection *p, const double *w, double *out,
                   bool append);

void basis_project_on_gpu(const Basis *basis, const Batch *batch, Projection *p, const double *w);
void basis_combine_on_gpu(const Basis *basis, const Batch *batch, Projection *p, const double *w, double *out,
                          bool append);

C_END
