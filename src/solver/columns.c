#include "columns.h"

MAP_KERNEL(interleave, Offset rows, int log2_width, int count, const double *given, double *to) {
    const Offset column = i & ((1 << log2_width) - 1);
    to[i] = column < count ? given[column * rows + (i >> log2_width)] : 0;
}

MAP_KERNEL(separate, Offset rows, int log2_width, int count, const double *from, double *given) {
    const Offset column = i & ((1 << log2_width) - 1);
    if (column < count) given[column * rows + (i >> log2_width)] = from[i];
}

#if HOST_CODE

const double *columns_in(const Batch *batch, Index rows, int count, const double *given, double *to,
                         double *spare) {
    Device *device = batch->device;
    if (!device_holds(device, given)) {
        double *copy = batch->log2_width ? spare : to;
        device_copy(device, copy, given, sizeof *given * rows * count);
        given = copy;
    }
    if (!batch->log2_width) return given;
    MAP(device, interleave, (Offset)rows << batch->log2_width, rows, batch->log2_width, count, given, to);
    return to;
}

void columns_out(const Batch *batch, Index rows, int count, const double *from, double *given,
                 double *spare) {
    Device *device = batch->device;
    if (batch->log2_width) {
        double *to = device_holds(device, given) ? given : spare;
        MAP(device, separate, (Offset)rows << batch->log2_width, rows, batch->log2_width, count, from, to);
        from = to;
    }
    if (from != given) device_copy(device, given, from, sizeof *given * rows * count);
}

#endif
