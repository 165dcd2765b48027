/* One lane's part in a slice of a sweep, whatever the schedule. */
#pragma once
#include "matrix/sliced.cuh"
#include "sweep.h"

template <int B, class Value> struct Lane {
    static constexpr int STEPS = B == 1 ? 4 : 2;
    using Chunk = Entries<B, Value, STEPS>;

    const Sliced &m;
    const SweepVectors &v;
    const Slice &s;
    const int log2_width, column, slot = threadIdx.x % WARP;
    const Index node = s.first_row + (slot >> s.log2_lanes);
    const bool leads = slot < slice_slots(s) && (slot & ((1 << s.log2_lanes) - 1)) == 0; /* its row */
    Index ordered = node;
    double sum[B] = {}; /* of T out - G in */
    double with[B] = {};

    __device__ __forceinline__ Offset at(Index row, int r) const {
        return element_of(B, row, r, log2_width, column);
    }

    __device__ __forceinline__ void load_own(const double *dotted) {
        if (!leads) return;
        double in[B];
        if (v.order) ordered = __ldg(v.order + node);
#pragma unroll
        for (int r = 0; r < B; r++) in[r] = v.in[at(ordered, r)], with[r] = dotted ? dotted[at(node, r)] : 0;
#pragma unroll
        for (int within = 0; within < B * B; within++)
            if (v.blocks)
                sum[within / B] -= __ldcs(v.blocks + (Offset)node * B * B + within) * in[within % B];
            else
                sum[within / B] = -in[within / B];
    }

    /* Adds the entries that `wanted` picks, as soon as their values of `out` are published. */
    template <class Wanted> __device__ __forceinline__ void gather(const Chunk &entries, Wanted wanted) {
        double x[STEPS][B];
#pragma unroll
        for (int k = 0; k < STEPS; k++)
#pragma unroll
            for (int r = 0; r < B; r++) x[k][r] = k < entries.count && wanted(k) ? pending() : 0;
        for (bool waiting = true; waiting;) {
            waiting = false;
#pragma unroll
            for (int k = 0; k < STEPS; k++)
#pragma unroll
                for (int r = 0; r < B; r++)
                    if (is_pending(x[k][r])) x[k][r] = peek(v.out + at(entries.column[k], r));
#pragma unroll
            for (int k = 0; k < STEPS; k++)
#pragma unroll
                for (int r = 0; r < B; r++) waiting |= is_pending(x[k][r]);
        }
#pragma unroll
        for (int k = 0; k < STEPS; k++) entries.multiply(k, x[k], sum);
    }

    /* Gathers steps [first, end) of the slice, the nearest to the diagonal last. */
    __device__ __forceinline__ void gather_steps(Index first, Index end) {
        const Index chunks = (end - first + STEPS - 1) / STEPS;
        for (Index k = 0; k < chunks; k++) {
            Chunk entries;
            entries.load(m, s, first + STEPS * (m.part == PART_UPPER ? chunks - 1 - k : k), slot);
            gather(entries, [](int) { return true; });
        }
    }

    /* Afterwards the leading lane's sum is minus its row's result. */
    __device__ __forceinline__ void join_lanes() {
        for (int distance = 1; distance < 1 << s.log2_lanes; distance *= 2)
#pragma unroll
            for (int r = 0; r < B; r++) sum[r] += __shfl_xor_sync(ALL_LANES, sum[r], distance);
    }

    __device__ __forceinline__ void store(double (&dots)[2]) const {
        if (!leads) return;
#pragma unroll
        for (int r = 0; r < B; r++) publish(v.out + at(node, r), -sum[r]);
#pragma unroll
        for (int r = 0; r < B; r++) {
            if (v.erased) v.erased[at(node, r)] = pending();
            if (v.order) v.ordered_out[at(ordered, r)] = -sum[r];
            dots[0] -= with[r] * sum[r], dots[1] += sum[r] * sum[r];
        }
    }
};

__device__ __forceinline__ void prefetch(const void *at) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
}

/* Asks for what a slice will read, so that it waits for the cache and not for memory. */
template <int B, class Value>
__device__ __forceinline__ void prefetch_slice(const Sliced &m, const SweepVectors &v, const Slice &s,
                                               int log2_width) {
    const int lane = threadIdx.x % WARP, entries = MIN(s.steps, (Lane<B, Value>::STEPS)) * slice_slots(s);
    for (int k = lane * (128 / sizeof(Value)); k < entries * B * B; k += WARP * (128 / sizeof(Value)))
        prefetch((const Value *)m.value + s.first_entry * B * B + k);
    if (lane == 0 && entries) prefetch(m.base + s.first_step);
    if (lane * 32 < entries && s.irregular) prefetch(m.low + s.first_entry + lane * 32);
    if (lane * 32 < entries && s.wide) prefetch(m.high + s.first_entry + lane * 32);
    if (lane >= s.rows) return;
    prefetch(v.order ? (const void *)(v.order + s.first_row + lane)
                     : v.in + element_of(B, s.first_row + lane, 0, log2_width, 0));
    if (v.blocks) prefetch(v.blocks + (Offset)(s.first_row + lane) * B * B);
}
