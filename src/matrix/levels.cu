/* Level sets on the GPU. Most numberings make long chains, in which each node needs the one before.
 * A warp resolves its share of a chain with one scan, so only the other edges cost a trip to memory. */
#include "ordering.h"

enum { POLLED = 4 }; /* neighbours at a time */

/* Adds the neighbours placed before `limit` to `own`, from `next` on, until one is pending. */
static __device__ __forceinline__ void climb(Pattern graph, const Index *place, const Index *level,
                                             Index limit, Offset &next, Offset end, Index &own) {
    Index other[POLLED], below[POLLED];
#pragma unroll
    for (int k = 0; k < POLLED; k++) other[k] = __ldg(graph.column + MIN(next + k, end - 1));
    bool ready = true;
#pragma unroll
    for (int k = 0; k < POLLED; k++)
        below[k] = permuted(place, other[k]) < limit ? peek_index(level + other[k]) : -2;
#pragma unroll
    for (int k = 0; k < POLLED; k++) ready &= below[k] != PENDING_INDEX, own = MAX(own, below[k] + 1);
    if (ready) next = !place && other[POLLED - 1] >= limit ? end : next + POLLED;
}

static __global__ void __launch_bounds__(BLOCK, 8)
    levels_kernel(Pattern graph, const Index *order, const Index *place, Index *level, Offset *count,
                  unsigned long long *ticket) {
    const int lane = threadIdx.x % WARP;
    Index deepest = 0;
    await_earlier_kernels();
    for (;;) {
        const Offset first = __shfl_sync(ALL_LANES, lane ? 0 : atomicAdd(ticket, WARP), 0);
        if (first >= graph.rows) break;
        bool done = first + lane >= graph.rows;
        const Index node = permuted(order, done ? first : first + lane),
                    previous = __shfl_up_sync(ALL_LANES, node, 1);
        const bool chained = lane > 0 && !done && entry_at(graph, node, previous) >= 0;
        const unsigned up_to_here = ALL_LANES >> (WARP - 1 - lane);
        const int head = WARP - 1 - __clz(__ballot_sync(ALL_LANES, !chained) & up_to_here);
        Offset next = graph.start[node];
        const Offset end = done ? next : graph.start[node + 1];
        Index own = 0;
        while (!__all_sync(ALL_LANES, done)) {
            if (next < end) climb(graph, place, level, first + head, next, end, own);
            const bool due = !((__ballot_sync(ALL_LANES, next < end) & up_to_here) >> head) && !done;
            if (!__any_sync(ALL_LANES, due)) continue;
            Index most = own - lane;
#pragma unroll
            for (int distance = 1; distance < WARP; distance *= 2) {
                const Index theirs = __shfl_up_sync(ALL_LANES, most, distance);
                if (lane - distance >= head) most = MAX(most, theirs);
            }
            if (due)
                publish_index(level + node, most + lane), deepest = MAX(deepest, most + lane), done = true;
        }
    }
    for (int distance = 1; distance < WARP; distance *= 2)
        deepest = max(deepest, __shfl_xor_sync(ALL_LANES, deepest, distance));
    if (lane == 0) atomic_max(count, deepest + 1);
}

void levels_on_gpu(Device *device, Pattern graph, const Index *order, const Index *place, Index *level,
                   Offset *count) {
    device_fill(device, device->gpu->ticket, 0, sizeof *device->gpu->ticket);
    launch(device, levels_kernel,
           {gpu_resident_blocks(device, (const void *)levels_kernel, BLOCK, divide_up(graph.rows, BLOCK))},
           graph, order, place, level, count, device->gpu->ticket);
}
