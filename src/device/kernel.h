/* Kernels, written once for both back ends.
 *
 * A C file with kernels is compiled twice: by the C compiler, which makes OpenMP loops of them, and by
 * nvcc, which makes __global__ functions. So kernels keep to what C and C++ share, and the rest of the
 * file stands under `#if HOST_CODE`. A launch evaluates its arguments many times.
 *
 *   MAP_KERNEL(name, parameters) { ... }                      sees `i`
 *   MAP(device, name, count, arguments);                      every i in [0, count), in any order
 *
 *   TEST_KERNEL(name, parameters) { return ...; }             sees `i`
 *   ANY(device, name, count, arguments)                       waits; whether it is true of some i
 *
 *   WAVE_KERNEL(name, State, parameters) { ... }              sees `i` and `state`, zero at first
 *   WAVE(device, name, count, breadth, arguments);            i may need what a smaller index publishes
 *       The body returns false to be called again later. `breadth` is about how many indices can
 *       run together, or 0 if that is unknown.
 *
 *   VECTOR_KERNEL(name, Scalars, parameters) { ... }          sees `i`, its `row`, its column's scalars `s`
 *   VECTOR(batch, name, rows, arguments);                     every element of the columns not halted
 *
 *   SUM_KERNEL(name, Scalars, count, then, parameters) { }    also adds to `sum[0 .. count)`
 *   SUM(batch, name, rows, arguments);                        and then evaluates `then`, once a column
 *       `then` sees the totals in `sum`, the `column`, the parameters, and an `s` that it may change.
 *   SUMMED(device, name, rows, arguments)                     waits; the Scalars of one column, zero at first
 *
 *   STEP_KERNEL(name, Scalars, parameters) { ... }            sees the `column` and may change its `s`
 *   STEP(batch, name, arguments);                             once for each column, halted or not
 *
 * Sums are taken in a fixed order, so results repeat bit for bit. */
#pragma once
#include "device.h"
#include <float.h>
#include <math.h>
#include <string.h>

#define UNUSED __attribute__((unused))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#ifdef __CUDACC__
#define HOST_CODE 0
#define KERNEL static __host__ __device__ __forceinline__
#else
#define HOST_CODE 1
#define KERNEL static inline __attribute__((always_inline))
#endif

/* What every column's scalars begin with. Kernels skip a column once it is not 0. */
typedef struct {
    int halt;
} Halt;

/* The columns that are worked on together. Element (row, column) of a vector is at
 * (row << log2_width) + column, and the column's scalars are at scalars + column * stride. */
typedef struct {
    Device *device;
    int log2_width;
    char *scalars;
    size_t stride;
} Batch;

/* Columns that have no scalars and never halt. */
static inline Batch batch_plain(Device *device, int log2_width) {
    const Batch batch = {device, log2_width, (char *)device->zeros, 0};
    return batch;
}

/* One column, whose scalars of that size begin as zeros in scratch. Takes no mark. */
static inline Batch batch_in_scratch(Device *device, size_t size) {
    const Batch batch = {device, 0, (char *)arena_device_filled(&device->scratch, 1, size, 0), size};
    return batch;
}

KERNEL void *batch_scalars(Batch batch, int column) { return batch.scalars + column * batch.stride; }
KERNEL bool batch_halted(Batch batch, int column) { return ((Halt *)batch_scalars(batch, column))->halt; }

/* In column `column`, the scalar that `first` is in column 0. */
KERNEL double *batch_scalar(Batch batch, int column, double *first) {
    return (double *)((char *)first + column * batch.stride);
}

KERNEL Offset divide_up(Offset a, Offset b) { return (a + b - 1) / b; }

/* The finaliser of SplitMix64 (Steele, Lea and Flood, 2014). */
KERNEL uint64_t mixed_bits(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9, z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* Defines name_then for SUM_KERNEL. */
#define DEFINE_THEN(name, Scalars, then, ...)                                                                \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wunused-parameter\"")                  \
        KERNEL void name##_then(int column, Scalars *s, const double *sum, __VA_ARGS__) {                    \
        then;                                                                                                \
    }                                                                                                        \
    _Pragma("GCC diagnostic pop")

#include "atomic.h"
#ifdef __CUDACC__
#include "launch.cuh"
#else
#include "loops.h"
#endif
