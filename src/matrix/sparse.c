#include "sparse.h"

MAP_KERNEL(copy_diagonal, Matrix a, double *diagonal) { diagonal[i] = a.value[diagonal_entry(a.pattern, i)]; }

#if HOST_CODE

struct Sparse {
    Operator base;
    Arena *arena;
    Sliced entries; /* of a scalar matrix, those off the diagonal */
    double *diagonal;
    bool unit_diagonal;
    Sparse *mirror;
    Transpose transpose;
};

static void multiply(const Operator *op, const Batch *batch, const double *x, double *y, const Dots *dots) {
    const Sparse *a = (const Sparse *)op;
    const Product product = {.x = x,
                             .y = y,
                             .alpha = 1,
                             .beta = 1,
                             .add = op->block == 1 ? x : NULL,
                             .add_blocks = a->unit_diagonal ? NULL : a->diagonal};
    sliced_product(&a->entries, batch, &product, dots);
}

const Sliced *sparse_entries(const Operator *op) {
    return op && op->apply == multiply ? &((const Sparse *)op)->entries : NULL;
}

Sparse *sparse_create(Arena *arena, Pattern pattern, int block, const Transpose *transpose) {
    Sparse *a = HOST_NEW(arena, Sparse, 1);
    a->base = (Operator){.apply = multiply, .rows = pattern.rows * block, .block = block};
    a->arena = arena;
    sliced_create_for_product(arena, &a->entries, pattern, block, block == 1 ? PART_OFF_DIAGONAL : PART_ALL);
    if (!transpose) return a;
    a->transpose = *transpose;
    if (!a->transpose.pattern.below) pattern_find_diagonal(arena, &a->transpose.pattern);
    a->mirror = sparse_create(arena, a->transpose.pattern, block, NULL);
    return a;
}

const Operator *sparse_fill(Sparse *sparse, const Matrix *a, bool unit_diagonal, bool symmetric) {
    Device *device = sparse->arena->device;
    sliced_fill(sparse->arena, &sparse->entries, a, false);
    sparse->unit_diagonal = unit_diagonal;
    if (a->block == 1 && !unit_diagonal) {
        if (!sparse->diagonal) sparse->diagonal = DEVICE_NEW(sparse->arena, double, a->pattern.rows);
        MAP(device, copy_diagonal, a->pattern.rows, *a, sparse->diagonal);
    }
    sparse->base.transposed = symmetric ? &sparse->base : NULL;
    if (sparse->mirror) {
        Holding *mark = scratch_mark(device);
        const Matrix t = matrix_transposed_by(&device->scratch, a, &sparse->transpose);
        sparse->base.transposed = sparse_fill(sparse->mirror, &t, unit_diagonal, false);
        sparse->mirror->base.transposed = &sparse->base;
        scratch_release(device, mark);
    }
    return &sparse->base;
}

#endif
