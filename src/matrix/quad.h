/* Four doubles in the CPU's vector registers. Each lane rounds as a scalar does, so results are the same
 * on every processor. Quads are passed by address, since their calling convention depends on AVX. */
#pragma once
#include "device/kernel.h"

typedef double Quad __attribute__((vector_size(32), aligned(8)));

enum { CACHE_LINE = 64 };

/* The four doubles from this address. */
#define QUAD(address) (*(Quad *)(address))

#define WIDENED(values) ((Quad){(values)[0], (values)[1], (values)[2], (values)[3]})

/* The four values from place `at` of an array of floats or of doubles. */
#define QUAD_AT(single, values, at)                                                                          \
    ((single) ? WIDENED((const float *)(values) + (at)) : WIDENED((const double *)(values) + (at)))

KERNEL Offset value_bytes(bool single) { return single ? sizeof(float) : sizeof(double); }

KERNEL double quad_total(const Quad *q) { return ((*q)[0] + (*q)[1]) + ((*q)[2] + (*q)[3]); }

/* Asks for `bytes` from `offset` on, which need not exist. They go to the second cache, which can await more
 * lines than the first. */
KERNEL void prefetch(const void *array, Offset offset, Offset bytes) {
    for (Offset line = 0; line < bytes; line += CACHE_LINE)
        __builtin_prefetch((const char *)array + offset + line, 0, 2);
}
