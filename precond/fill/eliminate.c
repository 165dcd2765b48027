#include "eliminate.h"

void require_work_within(Device *device, Dropping dropping, double work) {
    if (dropping.most_work > 0 && work > dropping.most_work)
        device_fail(device, KRYSP_OUT_OF_MEMORY,
                    "sparse-lu needs %.3g multiplications or more, and max-work is %.3g", work,
                    dropping.most_work);
}

/* Hoare's selection: the value that would be at `rank` in falling order. */
static double select_falling(double *size, Index count, Index rank) {
    for (Index low = 0, high = count - 1; low < high;) {
        const double middle = size[low + (high - low) / 2];
        Index i = low, j = high;
        while (i <= j) {
            while (size[i] > middle) i++;
            while (size[j] < middle) j--;
            if (i > j) break;
            const double moved = size[i];
            size[i++] = size[j], size[j--] = moved;
        }
        if (j < rank) low = i;
        if (rank < i) high = j;
    }
    return size[rank];
}

Index drop_terms(Term *terms, Index count, Index original, double tolerance, Allowance *allowance,
                 double *work) {
    Index kept = 0;
    for (Index k = 0; k < count; k++)
        if (terms[k].size > tolerance) work[kept] = terms[k].size, terms[kept++] = terms[k];
    const double most = fmax(0, original + floor(allowance->spare / allowance->rows--));
    if (kept > most) {
        const double first_dropped = select_falling(work, kept, (Index)most);
        Index ties = (Index)most;
        count = kept, kept = 0;
        for (Index k = 0; k < count; k++) ties -= terms[k].size > first_dropped;
        for (Index k = 0; k < count; k++)
            if (terms[k].size > first_dropped || (terms[k].size == first_dropped && ties-- > 0))
                terms[kept++] = terms[k];
    }
    allowance->spare -= kept - original;
    return kept;
}

CPU_VECTORISED static void add_up(const Combination *c, Index length, double *restrict sum) {
    memset(sum, 0, length * sizeof *sum);
    int k = 0;
    for (; k + 4 <= c->count; k += 4) {
        const double *const *t = c->tail + k, *f = c->factor + k;
        for (Index j = 0; j < length; j++)
            sum[j] += (f[0] * t[0][j] + f[1] * t[1][j]) + (f[2] * t[2][j] + f[3] * t[3][j]);
    }
    for (; k < c->count; k++)
        for (Index j = 0; j < length; j++) sum[j] += c->factor[k] * c->tail[k][j];
}

const double *combination_sum(Combination *c, Index length, double *work, double *factor) {
    const bool alone = c->count == 1;
    if (!alone) add_up(c, length, work);
    *factor = alone ? c->factor[0] : 1, c->count = 0;
    return alone ? c->tail[0] : work;
}
