/* Ruiz, "A scaling algorithm to equilibrate both rows and columns norms in matrices" (2001).
 * Each pass halves the logarithm of every row's and column's largest entry. */
#include "prepare.h"

enum { MOST_PASSES = 12 }; /* enough for the whole range of doubles */

void rescale(Rows *a, Scales total, Scales further) {
    for (Index i = 0; i < a->rows; i++) {
        FOR_ENTRIES(e, a, i) a->value[e] = a->value[e] * further.row[i] * further.column[a->column[e]];
        total.row[i] *= further.row[i], total.column[i] *= further.column[i];
    }
}

/* Turns largest entries into their scale factors. True if all were near 1 already. */
static bool invert_roots(double *largest, Index count) {
    bool settled = true;
    for (Index i = 0; i < count; i++) {
        largest[i] = largest[i] > 0 ? 1 / sqrt(largest[i]) : 1;
        settled &= largest[i] > 0.7 && largest[i] < 1.4;
    }
    return settled;
}

Scales equilibrate(Arena *arena, Rows *a) {
    const Index n = a->rows;
    const Scales total = {HOST_NEW(arena, double, n), HOST_NEW(arena, double, n)};
    const Scales pass = {HOST_NEW(arena, double, n), HOST_NEW(arena, double, n)};
    for (Index i = 0; i < n; i++) total.row[i] = total.column[i] = 1;
    bool settled = false;
    for (int passes = 0; passes < MOST_PASSES && !settled; passes++) {
        memset(pass.row, 0, n * sizeof(double)), memset(pass.column, 0, n * sizeof(double));
        for (Index i = 0; i < n; i++)
            FOR_ENTRIES(e, a, i) {
                const double size = fabs(a->value[e]);
                pass.row[i] = MAX(pass.row[i], size);
                pass.column[a->column[e]] = MAX(pass.column[a->column[e]], size);
            }
        settled = invert_roots(pass.row, n);
        settled &= invert_roots(pass.column, n);
        rescale(a, total, pass);
    }
    return total;
}
