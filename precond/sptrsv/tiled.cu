/* The tiled sweep. A block owns a range of rows and takes them level by level. Recent results pass
 * through a ring in shared memory, behind a barrier; only the others are polled for. Blocks take
 * tiles by ticket, so every tile that one waits for is already running. */
#include "sweep.cuh"

enum { TILE_THREADS = TILE_WARPS * WARP };

/* The barrier numbered `step` opens when `threads` have reached it. A warp's slices lie at most
 * TILE_WARPS steps apart, so no barrier is used again before it has opened. */
static __device__ __forceinline__ void wait_at(int step, int threads) {
    asm volatile("barrier.sync.aligned %0, %1;" ::"r"(step), "r"(threads) : "memory");
}

static __device__ __forceinline__ void arrive_at(int step, int threads) {
    asm volatile("barrier.arrive.aligned %0, %1;" ::"r"(step), "r"(threads) : "memory");
}

/* Each unknown of a node has a ring, and after it a place that stays 0. Addresses are of shared memory. */
template <int B> struct Ring {
    static constexpr unsigned BYTES = RING_NODES(B) * sizeof(double), PITCH = BYTES + sizeof(double);

    static __device__ __forceinline__ double read(unsigned address, int r) {
        double value;
        asm volatile("ld.shared.f64 %0, [%1];" : "=d"(value) : "r"(address + r * PITCH));
        return value;
    }

    static __device__ __forceinline__ void write(unsigned address, int r, double value, bool wanted) {
        asm volatile(
            "{ .reg .pred p; setp.ne.s32 p, %2, 0; @p st.shared.f64 [%0], %1; }" ::"r"(address + r * PITCH),
            "d"(value), "r"((int)wanted));
    }
};

/* Waits for the step before, adds what the ring holds, and hands the result on. The last step meets itself
 * at its own barrier again, which spares every step a branch. */
template <class L, class FromRing>
static __device__ __forceinline__ void take_turn(L &lane, unsigned ring, FromRing add_from_ring) {
    const Gate gate = noted_gate(lane.s);
    unsigned own = ring + ring_place(L::B, lane.node), exit = (gate.step + (gate.later > 0)) % TILE_WARPS,
             exit_threads = (gate.own + gate.later) * WARP;
    pin(own), pin(exit), pin(exit_threads);
#pragma unroll
    for (int r = 0; r < L::B; r++) pin(lane.sum[r]);
    __syncwarp();
    if (gate.earlier) wait_at(gate.step, (gate.earlier + gate.own) * WARP);
    add_from_ring();
    lane.join_lanes();
#pragma unroll
    for (int r = 0; r < L::B; r++) Ring<L::B>::write(own, r, lane.sum[r], lane.leads);

#ifdef FOR_RACECHECK /* that tool credits a warp's writes to its next wait, and never to a later arrival */
    wait_at(gate.step, gate.own * WARP);
#endif
    arrive_at(exit, exit_threads);
}

template <int N, class L>
static __device__ __forceinline__ void solve_through_ring(L &lane, unsigned ring, const Fetched &next) {
    constexpr int B = L::B;
    const auto chunk = lane.template load<N>(0);
    lane.load_own();
    lane.prefetch(next.slice());
    unsigned address[N];
    Index signs = -1;
#pragma unroll
    for (int k = 0; k < N; k++)
        address[k] = ring + MIN(~(unsigned)chunk.column[k], Ring<B>::BYTES), signs &= chunk.column[k],
        pin(address[k]);
    const auto exact = L::widened(chunk);
    if (__any_sync(ALL_LANES, signs >= 0)) lane.gather(exact, false);
    lane.add_own();
    take_turn(lane, ring, [&] {
        double x[N][B], half[B] = {};
#pragma unroll
        for (int e = 0; e < N * B; e++) x[e / B][e % B] = Ring<B>::read(address[e / B], e % B);
#pragma unroll
        for (int k = 0; k < N; k++) exact.multiply(k, x[k], N == 4 && k >= 2 ? half : lane.sum);
        if (N == 4) lane.sum[0] += half[0];
    });
}

template <class L>
static __global__ void __launch_bounds__(TILE_THREADS, L::B == 1 ? 2 : 1)
    tiled_kernel(Batch batch, Sweep sweep, SweepVectors v, Dots dots, double *block_sums) {
    using R = Ring<L::B>;
    __shared__ double rings[L::B * R::PITCH / sizeof(double)];
    __shared__ unsigned turn;
    const unsigned ring = __cvta_generic_to_shared(rings);
    const unsigned tiles = gridDim.x;
    if (threadIdx.x == 0) turn = tiles > 1 ? atomicInc(sweep.tickets + blockIdx.y, tiles - 1) : 0;
    R::write(ring + R::BYTES, threadIdx.x, 0, threadIdx.x < L::B);
    __syncthreads();

    const Sliced &m = sweep.triangle;
    const Job job{m, v, dots.with, batch.log2_width};
    const bool backward = m.part == PART_UPPER;
    const Offset *bounds = sweep.stage_slice + (backward ? tiles - 1 - turn : turn);
    const int count = bounds[1] - bounds[0], direction = backward ? -1 : 1;
    const int warp = threadIdx.x / WARP;
    const unsigned first = backward ? bounds[1] - 1 : bounds[0];
    const auto slice_at = [&](int k) { return Fetched(m.slice + (first + MIN(k, count - 1) * direction)); };
    Fetched next = slice_at(warp), after = slice_at(warp + TILE_WARPS);

    await_earlier_kernels();
    if (batch_halted(batch, blockIdx.y)) return;

    double sums[2] = {};
    for (int k = warp; k < count; k += TILE_WARPS) {
        L lane{job, next.slice()};
        next = after, after = slice_at(k + 2 * TILE_WARPS);
        if (lane.s.steps > 0 && lane.s.steps <= L::STEPS)
            with_count<L::STEPS>(lane.s.steps, [&](auto steps) {
                solve_through_ring<decltype(steps)::value>(lane, ring, next);
            });
        else
            lane.gather_all(false), take_turn(lane, ring, [] {});
        lane.store(sums);
    }
    if (!dots.with) return;
    /* The sum uses barrier 0, so all the steps must be over. */
    __syncwarp();
    wait_at((noted_gate(slice_at(count).slice()).step + 1) % TILE_WARPS, TILE_THREADS);
    if (grid_sum(sums, 1, block_sums, turn, tiles)) dots_store(dots, batch, 0, sums);
}

void tiled_sweep_on_gpu(const Sweep *sweep, const Batch *batch, SweepVectors v, Dots dots) {
    with_lane_of(&sweep->triangle, v, [&](auto tag) {
        using L = typename decltype(tag)::Type;
        launch(batch->device, tiled_kernel<L>,
               {sweep->schedule->stages, TILE_THREADS, 0, false, 1 << batch->log2_width}, *batch, *sweep, v,
               dots, batch->device->gpu->block_sums);
    });
}
