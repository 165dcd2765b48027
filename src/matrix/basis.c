/* The basis on the CPU: a strip of w stays in cache while the vectors stream past it. */
#include "basis.h"
#include "quad.h"

enum { STRIP = 1024, LANES = 8, PARTS = 64, PAIRS_A_PASS = 32 };

Basis basis_create(Arena *arena, Index rows, int log2_width, int capacity) {
    const Offset stride =
        (divide_up((Offset)rows << log2_width, 64) | 1) * 64; /* odd, to spread over cache sets */
    return (Basis){rows, capacity, stride, DEVICE_NEW(arena, double, stride *capacity)};
}

KERNEL double stored(const Basis *basis, bool single, int l, Offset i) {
    return single ? ((const float *)basis->vectors)[l * basis->stride + i]
                  : ((const double *)basis->vectors)[l * basis->stride + i];
}

/* The same place of the strip that is read next. Strips are too short for the processor to foresee. */
KERNEL void prefetch_next(const Basis *basis, bool single, int l, int last, Offset i) {
    const Offset next = l < last ? (l + 1) * basis->stride : STRIP;
    prefetch(basis->vectors, (next + i) * value_bytes(single), 1);
}

/* Elements [first, end) of all columns. Lane i % 8 belongs to one column, and the lanes vectorise. */
KERNEL void project_strip(const Basis *basis, bool single, int l, int last, const double *w, Offset first,
                          Offset end, double (*sum)[LANES]) {
    Quad along[2] = {{0}}, overlap[2] = {{0}};
    const Offset own = l * basis->stride, newest = last * basis->stride;
    Offset i = first;
    for (; i + LANES <= end; i += LANES) {
        prefetch_next(basis, single, l, last, i);
        for (Offset q = 0; q < 2; q++) {
            const Quad u = QUAD_AT(single, basis->vectors, own + i + 4 * q);
            along[q] += u * QUAD(w + i + 4 * q);
            overlap[q] += u * QUAD_AT(single, basis->vectors, newest + i + 4 * q);
        }
    }
    for (int k = 0; k < LANES; k++) {
        const bool left = i + k < end;
        const double u = left ? stored(basis, single, l, i + k) : 0;
        sum[0][k] += along[k / 4][k % 4] + (left ? u * w[i + k] : 0);
        sum[1][k] += overlap[k / 4][k % 4] + (left ? u * stored(basis, single, last, i + k) : 0);
    }
}

CPU_VECTORISED static void project_part(const Basis *basis, const Projection *p, int from, int to,
                                        const double *w, Offset first, Offset end, double (*sums)[2][LANES]) {
    for (Offset strip = first; strip < end; strip += STRIP)
        for (int l = from; l < to; l++)
            if (p->single)
                project_strip(basis, true, l, p->size - 1, w, strip, MIN(strip + STRIP, end), sums[l - from]);
            else
                project_strip(basis, false, l, p->size - 1, w, strip, MIN(strip + STRIP, end),
                              sums[l - from]);
}

static int parts_of(Offset count) { return MIN(PARTS, cpu_parts(2 * count)); }
static Offset part_start(Offset count, int part) {
    return MIN(count, divide_up(count, LANES) * part / parts_of(count) * LANES);
}

/* Live columns all have the same size. */
void basis_project(const Basis *basis, const Batch *batch, Projection *p, const double *w) {
    if (RAN_ON_GPU(batch->device, basis_project_on_gpu(basis, batch, p, w))) return;
    const int width = 1 << batch->log2_width;
    const Offset count = (Offset)basis->rows * width;
    const Projection *live = NULL;
    for (int column = 0; column < width; column++)
        if (!batch_halted(*batch, column)) live = projection_of(*batch, column, p);
    for (int from = 0; live && from < live->size; from += PAIRS_A_PASS) {
        const int to = MIN(from + PAIRS_A_PASS, live->size);
#pragma omp parallel for ordered schedule(static, 1) if (parts_of(count) > 1)
        for (int part = 0; part < parts_of(count); part++) {
            double sums[PAIRS_A_PASS][2][LANES] = {{{0}}};
            project_part(basis, live, from, to, w, part_start(count, part), part_start(count, part + 1),
                         sums);
#pragma omp ordered
            for (int k = 0; k < LANES; k++) {
                const Projection *own = projection_of(*batch, k % width, p);
                for (int l = from; l < to && !batch_halted(*batch, k % width); l++) {
                    if (part == 0 && k < width) own->along[l] = own->overlap[l] = 0;
                    own->along[l] += sums[l - from][0][k], own->overlap[l] += sums[l - from][1][k];
                }
            }
        }
    }
}

/* `length` elements from `first`, `step` apart. Returns the sum of their squares. */
KERNEL double combine_strip(const Basis *basis, bool single, const Projection *p, const double *w,
                            double *out, bool append, Offset first, Offset length, Offset step) {
    double sum[STRIP + 4];
    for (Offset k = 0; k < length; k++) sum[k] = w ? p->scale * w[first + k * step] : 0;
    for (int l = 0; l < p->size; l++) {
        const double coefficient = p->coefficient[l];
        Offset k = 0;
        for (; step == 1 && k + LANES <= length; k += LANES) {
            prefetch_next(basis, single, l, p->size - 1, first + k);
            for (Offset at = k; at < k + LANES; at += 4)
                QUAD(sum + at) +=
                    coefficient * QUAD_AT(single, basis->vectors, l * basis->stride + first + at);
        }
        for (; k < length; k++) sum[k] += coefficient * stored(basis, single, l, first + k * step);
    }
    for (Offset k = 0; k < length; k++)
        out[first + k * step] = sum[k] =
            basis_append(*basis, single, p->size, first + k * step, sum[k], append);
    Quad square = {0};
    QUAD(sum + length) = square;
    for (Offset k = 0; k < length; k += 4) square += QUAD(sum + k) * QUAD(sum + k);
    return quad_total(&square);
}

KERNEL double combine_strips(const Basis *basis, const Projection *p, const double *w, double *out,
                             bool append, Offset first, Offset end, Offset step) {
    double square = 0;
    for (; first < end; first += STRIP * step) {
        const Offset length = MIN(STRIP, divide_up(end - first, step));
        square += p->single ? combine_strip(basis, true, p, w, out, append, first, length, step)
                            : combine_strip(basis, false, p, w, out, append, first, length, step);
    }
    return square;
}

CPU_VECTORISED static double combine_part(const Basis *basis, const Projection *p, const double *w,
                                          double *out, bool append, Offset first, Offset end, Offset step) {
    return step == 1 ? combine_strips(basis, p, w, out, append, first, end, 1)
                     : combine_strips(basis, p, w, out, append, first, end, step);
}

void basis_combine(const Basis *basis, const Batch *batch, Projection *p, const double *w, double *out,
                   bool append) {
    if (RAN_ON_GPU(batch->device, basis_combine_on_gpu(basis, batch, p, w, out, append))) return;
    const int width = 1 << batch->log2_width;
    const Offset count = (Offset)basis->rows * width;
#pragma omp parallel for schedule(static, 1) if (parts_of(count) > 1)
    for (int part = 0; part < parts_of(count); part++) {
        cpu_part_clear(batch, part);
        for (int column = 0; column < width; column++)
            if (!batch_halted(*batch, column))
                *cpu_part_sums(batch, part, column) =
                    combine_part(basis, projection_of(*batch, column, p), w, out, append,
                                 part_start(count, part) + column, part_start(count, part + 1), width);
    }
    dots_from_parts(batch, parts_of(count), &(Dots){.product = &p->square});
}
