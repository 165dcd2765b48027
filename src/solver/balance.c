#include "balance.h"

/* With larger row sums, Jacobi's preconditioner leaves an M-matrix a condition number under 200. */
#define NEARLY_BALANCED 5e-3

typedef struct {
    Halt halt;
    double balanced, anchored, reach; /* means over the sample */
} Means;

KERNEL void take_means(Means *m, const double *sum, double samples) {
    m->balanced = sum[0] / samples, m->anchored = sum[1] / samples, m->reach = sum[2] / samples;
}

SUM_KERNEL(sum_rows, Means, 3, take_means(s, sum, (double)samples), Matrix a, Offset samples, double sign) {
    const Pattern p = a.pattern;
    const Index taken = sampled_row(p, i, samples);
    if (taken < 0) return;
    const RowTeams alone = {0, 0, 1};
    const Share whole = share_of(p, alone, taken);
    const RowSum own = row_sum(a, whole);
    sum[0] += fabs(own.total) <= NEARLY_BALANCED * own.size,
        sum[1] += sign * own.total > NEARLY_BALANCED * own.size;
    if (whole.first < whole.end)
        sum[2] += (double)MAX(taken - p.column[whole.first], p.column[whole.end - 1] - taken);
}

#if HOST_CODE

Balance balance_of(Device *device, const Matrix *a, double sign) {
    const Index samples = MIN(SAMPLED_ROWS, a->pattern.rows);
    const Means means = SUMMED(device, sum_rows, samples, *a, samples, sign);
    return (Balance){means.balanced > 0.5, means.anchored > 0.95, a->pattern.rows / fmax(means.reach, 1)};
}

#endif
