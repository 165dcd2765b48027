/* Gaussian elimination that keeps to the matrix's own pattern: A ~ (I + L) (D + U). */
#pragma once
#include "pivot.h"

C_BEGIN

/* The entries in an order in which each needs only earlier ones, with many in a row independent. */
typedef struct {
    Pattern queue; /* row k lists entries of row by_level[k] */
    const Index *by_level;
    Pattern columns; /* the transposed pattern, if it is at hand */
    Index levels;
} Plan;

/* `columns` spares a long row from being searched once for each of its entries. It may be zero. */
Plan eliminate_plan(Arena *arena, const Schedule *schedule, Pattern p, Pattern columns, bool symmetric);

/* Writes L, the inverse of D, and U in the places of a's entries. */
void eliminate_entries(Device *device, const Plan *plan, const Matrix *a, Elimination how, double *factors,
                       Outcome *outcome);

/* Where only the diagonal changes, the factors are a's own triangles: L D and U. Writes the inverse of D. */
void eliminate_diagonal(Device *device, const Schedule *schedule, const Matrix *a, Elimination how,
                        double *inverse, Outcome *outcome);

/* Whether no three nodes of this symmetric pattern are each other's neighbours, as in five- and seven-point
 * stencils. Then only the diagonal can change. */
bool has_no_triangles(Device *device, Pattern p);

C_END
