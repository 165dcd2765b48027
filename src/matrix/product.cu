/* The sliced product on the GPU: a warp to a slice, with the dots fused in. */
#include "sliced.cuh"

#ifndef K_CHUNK
#define K_CHUNK 8
#endif
#ifndef K_BLOCKS
#define K_BLOCKS 4
#endif

template <int B, class Value>
static __device__ __forceinline__ void multiply_slot(const Sliced &m, const Slice &s, int slot,
                                                     const double *x, int log2_width, double (&sum)[B]) {
    constexpr int STEPS = B == 1 ? K_CHUNK : B == 2 ? 2 : sizeof(double) / sizeof(Value);
    for (Index step = 0; step < s.steps; step += STEPS) {
        Entries<B, Value, STEPS> entries;
        entries.load(m, s, step, slot);
        double gathered[STEPS][B];
#pragma unroll
        for (int k = 0; k < STEPS; k++)
#pragma unroll
            for (int r = 0; r < B; r++)
                gathered[k][r] =
                    k < entries.count ? x[element_of(B, entries.column[k], r, log2_width, 0)] : 0;
#pragma unroll
        for (int k = 0; k < STEPS; k++) entries.multiply(k, gathered[k], sum);
    }
}

/* With w columns, neighbouring threads share an entry and w warps share a slice, 32 / w slots each.
 * Where a row has more lanes than that, the first of its warps does all of them. */
template <int B, class Value, bool MANY>
static __global__ void __launch_bounds__(BLOCK, K_BLOCKS)
    product_kernel(Batch batch, Sliced m, Offset first, Offset count, bool downward, Product p, Dots dots,
                   double *block_sums) {
    const int log2_width = MANY ? batch.log2_width : 0, width = 1 << log2_width, span = WARP >> log2_width;
    const int lane = threadIdx.x % WARP, column = lane & (width - 1);
    const Offset tasks = count << log2_width, warps = gridDim.x * (BLOCK / WARP);
    const auto slice_of = [&](Offset task) {
        return m.slice + first + (downward ? count - 1 - (task >> log2_width) : task >> log2_width);
    };
    Offset task = blockIdx.x * (BLOCK / WARP) + threadIdx.x / WARP;
    Slice s = {};
    if (task < tasks) s = *slice_of(task);
    await_earlier_kernels();
    const bool halted = batch_halted(batch, column);
    if (__all_sync(ALL_LANES, halted)) return;

    double dot[2] = {};
    for (; task < tasks; task += warps) {
        const int lanes = 1 << s.log2_lanes, first_slot = (task & (width - 1)) * span;
        const int slot = first_slot + (lane >> log2_width);
        const Offset node = s.first_row + (slot >> s.log2_lanes);
        const bool writes = slot % lanes == 0 && slot < slice_slots(s) && !halted;
        double sum[B] = {}, term[B], with[B];
        if (writes) {
            product_terms(B, &p, node, log2_width, column, term);
#pragma unroll
            for (int r = 0; r < B; r++)
                with[r] = dots.with ? dots.with[element_of(B, node, r, log2_width, column)] : 0;
        }
        if constexpr (MANY) {
            for (int more = 0; more < lanes && first_slot % lanes == 0; more += span)
                multiply_slot<B, Value>(m, s, slot + more, p.x + column, log2_width, sum);
        } else
            multiply_slot<B, Value>(m, s, slot, p.x, 0, sum);
        if (task + warps < tasks) s = *slice_of(task + warps);
#pragma unroll
        for (int r = 0; r < B; r++) {
            sum[r] = lane_sum(sum[r], width, MIN(width * lanes, WARP));
            if (!writes) continue;
            const double y = p.alpha * sum[r] + term[r];
            p.y[element_of(B, node, r, log2_width, column)] = y;
            dot[0] += with[r] * y, dot[1] += y * y;
        }
    }
    if (dots.with && grid_sum(dot, width, block_sums, blockIdx.x, gridDim.x) && !halted)
        dots_store(dots, batch, column, dot);
}

void sliced_product_on_gpu(const Sliced *m, const Batch *batch, const Product *p, const Dots *dots,
                           Offset first, Offset end) {
    Device *device = batch->device;
    with_storage_of(m, [&](auto block, auto value) {
        constexpr int B = decltype(block)::value;
        const auto kernel = batch->log2_width ? product_kernel<B, decltype(value), true>
                                              : product_kernel<B, decltype(value), false>;
        const Offset blocks = MAX(1, divide_up((end - first) << batch->log2_width, BLOCK / WARP));
        launch(device, kernel, {gpu_resident_blocks(device, (const void *)kernel, BLOCK, blocks)}, *batch, *m,
               first, end - first, gpu_turn(device), *p, dots ? *dots : Dots{}, device->gpu->block_sums);
    });
}
