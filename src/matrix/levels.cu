/* Level sets on the GPU. Most numberings make long chains, in which each node needs the one before.
 * A warp resolves its share of a chain with one scan, so only the other edges cost a trip to memory. */
#include "ordering.h"

enum {
    POLLED = 4,             /* neighbours at a time */
    PAUSE = 250,            /* nanoseconds between polls */
    LONGEST_LONE_CLIMB = 64 /* neighbours, where most nodes have far fewer */
};

/* A node's neighbours that are placed before `limit`, a few at a time. */
struct Climb {
    const Index *next;
    Index left, limit;
    Index awaited[POLLED] = {-1, -1, -1, -1}; /* negative once counted */
    Index level = 0;

    __device__ __forceinline__ bool waits() const {
        return (awaited[0] & awaited[1] & awaited[2] & awaited[3]) >= 0;
    }

    __device__ __forceinline__ void take_more(const Index *place) {
#pragma unroll
        for (int k = 0; k < POLLED; k++) awaited[k] = __ldg(next + MIN(k, left - 1));
        left = !place && awaited[POLLED - 1] >= limit ? 0 : left - POLLED, next += POLLED;
#pragma unroll
        for (int k = 0; k < POLLED; k++)
            if (permuted(place, awaited[k]) >= limit) awaited[k] = -1;
    }

    /* Returns when some lane has heard something, or at once if `briefly`. The loop must be short: warps
     * that spin through many instructions starve the one that they wait for. */
    __device__ __forceinline__ void poll(const Index *levels, bool briefly) {
        Index below[POLLED];
        for (;;) {
#pragma unroll
            for (int k = 0; k < POLLED; k++)
                below[k] = awaited[k] < 0 ? PENDING_INDEX : peek_index(levels + awaited[k]);
            if (__any_sync(ALL_LANES, briefly || (below[0] & below[1] & below[2] & below[3]) >= 0)) break;
            __nanosleep(PAUSE);
        }
#pragma unroll
        for (int k = 0; k < POLLED; k++)
            if (below[k] != PENDING_INDEX) level = MAX(level, below[k] + 1), awaited[k] = -1;
    }

    __device__ __forceinline__ bool is_behind() const { return left > 0 || waits(); }

    __device__ __forceinline__ void advance(const Index *place, const Index *levels, bool briefly) {
        const bool takes = left > 0 && !waits();
        if (takes) take_more(place);
        poll(levels, briefly || (takes && !waits()));
    }
};

/* The level of a hub, from all lanes. No neighbour before `limit` may be waiting for this warp. */
static __device__ __forceinline__ Index climb_together(const Index *neighbours, Index count, Index limit,
                                                       const Index *place, const Index *levels) {
    const Index each = (Index)divide_up(count, WARP),
                skipped = (Index)MIN((Offset)each * (threadIdx.x % WARP), count);
    Climb share{neighbours + skipped, MIN(each, count - skipped), limit};
    while (__any_sync(ALL_LANES, share.is_behind())) share.advance(place, levels, false);
    return warp_max(share.level);
}

template <bool HUBS>
static __global__ void __launch_bounds__(BLOCK, RESIDENT(HUBS ? 4 : 8))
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
        const Index length = done ? 0 : row_length(graph, node);
        unsigned hubs =
            HUBS ? __ballot_sync(ALL_LANES, length > LONGEST_LONE_CLIMB && is_long_row(graph, node)) : 0;
        Climb climb{graph.column + graph.start[node], hubs >> lane & 1 ? 0 : length, (Index)first + head};
        for (bool fresh = true; !__all_sync(ALL_LANES, done); fresh = false) {
            if (hubs) {
                const int owner = __ffs(hubs) - 1, chain = __shfl_sync(ALL_LANES, head, owner);
                if (__all_sync(ALL_LANES, done || lane >= chain)) {
                    const Index hub = __shfl_sync(ALL_LANES, node, owner),
                                own = climb_together(graph.column + graph.start[hub], row_length(graph, hub),
                                                     (Index)first + chain, place, level);
                    if (lane == owner) climb.level = own;
                    hubs &= hubs - 1, fresh = true;
                }
            }
            climb.advance(place, level, fresh);
            const unsigned behind = hubs | __ballot_sync(ALL_LANES, climb.is_behind());
            const bool due = !((behind & up_to_here) >> head) && !done;
            if (!__any_sync(ALL_LANES, due)) continue;
            Index most = climb.level - lane;
#pragma unroll
            for (int distance = 1; distance < WARP; distance *= 2) {
                const Index theirs = __shfl_up_sync(ALL_LANES, most, distance);
                if (lane - distance >= head) most = MAX(most, theirs);
            }
            if (due)
                publish_index(level + node, most + lane), deepest = MAX(deepest, most + lane), done = true;
        }
    }
    deepest = warp_max(deepest);
    if (lane == 0) atomic_max(count, deepest + 1);
}

void levels_on_gpu(Device *device, Pattern graph, bool has_hubs, const Index *order, const Index *place,
                   Index *level, Offset *count) {
    const auto kernel = has_hubs ? levels_kernel<true> : levels_kernel<false>;
    device_fill(device, device->gpu->ticket, 0, sizeof *device->gpu->ticket);
    launch(device, kernel,
           {gpu_resident_blocks(device, (const void *)kernel, BLOCK, divide_up(graph.rows, BLOCK))}, graph,
           order, place, level, count, device->gpu->ticket);
}
