/* The synchronisation-free sweep. Warps take slices in turn, load their entries, and poll for the
 * values that they need. All are resident, so the earliest unfinished slice can always go on. */
#include "sweep.cuh"

template <int B, class Value>
static __global__ void __launch_bounds__(BLOCK, B == 1 ? 4 : 2)
    flat_kernel(Batch batch, Sliced m, SweepVectors v, Dots dots, double *block_sums, int ahead) {
    const int log2_width = batch.log2_width, warps = gridDim.x * (BLOCK / WARP);
    const int warp = blockIdx.x * (BLOCK / WARP) + threadIdx.x / WARP,
              column = warp & ((1 << log2_width) - 1);
    const auto slice_at = [&](Offset k) {
        k = MIN(k, m.slices - 1);
        return m.slice[m.part == PART_UPPER ? m.slices - 1 - k : k];
    };
    const int stride = warps >> log2_width;
    Slice next = slice_at(warp >> log2_width);
    await_earlier_kernels();
    if (batch_halted(batch, column)) return;
    double sums[2] = {};
    for (Offset k = warp >> log2_width; k < m.slices; k += stride) {
        const Slice s = next;
        next = slice_at(k + stride);
        Lane<B, Value> lane{m, v, s, log2_width, column};
        lane.load_own(dots.with);
        if (ahead) prefetch_slice<B, Value>(m, v, next, log2_width);
        lane.gather_steps(0, s.steps);
        lane.join_lanes();
        lane.store(sums);
    }
    if (dots.with && grid_sum(sums, 1, block_sums, blockIdx.x, gridDim.x)) dots_store(dots, batch, 0, sums);
}

/* Warps beyond a few levels' worth would only poll, and slow the others down. */
void flat_sweep_on_gpu(const Sweep *sweep, const Batch *batch, SweepVectors v, Dots dots) {
    Device *device = batch->device;
    const Sliced *m = &sweep->triangle;
    const Offset warps = MIN(m->slices, TUNE("K_FLAT", 6) * divide_up(m->slices, sweep->schedule->levels))
                         << batch->log2_width;
    with_storage_of(m, [&](auto block, auto value) {
        const auto kernel = flat_kernel<decltype(block)::value, decltype(value)>;
        const int blocks = gpu_resident_blocks(device, (const void *)kernel, BLOCK,
                                               divide_up(warps, BLOCK / WARP) * sweep->share);
        launch(device, kernel,
               {divide_up(blocks, sweep->share), BLOCK, 0, blocks > sweep->share && TUNE("K_COOP", 1)},
               *batch, *m, v, dots, device->gpu->block_sums, TUNE("K_FAHEAD", 0));
    });
}
