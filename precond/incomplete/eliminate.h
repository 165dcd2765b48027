/* Gaussian elimination that keeps to the matrix's own pattern: A ~ (I + L) (D + U). */
#pragma once
#include "matrix/schedule.h"

C_BEGIN

/* Which entries the eliminated rows change. */
typedef enum { UPDATE_NONE, UPDATE_DIAGONAL, UPDATE_ALL } Updates;

typedef struct {
    Updates updates;
    bool symmetric;        /* only the lower triangle is read */
    bool definite;         /* a pivot must keep the sign of its diagonal entry */
    double diagonal_scale; /* the diagonal is multiplied by this first */
} Elimination;

/* A pivot that is too small, or has the wrong sign, is replaced and counted. */
typedef struct {
    Offset repaired;
    Index far_from_one; /* some value might not fit a float */
} Outcome;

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
Outcome eliminate(Device *device, const Plan *plan, const Matrix *a, Elimination how, double *factors);

C_END
