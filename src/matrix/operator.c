#include "operator.h"

SUM_KERNEL(dot_element, Halt, 2, dots_store(dots, batch, column, sum), const double *y, Dots dots, Batch batch UNUSED) {
    sum[0] += dots.with[i] * y[i], sum[1] += y[i] * y[i];
}

VECTOR_KERNEL(copy_element, Halt, const double *from, double *to) { to[i] = from[i]; }

#if HOST_CODE

void dots_from_parts(const Batch *batch, int parts, const Dots *dots) {
    for (int column = 0; dots && column < 1 << batch->log2_width; column++) {
        double sum[MAX_SUMS];
        cpu_total(batch, parts, column, sum);
        if (!batch_halted(*batch, column)) dots_store(*dots, *batch, column, sum);
    }
}

void take_dots(const Batch *batch, Index rows, const double *y, const Dots *dots) {
    if (dots) SUM(batch, dot_element, rows, y, *dots, *batch);
}

void vector_copy(const Batch *batch, Index rows, const double *from, double *to) {
    VECTOR(batch, copy_element, rows, from, to);
}

#endif
