/* A sweep through a strict triangle T, in a schedule's order or its reverse: out = G in - T out,
 * where G is block diagonal. Every triangular solve is one. */
#pragma once
#include "matrix/schedule.h"

C_BEGIN

/* A tile takes its slices in steps, each within one level. The warps of two successive steps meet at
 * a barrier. A slice notes its step in the order of the sweep, modulo the number of barriers, and the
 * sizes of that step and of those around it, which are 0 beyond the tile. */
enum { TILE_WARPS = 16, SLICES_A_STEP = TILE_WARPS / 2 };
typedef struct {
    int step, earlier, own, later;
} Gate;

KERNEL void note_gate(Slice *s, Gate g) {
    s->note[0] = (uint8_t)(g.step << 4 | g.own), s->note[1] = (uint8_t)(g.earlier << 4 | g.later);
}

KERNEL Gate noted_gate(Slice s) {
    const Gate gate = {s.note[0] >> 4, s.note[1] >> 4, s.note[0] & 15, s.note[1] & 15};
    return gate;
}

/* A tile's latest results are in a ring in shared memory. In a slice that fits its lanes' registers, a
 * column that will be there is replaced by the complement of its place, in bytes. */
#define RING_NODES(block) ((block) == 1 ? 4096 : 1024)
KERNEL unsigned ring_place(int block, Index node) {
    return (unsigned)node % RING_NODES(block) * sizeof(double);
}

typedef struct {
    const Schedule *schedule;
    Sliced triangle;     /* PART_LOWER runs forward and PART_UPPER backward */
    Offset *stage_slice; /* the first slice of each stage: of levels on the host, of tiles on the device */
    unsigned *tickets;   /* of each column, if tiled */
    int share;           /* it may fill one part in this many of the GPU */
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

enum { LOG2_SWEEP_GRAIN = 3 }; /* a narrow level wastes little */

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

void flat_sweep_on_gpu(const Sweep *sweep, const Batch *batch, SweepVectors v, Dots dots);
void tiled_sweep_on_gpu(const Sweep *sweep, const Batch *batch, SweepVectors v, Dots dots);

C_END
