/* Gaussian elimination that drops small entries, for a matrix whose rows' largest entries are near 1. */
#pragma once
#include "rows.h"

/* Complete factors keep a row's intended pivot unless it is smaller than this share of the largest. */
#define COMPLETE_PIVOT_SHARE 0.001

typedef struct {
    double tolerance; /* smaller entries go */
    double ratio; /* and the smallest of the rest, to keep the factors within this many times the matrix */
    double most_work; /* in multiplications; no limit unless it is positive */
} Dropping;

static inline bool drops_nothing(Dropping d) { return d.tolerance == 0 && isinf(d.ratio); }

/* P A Q = (I + lower) upper, or A = upper^T upper where `lower` is NULL. Columns rise. */
typedef struct {
    Rows *lower, *upper;
    Index *row_order, *column_order; /* P and Q; NULL for the identity */
    double shift;
    Offset repaired_pivots;
} HostFactors;

/* Threshold LU, with pivoting in each row. */
HostFactors threshold_lu(Arena *arena, const Rows *a, Dropping dropping);

/* Threshold Cholesky of the upper triangle of `a`. Incomplete factors keep their pivots positive by a
 * shift. Complete ones of an indefinite matrix are those of L |D| L^T if `positive`, and else both NULL. */
HostFactors threshold_cholesky(Arena *arena, const Rows *a, Dropping dropping, bool positive);

/* Fails if that many multiplications are too many. */
void require_work_within(Device *device, Dropping dropping, double work);

/* ---- Shared by both ---- */

typedef struct {
    Index column;
    double value, size;
} Term;

/* The fill that the rows to come may still add. What a row leaves unused passes to the later ones. */
typedef struct {
    double spare;
    Index rows;
} Allowance;

/* Removes the terms smaller than the tolerance, and then the smallest that the allowance does not cover,
 * from a row that began with `original`. Keeps their order, and returns their number. */
Index drop_terms(Term *terms, Index count, Index original, double tolerance, Allowance *allowance,
                 double *work);

/* A run is consecutive rows of a factor, each with the columns of the one before it, less the first.
 * Their multiples are added up as dense vectors, and scattered once. */
enum { LONGEST_RUN = 48 };

typedef struct {
    int count;
    const double *tail[LONGEST_RUN];
    double factor[LONGEST_RUN];
} Combination;

/* Takes in `factor` times the last `length` values of a row. */
static inline void combination_add(Combination *c, const Rows *m, Index row, Index length, double factor) {
    c->tail[c->count] = m->value + m->start[row + 1] - length, c->factor[c->count++] = factor;
}

/* The sum is *factor times the result, which may be in `work`. Empties the combination. */
const double *combination_sum(Combination *c, Index length, double *work, double *factor);
