/* The sliced product on the CPU. A step's slots make one vectorised loop. */
#include "block.h"
#include "sliced.h"

enum { SLICES_A_PART = 32, PARALLEL_PARTS = 4 };

KERNEL double value_at(bool single, const void *values, Offset at) {
    return single ? ((const float *)values)[at] : ((const double *)values)[at];
}

/* sum[r][slot] = the slot's share of row r of M x. */
KERNEL void multiply_slots(int b, bool single, int log2_width, const Sliced *m, Slice s, const double *x,
                           double (*restrict sum)[SLOTS]) {
    const int slots = slice_slots(s), log2_grain = m->packing.log2_grain;
    const Offset stride = slice_stride(s, log2_grain);
    const Index *columns = m->column + slice_first_entry(s, log2_grain);
    for (int r = 0; r < b; r++) memset(sum[r], 0, sizeof sum[r]);
    for (Offset step = 0; step < s.steps; step++) {
        const Offset base = m->base[s.first + step], first = slice_value_at(s, log2_grain, b * b, step, 0);
// NOLINTBEGIN(bugprone-macro-parentheses): it is a statement
#define MULTIPLY_STEP(column)                                                                                \
    for (int slot = 0; slot < slots; slot++)                                                                 \
        for (int r = 0; r < b; r++)                                                                          \
            for (int k = 0; k < b; k++)                                                                      \
    sum[r][slot] += value_at(single, m->value, first + (r * b + k) * stride + slot) *                        \
                    x[element_of(b, column, k, log2_width, 0)]
        // NOLINTEND(bugprone-macro-parentheses)
        if (s.note[NOTE_WHOLE])
            MULTIPLY_STEP(columns[step * stride + slot]);
        else if (s.note[NOTE_IRREGULAR])
            MULTIPLY_STEP(base + ((const Distance *)columns)[step * stride + slot]);
        else
            MULTIPLY_STEP(base + slot);
#undef MULTIPLY_STEP
    }
}

KERNEL void multiply_slice(int b, int log2_width, const Sliced *m, Slice s, const Product *p, int column,
                           const double *with, double *dots) {
    double sum[MAX_BLOCK][SLOTS], product = 0, square = 0;
    if (m->single)
        multiply_slots(b, true, log2_width, m, s, p->x + column, sum);
    else
        multiply_slots(b, false, log2_width, m, s, p->x + column, sum);
    for (int slots = slice_slots(s); slots > s.rows; slots /= 2)
        for (int r = 0; r < b; r++)
            for (Offset slot = 0; slot < slots / 2; slot++)
                sum[r][slot] = sum[r][2 * slot] + sum[r][2 * slot + 1];
    for (Offset row = 0; row < s.rows; row++) {
        Terms terms;
        terms_read(b, p, s.first_row + row, log2_width, column, &terms);
        for (int r = 0; r < b; r++) {
            const Offset i = element_of(b, s.first_row + row, r, log2_width, column);
            const double y = terms_total(b, p, &terms, r, sum[r][row]);
            p->y[i] = y;
            if (with) product += with[i] * y, square += y * y;
        }
    }
    dots[0] += product, dots[1] += square;
}

/* `count` slices from `first`, in steps of `direction`, with the dots going to the sums of `part`. */
CPU_VECTORISED static void multiply_slices(const Sliced *m, const Batch *batch, Product p, const double *with,
                                           Offset first, Offset count, int direction, int part) {
    double dots[MAX_WIDTH][MAX_SUMS] = {{0}};
    const int log2_width = batch->log2_width;
    for (Offset k = 0; k < count; k++)
        for (int column = 0; column < 1 << log2_width; column++) {
            const Slice s = m->slice[first + k * direction];
            if (batch_halted(*batch, column)) continue;
            if (log2_width == 0)
                WITH_BLOCK(m->block, multiply_slice, 0, m, s, &p, 0, with, dots[0]);
            else
                WITH_BLOCK(m->block, multiply_slice, log2_width, m, s, &p, column, with, dots[column]);
        }
    memcpy(cpu_part_sums(batch, part, 0), dots, sizeof dots[0] << log2_width);
}

void sliced_product_range(const Sliced *m, const Batch *batch, const Product *p, const Dots *dots,
                          Offset first, Offset end) {
    if (RAN_ON_GPU(batch->device, sliced_product_on_gpu(m, batch, p, dots, first, end))) return;
    const Offset count = end - first;
    const int parts = (int)MIN(MAX_PARTS, MAX(1, count / SLICES_A_PART));
#pragma omp parallel for schedule(static) if (parts >= PARALLEL_PARTS)
    for (int part = 0; part < parts; part++) {
        const Offset from = count * part / parts, to = count * (part + 1) / parts;
        multiply_slices(m, batch, *p, dots ? dots->with : NULL, first + from, to - from, 1, part);
    }
    dots_from_parts(batch, parts, dots);
}

void sliced_product(const Sliced *m, const Batch *batch, const Product *p, const Dots *dots) {
    sliced_product_range(m, batch, p, dots, 0, m->slices);
}

void sliced_product_in_order(const Sliced *m, const Batch *batch, const Product *p, const Dots *dots,
                             bool backward) {
    multiply_slices(m, batch, *p, dots ? dots->with : NULL, backward ? m->slices - 1 : 0, m->slices,
                    backward ? -1 : 1, 0);
    dots_from_parts(batch, 1, dots);
}
