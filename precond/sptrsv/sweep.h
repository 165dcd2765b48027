/* A sweep through a strict triangle T, in a schedule's order or its reverse: out = G in - T out,
 * where G is block diagonal. Every triangular solve is one. */
#pragma once
#include "matrix/schedule.h"

C_BEGIN

/* A tile takes its slices in steps, each within one level. The warps of two successive steps meet at
 * a barrier. These are the sizes of a slice's step and of those around it, 0 beyond the tile. */
enum { TILE_WARPS = 16, SLICES_A_STEP = TILE_WARPS / 2 };
typedef struct __attribute__((aligned(4))) {
    uint8_t step; /* modulo the number of barriers */
    uint8_t before, own, after;
} Gate;

typedef struct {
    const Schedule *schedule;
    Sliced triangle;     /* PART_LOWER runs forward and PART_UPPER backward */
    Offset *stage_slice; /* the first slice of each stage: of levels on the host, of tiles on the device */
    Gate *gate;          /* of each slice, if tiled */
    unsigned *ticket;
    int share; /* it may fill one part in this many of the GPU */
} Sweep;

typedef struct {
    const double *in, *blocks; /* G; NULL is the identity */
    double *out;
    /* Where a sweep polls, `out` must be pending on entry. It leaves `erased` so, for the next. */
    double *erased;
    /* If given, node i is read at in[order[i]] and also written to ordered_out[order[i]]. */
    const Index *order;
    double *ordered_out;
} SweepVectors;

/* Entries that a lane holds in registers while it waits. */
KERNEL int sweep_steps(int block) { return block == 1 ? 4 : 2; }

static inline bool sweep_polls(const Device *device, const Schedule *schedule) {
    return device->gpu && schedule->kind != SWEEP_LEVELS;
}

/* `p` is in the schedule's order, with its diagonal found. sliced_fill gives the triangle its values. */
void sweep_create(Arena *arena, Sweep *sweep, const Schedule *schedule, Pattern p, int block, Part part,
                  int share);

/* Only a sweep that polls takes an `order`. */
void sweep_run(const Sweep *sweep, const Batch *batch, SweepVectors v, const Dots *dots);

/* Makes `out` pending, if the sweep polls. */
void sweep_prepare(const Sweep *sweep, const Batch *batch, double *out);

/* Multiplies each row of a triangle by that row's block of G. */
void scale_triangle(Device *device, const Matrix *a, Part part, const double *blocks);

void flat_sweep_on_gpu(const Sweep *sweep, const Batch *batch, SweepVectors v, Dots dots);
void tiled_sweep_on_gpu(const Sweep *sweep, const Batch *batch, SweepVectors v, Dots dots);

C_END
