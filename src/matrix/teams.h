/* A thread to a long row reads memory badly. A vector kernel can instead run over rows << log2_lanes
 * of its own rows, so that a team of neighbouring threads shares each row of the matrix. */
#pragma once
#include "matrix.h"

typedef struct {
    int log2_lanes, log2_width;
    unsigned members; /* a bit for each lane of a warp's first team */
} RowTeams;

/* More lanes, while the average row has work for them or the longest would outlast all the others. */
static inline RowTeams row_teams(const Batch *batch, Pattern p, Offset longest_row) {
    RowTeams t = {0, batch->log2_width, 1};
    while (batch->device->gpu && t.log2_lanes + t.log2_width < 5 &&
           (p.entries > (Offset)p.rows * 8 << t.log2_lanes ||
            longest_row >> t.log2_lanes > 256 + (p.rows / 4096 << t.log2_lanes)))
        t.members |= t.members << (1 << (t.log2_lanes + t.log2_width)), t.log2_lanes++;
    return t;
}

/* A lane's share of a row: `count` entries, `step` apart. */
typedef struct {
    Index row;
    int lane, step;
    Index count;
    Offset first, end;
} Share;

KERNEL Share share_of_row(Pattern p, RowTeams t, Index row, Offset kernel_row) {
    const int step = 1 << t.log2_lanes, lane = (int)kernel_row & (step - 1);
    const Offset first = p.start[row] + lane, end = p.start[row + 1];
    const Share share = {row, lane, step, (Index)((end - first + step - 1) >> t.log2_lanes), first, end};
    return share;
}

KERNEL Share share_of(Pattern p, RowTeams t, Offset kernel_row) {
    return share_of_row(p, t, (Index)(kernel_row >> t.log2_lanes), kernel_row);
}

/* Unrolled on a GPU, so that a long row has several loads in flight. */
#ifdef __CUDA_ARCH__
#define SHARE_UNROLLED _Pragma("unroll 8")
#else
#define SHARE_UNROLLED
#endif
#define FOR_SHARE(e, share)                                                                                  \
    SHARE_UNROLLED for (Offset e = (share).first, left_ = (share).count; left_ > 0;                          \
                        left_--, (e) += (share).step)

/* The whole team calls these. This gives the value of the lane whose number differs in `bit`. */
KERNEL double team_exchange(RowTeams t UNUSED, int bit UNUSED, double value) {
#ifdef __CUDA_ARCH__
    const unsigned team = t.members << (threadIdx.x % 32 & ~(((1 << t.log2_lanes) - 1) << t.log2_width));
    value = __shfl_xor_sync(team, value, 1 << (bit + t.log2_width));
#endif
    return value;
}

KERNEL double team_total(RowTeams t, double value) {
    for (int bit = 0; bit < t.log2_lanes; bit++) value += team_exchange(t, bit, value);
    return value;
}
