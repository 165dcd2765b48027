#include "spectrum.h"
#include "block.h"

enum { MAX_LANCZOS_STEPS = 32 };

/* A dense row would hold up one thread, so pieces of the entries that lie within a row are summed first. */
enum { HINTS_A_PIECE = 16, PIECE = HINTS_A_PIECE * ENTRIES_A_HINT };

MAP_KERNEL(sum_piece, Matrix a, const double *weight, double *piece_sums) {
    const Offset piece = i / a.block, first = piece * PIECE;
    if (a.pattern.start[a.pattern.hint[piece * HINTS_A_PIECE] + 1] >= first + PIECE)
        piece_sums[i] =
            WITH_BLOCK(a.block, absolute_sum, a, first, first + PIECE, (int)(i % a.block), weight);
}

KERNEL double absolute_row_sum(int b, Matrix a, Index unknown, const double *weight,
                               const double *piece_sums) {
    const int r = unknown % b;
    const Offset first = a.pattern.start[unknown / b], end = a.pattern.start[unknown / b + 1];
    const Offset first_piece = divide_up(first, PIECE), end_piece = end / PIECE;
    if (first_piece >= end_piece) return absolute_sum(b, a, first, end, r, weight);
    double sum = absolute_sum(b, a, first, first_piece * PIECE, r, weight);
    for (Offset piece = first_piece; piece < end_piece; piece++) sum += piece_sums[piece * b + r];
    return sum + absolute_sum(b, a, end_piece * PIECE, end, r, weight);
}

/* Non-negative doubles sort like their bits. */
MAP_KERNEL(bound_row, Matrix a, const double *weight, const double *piece_sums, double *sums, Offset *bound) {
    const double own = weight ? weight[i] : 1;
    sums[i] = own > 0 ? WITH_BLOCK(a.block, absolute_row_sum, a, (Index)i, weight, piece_sums) / own : 1;
    atomic_max(bound, (Offset)bits_of(sums[i]));
}

/* The vectors q_k are not normalised. */
typedef struct {
    Halt halt;
    double square[MAX_LANCZOS_STEPS + 1]; /* (q_k, q_k) */
    double product[MAX_LANCZOS_STEPS];    /* (q_k, A q_k) */
} Lanczos;

SUM_KERNEL(draw_start, Halt, 1, l->square[0] = sum[0], double *q, Lanczos *l UNUSED) {
    q[i] = scrambled((uint32_t)i + 1) * 0x1p-31 - 1;
    sum[0] += q[i] * q[i];
}

/* q_(k+1) takes the place of q_(k-1). */
SUM_KERNEL(orthogonalise, Halt, 1, l->square[k + 1] = sum[0], int k, const double *aq, const double *q,
           double *older, Lanczos *l) {
    const double next =
        aq[i] - l->product[k] / l->square[k] * q[i] - (k ? l->square[k] / l->square[k - 1] * older[i] : 0);
    older[i] = next, sum[0] += next * next;
}

#if HOST_CODE

double spectral_bound(Device *device, const Matrix *a, const double *weight, double *sums) {
    Holding *mark = scratch_mark(device);
    Offset *bits = DEVICE_ZEROS(&device->scratch, Offset, 1);
    const Offset pieces = a->pattern.entries / PIECE * a->block;
    double *piece_sums = DEVICE_NEW(&device->scratch, double, pieces), bound = 0;
    MAP(device, sum_piece, pieces, *a, weight, piece_sums);
    MAP(device, bound_row, (Offset)a->pattern.rows * a->block, *a, weight, piece_sums, sums, bits);
    device_fetch(device, &bound, bits, sizeof bound);
    scratch_release(device, mark);
    return bound;
}

/* Whether x exceeds every eigenvalue of sign T: then x - sign T has positive pivots. */
static bool exceeds_spectrum(const Lanczos *l, int size, double sign, double x) {
    double pivot = 1;
    for (int k = 0; k < size && pivot > 0; k++)
        pivot = x - sign * l->product[k] / l->square[k] - (k ? l->square[k] / l->square[k - 1] / pivot : 0);
    return pivot > 0;
}

/* Of sign T, for Lanczos's tridiagonal matrix T. */
static double largest_ritz_value(const Lanczos *l, int steps, double sign) {
    int size = 0;
    double high = 0;
    for (; size < steps && isnormal(l->square[size]) && isfinite(l->product[size]); size++)
        high += fabs(l->product[size] / l->square[size]) +
                (size ? sqrt(l->square[size] / l->square[size - 1]) : 0);
    double low = -high;
    for (int halving = 0; halving < 40; halving++) {
        const double middle = (low + high) / 2;
        *(exceeds_spectrum(l, size, sign, middle) ? &high : &low) = middle;
    }
    return high;
}

Interval extreme_eigenvalues(Device *device, const Operator *a, int steps) {
    Holding *mark = scratch_mark(device);
    const Batch batch = batch_in_scratch(device, sizeof(Lanczos));
    Lanczos *l = batch_scalars(batch, 0), result;
    double *q[2] = {vector_new(&device->scratch, a->rows, 0), vector_new(&device->scratch, a->rows, 0)};
    double *aq = vector_new(&device->scratch, a->rows, 0);
    steps = MIN(MIN(steps, MAX_LANCZOS_STEPS), a->rows);
    SUM(&batch, draw_start, a->rows, q[0], l);
    for (int k = 0; k < steps; k++) {
        apply(a, &batch, q[k % 2], aq, &(Dots){.with = q[k % 2], .product = l->product + k});
        if (k + 1 < steps) SUM(&batch, orthogonalise, a->rows, k, aq, q[k % 2], q[1 - k % 2], l);
    }
    device_fetch(device, &result, l, sizeof result);
    scratch_release(device, mark);
    return (Interval){-largest_ritz_value(&result, steps, -1), largest_ritz_value(&result, steps, 1)};
}

double spectral_radius(Device *device, const Operator *m, const Operator *a, int steps) {
    Holding *mark = scratch_mark(device);
    const Batch batch = batch_in_scratch(device, sizeof(Lanczos));
    Lanczos *l = batch_scalars(batch, 0), result;
    double *q = vector_new(&device->scratch, a->rows, 0), *aq = vector_new(&device->scratch, a->rows, 0);
    steps = MIN(steps, MAX_LANCZOS_STEPS);
    SUM(&batch, draw_start, a->rows, q, l);
    for (int k = 0; k < steps; k++) {
        apply(a, &batch, q, aq, NULL);
        apply(m, &batch, aq, q, &(Dots){.with = aq, .product = l->product + k, .square = l->square + k + 1});
    }
    device_fetch(device, &result, l, sizeof result);
    scratch_release(device, mark);
    return sqrt(result.square[steps] / result.square[steps - 1]);
}

#endif
