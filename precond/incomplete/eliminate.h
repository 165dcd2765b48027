/* Gaussian elimination that keeps to the matrix's own pattern: A ~ (I + L) (D + U). */
#pragma once
#include "matrix/layout.h"
#include "pivot.h"

C_BEGIN

enum { LONGEST_SEARCHED_ROW = 256, MOST_HELD = 3 /* scalars by one lane of a team */ };

/* The entries in an order in which each needs only earlier ones, with many in a row independent. */
typedef struct {
    Pattern queue; /* row k lists entries of row by_level[k] */
    const Index *by_level;
    Pattern columns; /* the transposed pattern, if it is at hand */
} EntryOrder;

typedef struct {
    Device *worker;
    Schedule schedule;
    int piece;          /* entries of a row that a team of GPU lanes takes at once */
    EntryOrder entries; /* zero, unless a thread takes an entry */
} Plan;

/* `columns` spares a long row from being searched once for each of its entries. It may be zero. */
Plan elimination_plan(Arena *arena, const Schedule *schedule, const Laid *laid, Pattern columns,
                      Elimination how);

/* With UPDATE_ALL, writes L, the inverse of D, and U in the places of the given entries. Otherwise the
 * factors are the matrix's own triangles, L D and U, and it writes the inverse of D alone.
 * `shift` receives the share by which the diagonal had to grow, for the pivots to stay definite. */
Outcome eliminate(Device *device, const Plan *plan, const Matrix *given, Elimination how, double *result,
                  double *shift);

/* Whether no three nodes of this symmetric pattern are each other's neighbours, as in five- and seven-point
 * stencils. Then only the diagonal can change. */
bool has_no_triangles(Device *device, Pattern p);

/* ---- The ways to eliminate. All but the CPU's by rows need a pending result. ---- */

void eliminate_diagonal(const Plan *plan, const Matrix *a, Elimination how, double *inverse,
                        Outcome *outcome);
void eliminate_rows_on_cpu(Arena *scratch, const Plan *plan, const Matrix *a, Elimination how,
                           double *factors, Outcome *outcome);
void eliminate_rows_on_gpu(const Plan *plan, const Matrix *a, Elimination how, double *factors,
                           Outcome *outcome);
void eliminate_entries(const Plan *plan, const Matrix *a, Elimination how, double *factors, Outcome *outcome);
EntryOrder order_entries(Arena *arena, const Schedule *schedule, Pattern p, Pattern columns, bool symmetric);

C_END
