/* The factored sparse approximate inverse (Kolotilina and Yeremin, 1993).
 *
 * Lower triangular G and H share a pattern, and make G A H^T near the identity: G A and H A^T vanish on
 * the pattern left of the diagonal, and the diagonal blocks of G A H^T are identities. G is side 0 and H
 * side 1. A symmetric matrix has one side, with H = G. All works on nodes, and their b x b blocks. */
#pragma once
#include "matrix/block.h"

C_BEGIN

enum { MOST_ROW_ENTRIES = 64 }; /* so that a row's dense systems fit in shared memory */

/* A matrix as the small systems see it: S A S, with a diagonal of magnitude 1. */
typedef struct {
    Matrix matrix;
    const double *scale; /* S; NULL for the identity */
    int sides;
} Scaled;

KERNEL double scale_at(const Scaled *a, int b, Index node, int r) {
    return a->scale ? a->scale[(Offset)node * b + r] : 1;
}

/* Block (row, column) from where its unscaled values are stored. */
KERNEL void load_scaled(int b, const Scaled *a, const double *stored, Index row, Index column,
                        double *block) {
    block_copy(b, stored, block);
    if (!a->scale) return;
    for (int k = 0; k < b * b; k++)
        block[k] = block[k] * scale_at(a, b, row, k / b) * scale_at(a, b, column, k % b);
}

/* The sum of a block's squares, for each of its rows. */
KERNEL double mean_square(int b, const double *block) {
    double sum = 0;
    for (int k = 0; k < b * b; k++) sum += block[k] * block[k];
    return sum / b;
}

/* How a pattern is found. Counts are of nodes. */
typedef struct {
    bool adaptive;
    int row_nodes; /* at most, with the row's own */
    int degree;    /* about the most neighbours that a node has */
    double prefilter, postfilter;
    int power;             /* static */
    int steps, step_nodes; /* adaptive */
    double gain;
} Search;

typedef struct {
    Pattern pattern; /* each row ends with its diagonal */
    int longest_row;
} FactorPattern;

FactorPattern fsai_search(Arena *arena, const Scaled *a, bool symmetric_pattern, Search search);

typedef struct {
    Offset repaired_pivots;
    Offset needs_double; /* not 0 if a value is outside the range of floats */
} FactorReport;

/* Writes the values of G, and after them those of H if there are two sides. Waits. */
FactorReport fsai_factor(Device *device, const Scaled *a, FactorPattern g, double *values);

C_END
