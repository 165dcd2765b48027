/* The storage of every sparse product and triangular solve: slices of rows, one warp's work each.
 *
 * A slice has up to 32 slots, and each of its rows takes `lanes` neighbouring ones. Entry k of a row
 * is in step k / lanes, and a step's entries lie side by side, padded to whole grains. Columns are
 * stored as distances from one base a step: not at all where they follow the slots, else in 16 bits;
 * failing that they are stored whole. Padding has the value 0. Its column follows the slots too, or is
 * one that the slice's longest row uses. */
#pragma once
#include "matrix.h"
#include "operator.h"

C_BEGIN

enum { LOG2_SLOTS = 5, SLOTS = 1 << LOG2_SLOTS, WINDOW_STEPS = 8 };

/* A product on the CPU is cut into parts, which threads share if there are enough of them. */
enum { SLICES_A_PART = 32, PARALLEL_PARTS = 4, SLOTS_A_PART = SLICES_A_PART * SLOTS };

typedef enum { PART_ALL, PART_OFF_DIAGONAL, PART_LOWER, PART_UPPER } Part; /* the triangles are strict */

typedef struct __attribute__((aligned(16))) {
    uint32_t first; /* grain; also the place of its first base */
    Index first_row, steps;
    uint8_t rows, log2_lanes;
    uint8_t note[2]; /* see below; where all columns are whole, the owner may keep its own */
} Slice;

enum { NOTE_IRREGULAR, NOTE_WHOLE }; /* its distances are not its slots; nor do they fit 16 bits */

typedef struct {
    Index max_steps; /* in a slice, where 32 lanes allow it */
    int log2_grain;  /* a product on the GPU needs LOG2_SLOTS */
    bool whole_columns;
} Packing;

KERNEL Packing cpu_packing(void) {
    const Packing packing = {INT32_MAX, 3, false};
    return packing;
}

typedef struct {
    Index rows; /* of blocks */
    int block;
    Part part;
    Packing packing;
    bool single; /* values are floats */
    Offset slices, entries;
    Index most_steps; /* of a slice, if that is over the packing's limit; else 0 */
    Slice *slice;
    Offset *group_slice; /* the first slice of each group of rows */
    Index *base, *column;
    uint32_t
        *spared; /* for each slice, the grains of Distances that those before it do not take; NULL for none */
    double *window_sums;          /* if a row is too long for one warp: see sliced_product.cu */
    Index *window_slice;          /* then the long slice that holds all of each window, or -1 */
    void *value, *value_store[2]; /* in use; allocated so far, as doubles and as floats */
} Sliced;

KERNEL int slice_slots(Slice s) { return s.rows << s.log2_lanes; }
KERNEL int slice_stride(Slice s, int log2_grain) {
    return (slice_slots(s) + (1 << log2_grain) - 1) & -(1 << log2_grain);
}
KERNEL Offset slice_first_entry(Slice s, int log2_grain) { return (Offset)s.first << log2_grain; }

/* Of element `within` of a block, in slot 0. */
KERNEL Offset slice_value_at(Slice s, int log2_grain, int area, Offset step, int within) {
    return slice_first_entry(s, log2_grain) * area + (step * area + within) * slice_stride(s, log2_grain);
}

typedef int16_t __attribute__((may_alias)) Distance;

/* Where a slice's whole columns or its distances begin. */
KERNEL void *slice_columns(const Sliced *m, Slice s, uint32_t spared, int log2_grain) {
    return (Distance *)m->column + ((Offset)(2 * s.first - spared) << log2_grain);
}

KERNEL uint32_t spared_before(const Sliced *m, Offset slice) { return m->spared ? m->spared[slice] : 0; }

KERNEL Offset window_count(const Sliced *m) { return m->entries / SLOTS / WINDOW_STEPS; }

/* Of one branch of a fork: both may use the matrix at once. */
KERNEL Offset window_sums_count(const Sliced *m) { return window_count(m) * MAX_WIDTH; }

KERNEL bool slice_is_long(Slice s, Packing packing) {
    return s.steps > 4 * WINDOW_STEPS && s.steps / 2 > packing.max_steps;
}

/* Runs of at most 32 rows that slices do not cross. With start NULL, every 32 rows make one. */
typedef struct {
    Index count;
    Index *start;
} Groups;

/* Lays out `part` of the pattern. A part other than PART_ALL needs pattern_find_diagonal. */
void sliced_create(Arena *arena, Sliced *m, Pattern p, int block, Part part, Groups groups, Packing packing);

/* The same with the settings that suit a product. */
void sliced_create_for_product(Arena *arena, Sliced *m, Pattern p, int block, Part part);

/* The same for a wide batch, whose columns help to fill the GPU. */
void sliced_create_for_columns(Arena *arena, Sliced *m, Pattern p, int block, Part part, int log2_width);

/* Copies in the values of a matrix with that pattern. */
void sliced_fill(Arena *arena, Sliced *m, const Matrix *a, bool single);

/* The same for `left` A `right`, where those are block diagonal or NULL. */
typedef struct {
    const double *left, *right;
} Multipliers;

void sliced_fill_scaled(Arena *arena, Sliced *m, const Matrix *a, Multipliers scales, bool single);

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

/* What one node's terms other than M x are made of. Reading is apart from adding, so that a GPU thread
 * need not wait in between. */
typedef struct {
    double add[MAX_BLOCK], g[MAX_BLOCK_AREA], also[MAX_BLOCK];
} Terms;

KERNEL void terms_read(int b, const Product *p, Offset node, int log2_width, int column, Terms *t) {
    for (int r = 0; r < b; r++) {
        const Offset i = element_of(b, node, r, log2_width, column);
        t->add[r] = p->add ? p->add[i] : 0, t->also[r] = p->also ? p->also[i] : 0;
    }
    for (int k = 0; k < b * b; k++) t->g[k] = p->add_blocks ? p->add_blocks[node * b * b + k] : 1;
}

/* Unknown r of y, given that of M x. */
KERNEL double terms_total(int b, const Product *p, const Terms *t, int r, double product) {
    double added = t->g[r * b + r] * t->add[r];
    for (int k = 0; k < b && p->add_blocks; k++)
        if (k != r) added += t->g[r * b + k] * t->add[k];
    return p->alpha * product + (p->beta * added + p->gamma * t->also[r]);
}

void sliced_product(const Sliced *m, const Batch *batch, const Product *p, const Dots *dots);

/* The same for the rows of slices [first, end). */
void sliced_product_range(const Sliced *m, const Batch *batch, const Product *p, const Dots *dots,
                          Offset first, Offset end);
void sliced_product_on_gpu(const Sliced *m, const Batch *batch, const Product *p, const Dots *dots,
                           Offset first, Offset end);

/* The same by one CPU thread, slice after slice, so that x may be y in a triangular solve. It adds the dots
 * to the sums of `part`. */
void sliced_product_in_order(const Sliced *m, const Batch *batch, const Product *p, const Dots *dots,
                             Offset first, Offset end, bool backward, int part);

C_END
