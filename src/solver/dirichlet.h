/* Dirichlet values by symmetric elimination. With the fixed unknowns c and the free ones f, the solver sees
 *
 *     [ A_ff  0 ] [ x_f ]   [ b_f - A_fc g ]
 *     [  0    D ] [  0  ] = [      0       ],
 *
 * on A's own pattern, and g goes into x afterwards. So the fixed rows add nothing to |b|. */
#pragma once
#include "import.h"

C_BEGIN

typedef struct {
    Arena arena;
    bool any;
    bool *fixed;   /* of each row; NULL until values are given */
    double *value; /* g, and 0 in the free rows */
} Dirichlet;

/* Takes the caller's list, or fails and changes nothing. True if other rows are fixed than before. */
bool dirichlet_set(Dirichlet *d, Index rows, Index count, const int32_t *listed, const double *values);

void dirichlet_forget(Dirichlet *d);

/* Gives m a matrix apart from the given one, if the Dirichlet rows call for that. True if that one has
 * another pattern than before, since the diagonal had gaps. */
bool dirichlet_make_room(const Dirichlet *d, Imported *m);

/* Brings m's matrix and survey up to date. */
void dirichlet_eliminate(const Dirichlet *d, Imported *m);

/* For `count` vectors, one after another: v = v - lift in the free rows and 0 in the fixed.
 * `lift` may be NULL. */
void dirichlet_reduce(const Dirichlet *d, Index rows, int count, const double *lift, double *v);

/* Likewise: v = g in the fixed rows. */
void dirichlet_restore(const Dirichlet *d, Index rows, int count, double *v);

C_END
