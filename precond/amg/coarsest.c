#include "coarsest.h"

MAP_KERNEL(spread_out, Matrix a, Matrix full) {
    const int n = full.pattern.rows, b = a.block, row = (int)i / n, column = (int)i % n;
    const Offset entry = entry_at(a.pattern, row / b, column / b);
    full.value[i] = entry < 0 ? 0 : a.value[(entry * b + row % b) * b + column % b];
    full.pattern.column[i] = column;
    if (column == 0) full.pattern.start[row + 1] = i + n;
}

MAP_KERNEL(eliminate_element, const double *from, int n, int k, bool positive, double *to) {
    to[i] = eliminated(from, n, k, positive, (int)i);
}

#if HOST_CODE

/* Past this, a step of one block takes longer than a launch. */
enum { LARGEST_FOR_ONE_BLOCK = 80 };

static void apply_inverse(const Operator *op, const Batch *batch, const double *b, double *x,
                          const Dots *dots) {
    sliced_product(&((const Coarsest *)op)->inverse, batch, &(Product){.x = b, .y = x, .alpha = 1}, dots);
}

void coarsest_invert(Arena *arena, Coarsest *c, const Matrix *a, bool positive) {
    Device *device = arena->device;
    Arena *scratch = &device->scratch;
    Holding *mark = scratch_mark(device);
    const int n = a->pattern.rows * a->block;
    const Offset area = (Offset)n * n;
    double *copies[] = {DEVICE_NEW(scratch, double, area), DEVICE_NEW(scratch, double, area)};
    Matrix full = {{.rows = n, .columns = n, .entries = area}, 1, copies[0]};
    full.pattern.start = DEVICE_ZEROS(scratch, Offset, n + 1),
    full.pattern.column = DEVICE_NEW(scratch, Index, area);
    MAP(device, spread_out, area, *a, full);
    if (n > LARGEST_FOR_ONE_BLOCK ||
        !RAN_ON_GPU(device, eliminate_on_gpu(device, n, positive, copies[0], copies[1])))
        for (int k = 0; k < n; k++)
            MAP(device, eliminate_element, area, copies[k % 2], n, k, positive, copies[1 - k % 2]);
    full.value = copies[n % 2];
    if (!c->base.apply) sliced_create_for_product(arena, &c->inverse, full.pattern, 1, PART_ALL);
    c->base = (Operator){.apply = apply_inverse, .rows = n, .block = a->block};
    sliced_fill(arena, &c->inverse, &full, false);
    scratch_release(device, mark);
}

#endif
