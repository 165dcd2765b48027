/* The storage of every sparse product and triangular solve: slices of rows, one warp's work each.
 *
 * A slice has up to 32 slots, and each of its rows takes `lanes` neighbouring ones. Entry k of a row
 * is in step k / lanes, and a step's entries lie side by side. Columns are stored as distances from
 * one base a step: not at all where they follow the rows, else in 16 bits, else in 32. Padding has
 * the value 0 and the base column, which some row of the slice really uses. */
#pragma once
#include "matrix.h"
#include "operator.h"

C_BEGIN

enum { SLOTS = 32 };

typedef enum { PART_ALL, PART_OFF_DIAGONAL, PART_LOWER, PART_UPPER } Part; /* the triangles are strict */

typedef struct __attribute__((aligned(16))) {
    Offset first_entry, first_step;
    Index first_row, steps;
    uint8_t rows, log2_lanes;
    uint8_t pilot;           /* its longest row, whose columns are the bases */
    uint8_t irregular, wide; /* it needs the low, and the high, halves of the distances */
} Slice;

typedef struct {
    Index rows; /* of blocks */
    int block;
    Part part;
    bool single; /* values are floats */
    Offset slices, entries;
    Slice *slice;
    Offset *group_slice; /* the first slice of each group of rows */
    Index *base;
    int16_t *low, *high;
    void *value, *value_store[2]; /* in use; allocated so far, as doubles and as floats */
} Sliced;

KERNEL int slice_slots(Slice s) { return s.rows << s.log2_lanes; }

/* Of element `within` of a block. */
KERNEL Offset slice_value_at(Slice s, int area, Offset step, int within, int slot) {
    return s.first_entry * area + (step * area + within) * slice_slots(s) + slot;
}

KERNEL Index slice_column(Index base, int low, int high) {
    return (Index)((uint32_t)base + low + ((uint32_t)high << 16));
}

/* Runs of at most 32 rows that slices do not cross. With start NULL, every 32 rows make one. */
typedef struct {
    Index count;
    Index *start;
} Groups;

/* Lays out `part` of the pattern, with at most `max_steps` in a slice where 32 lanes allow it.
 * A part other than PART_ALL needs pattern_find_diagonal. */
void sliced_create(Arena *arena, Sliced *m, Pattern p, int block, Part part, Groups groups, Index max_steps);

/* The same with the settings that suit a product. */
void sliced_create_for_product(Arena *arena, Sliced *m, Pattern p, int block, Part part);

/* Copies in the values of a matrix with that pattern. */
void sliced_fill(Arena *arena, Sliced *m, const Matrix *a, bool single);

/* y = alpha M x + beta G add + gamma also, where G is block diagonal. NULL drops G or a term.
 * y may be add or also. */
typedef struct {
    const double *x;
    double *y;
    double alpha, beta, gamma;
    const double *add, *add_blocks, *also;
} Product;

/* Where unknown r of a node is, in a column of a vector. */
KERNEL Offset element_of(int b, Offset node, int r, int log2_width, int column) {
    return ((node * b + r) << log2_width) + column;
}

/* The terms other than M x, for one node. */
KERNEL void product_terms(int b, const Product *p, Offset node, int log2_width, int column, double *term) {
    double add[MAX_BLOCK];
    for (int r = 0; r < b; r++) add[r] = p->add ? p->add[element_of(b, node, r, log2_width, column)] : 0;
    for (int r = 0; r < b; r++) {
        term[r] = p->add_blocks ? 0 : add[r];
        for (int k = 0; k < b && p->add_blocks; k++)
            term[r] += p->add_blocks[(node * b + r) * b + k] * add[k];
        term[r] *= p->beta;
        if (p->also) term[r] += p->gamma * p->also[element_of(b, node, r, log2_width, column)];
    }
}

void sliced_product(const Sliced *m, const Batch *batch, const Product *p, const Dots *dots);

/* The same for the rows of slices [first, end). */
void sliced_product_range(const Sliced *m, const Batch *batch, const Product *p, const Dots *dots,
                          Offset first, Offset end);
void sliced_product_on_gpu(const Sliced *m, const Batch *batch, const Product *p, const Dots *dots,
                           Offset first, Offset end);

/* The same by one CPU thread, slice after slice, so that x may be y in a triangular solve. */
void sliced_product_in_order(const Sliced *m, const Batch *batch, const Product *p, const Dots *dots,
                             bool backward);

C_END
