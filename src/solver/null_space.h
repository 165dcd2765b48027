/* Null spaces, and their removal from vectors and from a preconditioner's results. */
#pragma once
#include "matrix/layout.h"

C_BEGIN

/* An orthonormal basis N, one vector after another, in the caller's numbering. */
typedef struct {
    Arena arena;
    int count;
    double *vectors;
    double *along; /* of the last removal: N^T v, with a place for every column of a batch */
} NullSpace;

/* Fails unless the caller gave from 0 to `rows` vectors. */
void require_basis_arguments(Device *device, Index rows, int count, const double *vectors);

/* Takes the span of the caller's vectors, or fails and changes nothing. */
void null_space_set(NullSpace *n, Index rows, int count, const double *vectors);
void null_space_forget(NullSpace *n);

/* v = Q v, where Q = I - N N^T. Returns |v - Q v|. Fails in the name of `what` if v is not finite. */
double null_space_remove(const NullSpace *n, Index rows, double *v, const char *what);

/* A probe of whether N^T A = 0: null_space_probe writes a random z, and null_space_meets tells whether
 * A z has more along N than a millionth of its typical entry. It spoils `product`. */
void null_space_probe(Device *device, Index rows, double *z);
bool null_space_meets(const NullSpace *n, Index rows, double *product);

/* Q M^-1, or Q M^-1 Q if that is to stay symmetric, on laid vectors. A NULL `inverse` is the identity.
 * Call projected_inverse again when the layout's scale changes. */
typedef struct Projected Projected;
Projected *projected_create(Arena *arena, const NullSpace *n, const Layout *layout, int log2_width);
const Operator *projected_inverse(Projected *p, const Operator *inverse, bool symmetric, bool with_transpose);

C_END
