#include "balance.h"

typedef struct {
    Halt halt;
    double balanced, anchored, reach; /* means over the sample */
} Means;

KERNEL void take_means(Means *m, const double *sum, double samples) {
    m->balanced = sum[0] / samples, m->anchored = sum[1] / samples, m->reach = sum[2] / samples;
}

/* A sample takes one row from each of `samples` equal ranges, at a place that follows no grid. */
SUM_KERNEL(sum_rows, Means, 3, take_means(s, sum, (double)samples), Matrix a, Offset samples, double sign,
           double tolerance) {
    const Pattern p = a.pattern;
    const Offset first = i * p.rows / samples,
                 taken = first + i * 40507 % ((i + 1) * p.rows / samples - first);
    const Offset begin = p.start[taken], end = p.start[taken + 1];
    double total = 0, size = 0;
    for (Offset e = begin; e < end; e++) total += a.value[e], size += fabs(a.value[e]);
    sum[0] += fabs(total) <= tolerance * size, sum[1] += sign * total > tolerance * size;
    if (begin < end) sum[2] += (double)MAX(taken - p.column[begin], p.column[end - 1] - taken);
}

#if HOST_CODE

enum { SAMPLES = 128 };

/* With larger row sums, Jacobi's preconditioner leaves an M-matrix a condition number under 200. */
#define NEARLY_BALANCED 5e-3

static Means sample(Device *device, const Matrix *a, Index samples, double sign, double tolerance) {
    Holding *mark = scratch_mark(device);
    Means *running = DEVICE_ZEROS(&device->scratch, Means, 1), means;
    const Batch batch = {device, 0, (char *)running, sizeof means};
    SUM(&batch, sum_rows, samples, *a, samples, sign, tolerance);
    device_fetch(device, &means, running, sizeof means);
    scratch_release(device, mark);
    return means;
}

Balance balance_of(Device *device, const Matrix *a, double sign) {
    const Means means = sample(device, a, MIN(SAMPLES, a->pattern.rows), sign, NEARLY_BALANCED);
    return (Balance){means.balanced > 0.5, means.anchored > 0.95, a->pattern.rows / fmax(means.reach, 1)};
}

bool annihilates_constants(Device *device, const Matrix *a) {
    return sample(device, a, a->pattern.rows, 1, 4 * DBL_EPSILON).balanced == 1;
}

#endif
