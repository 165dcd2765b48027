#include "penalty.h"

enum { LEAST_EXPONENT = DBL_MIN_EXP - DBL_MANT_DIG, EXPONENTS = DBL_MAX_EXP - LEAST_EXPONENT };

MAP_KERNEL(mark_exponent, const double *diagonal, Index *present) {
    publish_index(present + ilogb(diagonal[i]) - LEAST_EXPONENT, 1);
}

MAP_KERNEL(classify_row, Matrix a, const double *diagonal, double divide, double *weight, Index *leaks) {
    const Pattern p = a.pattern;
    weight[i] = fabs(diagonal[i]) < divide;
    for (Offset e = p.start[i]; e < p.start[i + 1]; e++)
        if (fabs(a.value[e]) >= divide && fmin(fabs(diagonal[i]), fabs(diagonal[p.column[e]])) < divide)
            publish_index(leaks, 1);
}

#if HOST_CODE

enum { NARROWEST_GAP = 13 }; /* powers of two */

/* The middle of the lowest wide gap that has suspect rows above it, or 0. */
static double middle_of_gap(const Index *present, double typical) {
    for (int e = 0, below = EXPONENTS; e < EXPONENTS; e++) {
        if (!present[e]) continue;
        if (e - below > NARROWEST_GAP && may_be_penalty(ldexp(2, e + LEAST_EXPONENT), typical))
            return ldexp(1, (e + below) / 2 + LEAST_EXPONENT);
        below = e;
    }
    return 0;
}

bool find_coupled_penalties(Device *device, const Matrix *a, const Survey *survey, double *weight) {
    const Index rows = a->pattern.rows;
    if (survey->positive_diagonals + survey->negative_diagonals < rows) return false;
    Holding *mark = scratch_mark(device);
    Index *flags = DEVICE_ZEROS(&device->scratch, Index, EXPONENTS + 1), present[EXPONENTS], leaks = 1;
    MAP(device, mark_exponent, rows, survey->diagonal, flags);
    device_fetch(device, present, flags, sizeof present);
    const double divide = middle_of_gap(present, survey->typical);
    if (divide > 0) {
        MAP(device, classify_row, rows, *a, survey->diagonal, divide, weight, flags + EXPONENTS);
        device_fetch(device, &leaks, flags + EXPONENTS, sizeof leaks);
    }
    scratch_release(device, mark);
    return !leaks;
}

#endif
