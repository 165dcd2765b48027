/* The tiled sweep. A block owns a range of rows and takes them level by level. Recent results pass
 * through a ring in shared memory, behind a barrier; only the others are polled for. Blocks take
 * tiles by ticket, so every tile that one waits for is already running. */
#include "sweep.cuh"

enum { TILE_THREADS = TILE_WARPS * WARP };

/* The barrier numbered `step` opens when `warps` have reached it. A warp's slices lie at most
 * TILE_WARPS steps apart, so no barrier is used again before it has opened. */
static __device__ __forceinline__ void wait_at(int step, int warps) {
    asm volatile("barrier.sync.aligned %0, %1;" ::"r"(step % TILE_WARPS), "r"(warps * WARP) : "memory");
}

static __device__ __forceinline__ void arrive_at(int step, int warps) {
    asm volatile("barrier.arrive.aligned %0, %1;" ::"r"(step % TILE_WARPS), "r"(warps * WARP) : "memory");
}

template <int B, class Value>
static __global__ void __launch_bounds__(TILE_THREADS, B == 1 ? 2 : 1)
    tiled_kernel(Batch batch, Sweep sweep, Index tiles, SweepVectors v, Dots dots, double *block_sums,
                 int ahead) {
    using Row = Lane<B, Value>;
    constexpr int RING = B == 1 ? 4096 : 1024, REACH = RING - SLICES_A_STEP * SLOTS;
    __shared__ double ring[B][RING + 1]; /* the last place stays 0 */
    __shared__ unsigned ticket;
    if (threadIdx.x == 0) ticket = atomicInc(sweep.ticket, gridDim.x - 1);
    if (threadIdx.x < B) ring[threadIdx.x][RING] = 0;
    __syncthreads();

    const Sliced &m = sweep.triangle;
    const bool backward = m.part == PART_UPPER;
    const int log2_width = batch.log2_width, column = ticket & ((1 << log2_width) - 1),
              turn = ticket >> log2_width;
    const Offset *bounds = sweep.stage_slice + (backward ? tiles - 1 - turn : turn);
    const Offset first = bounds[0], count = bounds[1] - first;
    const auto place = [&](Offset k) {
        return first + (backward ? MAX(count - 1 - k, 0) : MIN(k, count - 1));
    };
    const Slice opening = m.slice[place(0)];
    const Index edge = backward ? opening.first_row + opening.rows - 1 : opening.first_row;
    const int warp = threadIdx.x / WARP;
    Slice next = m.slice[place(warp)];
    prefetch_slice<B, Value>(m, v, next, log2_width);
    await_earlier_kernels();
    if (batch_halted(batch, column)) return;

    double sums[2] = {};
    for (Offset k = warp; k < count; k += TILE_WARPS) {
        const Slice s = next;
        const Gate gate = sweep.gate[place(k)];
        next = m.slice[place(k + TILE_WARPS)];
        Row lane{m, v, s, log2_width, column};
        typename Row::Chunk entries;
        entries.load(m, s, 0, lane.slot);
        lane.load_own(dots.with);
        if (ahead) prefetch_slice<B, Value>(m, v, next, log2_width);

        int in_ring[Row::STEPS];
#pragma unroll
        for (int e = 0; e < Row::STEPS; e++) {
            const Index other = entries.column[e];
            const bool near = backward ? other <= edge && other - lane.node < REACH
                                       : other >= edge && lane.node - other < REACH;
            in_ring[e] = e < entries.count && near ? other % RING : RING;
        }
        lane.gather(entries, [&](int e) { return in_ring[e] == RING; });
        if (s.steps > Row::STEPS) lane.gather_steps(Row::STEPS, s.steps);

        const int earlier = backward ? gate.after : gate.before, later = backward ? gate.before : gate.after;
        __syncwarp();
        if (earlier) wait_at(gate.step + backward, earlier + gate.own);
#pragma unroll
        for (int e = 0; e < Row::STEPS; e++) {
            double x[B];
#pragma unroll
            for (int r = 0; r < B; r++) x[r] = ring[r][in_ring[e]];
            entries.multiply(e, x, lane.sum);
        }
        lane.join_lanes();
#pragma unroll
        for (int r = 0; r < B; r++)
            if (lane.leads) ring[r][lane.node % RING] = -lane.sum[r];
        __syncwarp();
        if (later) arrive_at(gate.step + !backward, gate.own + later);
        lane.store(sums);
    }
    if (!dots.with) return;
    /* The sum uses barrier 0, so all the steps must be over. */
    const int closing = sweep.gate[place(count - 1)].step + !backward;
    __syncwarp();
    wait_at(closing, TILE_WARPS);
    if (grid_sum(sums, 1, block_sums, turn, tiles)) dots_store(dots, batch, 0, sums);
}

void tiled_sweep_on_gpu(const Sweep *sweep, const Batch *batch, SweepVectors v, Dots dots) {
    const Index tiles = sweep->schedule->stages;
    with_storage_of(&sweep->triangle, [&](auto block, auto value) {
        launch(batch->device, tiled_kernel<decltype(block)::value, decltype(value)>,
               {(Offset)tiles << batch->log2_width, TILE_THREADS}, *batch, *sweep, tiles, v, dots,
               batch->device->gpu->block_sums, TUNE("K_TAHEAD", 1));
    });
}
