#include "balance.h"

typedef struct {
    Halt halt;
    double balanced;
} Count;

/* A sample takes one row from each of `samples` equal ranges, at a place that follows no grid. */
SUM_KERNEL(count_balanced, Count, 1, s->balanced = sum[0], Matrix a, Offset samples, double tolerance) {
    const Pattern p = a.pattern;
    const Offset first = i * p.rows / samples,
                 taken = first + i * 40507 % ((i + 1) * p.rows / samples - first);
    double total = 0, size = 0;
    for (Offset e = p.start[taken]; e < p.start[taken + 1]; e++)
        total += a.value[e], size += fabs(a.value[e]);
    sum[0] += fabs(total) <= tolerance * size;
}

#if HOST_CODE

enum { SAMPLES = 1024 };

/* With a larger row sum, Jacobi's preconditioner leaves a condition number under about 200. */
#define NEARLY_BALANCED 5e-3

static double balanced_share(Device *device, const Matrix *a, Index samples, double tolerance) {
    Holding *mark = scratch_mark(device);
    Count *running = DEVICE_ZEROS(&device->scratch, Count, 1), count;
    const Batch batch = {device, 0, (char *)running, sizeof count};
    SUM(&batch, count_balanced, samples, *a, samples, tolerance);
    device_fetch(device, &count, running, sizeof count);
    scratch_release(device, mark);
    return count.balanced / samples;
}

bool is_elliptic(Device *device, const Matrix *a) {
    return balanced_share(device, a, MIN(SAMPLES, a->pattern.rows), NEARLY_BALANCED) > 0.5;
}

bool annihilates_constants(Device *device, const Matrix *a) {
    return balanced_share(device, a, a->pattern.rows, 4 * DBL_EPSILON) == 1;
}

#endif
