/* The sliced product on the GPU: a warp to a slice, with the dots fused in.
 *
 * With several columns a thread takes C = 2 of them, a team of neighbouring threads shares an entry,
 * and as many warps share a slice. A row too long for one warp is cut at every WINDOW_STEPS-th step of
 * the storage, and an earlier launch sums the whole windows. */
#include "sliced.cuh"

template <int B_, class Value, int STEPS, int C_> struct Multiplier {
    static constexpr int B = B_, C = C_;
    /* Whether there are registers to read a row's other terms before its entries. */
    static constexpr bool READS_EARLY = B * C == 1 && STEPS * sizeof(Value) <= 32;
    const Sliced &m;
    const int log2_width, log2_team = C == 1 ? 0 : log2_width - 1, team = 1 << log2_team;
    const int lane = threadIdx.x % WARP, column = (lane & (team - 1)) * C;

    /* sum += steps [first, end) of a slot, times x */
    __device__ __forceinline__ void add_steps(const PlacedSlice &s, Index first, Index end, int slot,
                                              const double *x, double (&sum)[C][B]) const {
#pragma unroll 1
        for (Index step = first; step < end; step += STEPS)
            with_count<STEPS>(end - step, [&](auto count) {
                constexpr int N = decltype(count)::value;
                Entries<B, Value, N> entries;
                entries.load(m, s, step, slot);
                double gathered[N][C][B];
#pragma unroll
                for (int e = 0; e < N * B; e++) {
                    const double *at = element_at<B>(x, log2_width, column, entries.column[e / B], e % B);
                    const double2 pair = C == 1 ? double2{*at, 0} : *(const double2 *)at;
                    gathered[e / B][C - 1][e % B] = pair.y, gathered[e / B][0][e % B] = pair.x;
                }
#pragma unroll
                for (int e = 0; e < N * C; e++) entries.multiply(e / C, gathered[e / C][e % C], sum[e % C]);
            });
    }

    /* The same for this thread's share of the `lanes` slots from `slot` on. */
    __device__ __forceinline__ void add_row(const PlacedSlice &s, Index first, Index end, int slot, int lanes,
                                            const double *x, double (&sum)[C][B]) const {
        if constexpr (C == 1)
            add_steps(s, first, end, slot, x, sum);
        else
            for (int more = 0; more < lanes; more += WARP >> log2_team)
                add_steps(s, first, end, slot + more, x, sum);
    }

    __device__ __forceinline__ void add_long_row(const PlacedSlice &s, const double *x,
                                                 double (&sum)[C][B]) const {
        const uint32_t first = divide_up(s.first, WINDOW_STEPS), end = (s.first + s.steps) / WINDOW_STEPS;
        const int slot = lane >> log2_team;
        for (int tail = 0; tail < 2; tail++)
            add_row(s, tail ? end * WINDOW_STEPS - s.first : 0,
                    tail ? s.steps : first * WINDOW_STEPS - s.first, slot, SLOTS, x, sum);
#pragma unroll 8
        for (Offset window = first + slot; window < end; window += WARP >> log2_team)
#pragma unroll
            for (int c = 0; c < C; c++) sum[c][0] += m.window_sums[(window << log2_width) + column + c];
    }
};

template <class M>
static __global__ void __launch_bounds__(BLOCK)
    window_kernel(int log2_width, Sliced m, Offset first, Offset end, const double *x) {
    const M thread{m, log2_width};
    const Offset window = ((Offset)blockIdx.x * BLOCK + threadIdx.x) / WARP, step = window * WINDOW_STEPS;
    const Index owner = window < window_count(&m) ? m.window_slice[window] : -1;
    const PlacedSlice s{m.slice[MAX(owner, 0)], spared_before(&m, MAX(owner, 0))};
    await_earlier_kernels();
    if (owner < first || owner >= end) return;
    double sum[M::C][1] = {};
    thread.add_row(s, step - s.first, step - s.first + WINDOW_STEPS, thread.lane >> thread.log2_team, SLOTS,
                   x, sum);
#pragma unroll
    for (int c = 0; c < M::C; c++) {
        const double total = lane_sum(sum[c][0], thread.team, WARP);
        if (thread.lane < thread.team) m.window_sums[(window << log2_width) + thread.column + c] = total;
    }
}

/* Brings a warp's dots to where grid_sum expects them: column c in lane c. */
template <int C> static __device__ __forceinline__ void spread_dots(double (&dots)[C][2], int team) {
    if constexpr (C == 2) {
        const int lane = threadIdx.x % WARP;
#pragma unroll
        for (int k = 0; k < 2; k++) {
            const double even = __shfl_sync(ALL_LANES, lane_sum(dots[0][k], team, WARP), lane / 2);
            const double odd = __shfl_sync(ALL_LANES, lane_sum(dots[1][k], team, WARP), lane / 2);
            dots[0][k] = lane >= 2 * team ? 0 : lane % 2 ? odd : even;
        }
    }
}

template <class M, int BLOCKS, bool LONG>
static __global__ void __launch_bounds__(BLOCK, RESIDENT(BLOCKS))
    product_kernel(Batch batch, Sliced m, unsigned first, unsigned count, int direction, Product p, Dots dots,
                   double *block_sums) {
    constexpr int B = M::B, C = M::C;
    const M thread{m, C == 1 ? 0 : batch.log2_width};
    const unsigned warp = blockIdx.x * (BLOCK / WARP) + warp_in_block(),
                   stride = gridDim.x * (BLOCK / WARP) >> thread.log2_team;
    const int first_slot = (warp & (thread.team - 1)) * (WARP >> thread.log2_team),
              slot = first_slot + (thread.lane >> thread.log2_team);
    const auto place_of = [&](unsigned k) { return first + MIN(k, count - 1) * direction; };
    Fetched next(m.slice + place_of(warp >> thread.log2_team));
    uint32_t next_spared = spared_before(&m, place_of(warp >> thread.log2_team));
    await_earlier_kernels();
    bool live[C];
#pragma unroll
    for (int c = 0; c < C; c++) live[c] = !batch_halted(batch, thread.column + c);
    if (!__any_sync(ALL_LANES, live[0] || live[C - 1])) return;

    double dot[C][2] = {};
    for (unsigned k = warp >> thread.log2_team; k < count; k += stride) {
        const PlacedSlice s{next.slice(), next_spared};
        next = Fetched(m.slice + place_of(k + stride)), next_spared = spared_before(&m, place_of(k + stride));
        const int lanes = 1 << s.log2_lanes, row = slot >> s.log2_lanes;
        if (C > 1 && first_slot & (lanes - 1)) continue; /* the row's first warp does all of it */
        const unsigned node = s.first_row + row;
        const bool writes = !(slot & (lanes - 1)) && row < s.rows;
        Terms terms;
        double sum[C][B] = {}, with[B];
        const auto read_own = [&](int c) {
            terms_read(B, &p, node, thread.log2_width, thread.column + c, &terms);
#pragma unroll
            for (int r = 0; r < B; r++)
                with[r] =
                    dots.with ? dots.with[element_of(B, node, r, thread.log2_width, thread.column + c)] : 0;
        };
        if (M::READS_EARLY && writes) read_own(0);
        if (LONG && slice_is_long(s, m.packing))
            thread.add_long_row(s, p.x, sum);
        else
            thread.add_row(s, 0, s.steps, slot, lanes, p.x, sum);
        for (int distance = thread.team; distance < MIN(thread.team * lanes, WARP); distance *= 2)
#pragma unroll
            for (int e = 0; e < C * B; e++)
                sum[e / B][e % B] += __shfl_xor_sync(ALL_LANES, sum[e / B][e % B], distance);
#pragma unroll
        for (int c = 0; c < C; c++) {
            if (!writes || (C > 1 && !live[c])) continue;
            if (!M::READS_EARLY) read_own(c);
#pragma unroll
            for (int r = 0; r < B; r++) {
                const double y = terms_total(B, &p, &terms, r, sum[c][r]);
                p.y[element_of(B, node, r, thread.log2_width, thread.column + c)] = y;
                dot[c][0] += with[r] * y, dot[c][1] += y * y;
            }
        }
    }
    if (!dots.with) return;
    spread_dots(dot, thread.team);
    if (grid_sum(dot[0], 1 << thread.log2_width, block_sums, blockIdx.x, gridDim.x) &&
        (C == 1 || !batch_halted(batch, threadIdx.x)))
        dots_store(dots, batch, threadIdx.x, dot[0]);
}

void sliced_product_on_gpu(const Sliced *matrix, const Batch *batch, const Product *p, const Dots *dots,
                           Offset first, Offset end) {
    Device *device = batch->device;
    Sliced own = *matrix, *m = &own;
    if (m->window_sums && device->gpu->in_side_branch) m->window_sums += window_sums_count(m);
    const bool many = batch->log2_width > 0, downward = gpu_turn(device, dots);
    const auto run = [&](auto kernel) {
        const Offset blocks = divide_up((end - first) << MAX(batch->log2_width - 1, 0), BLOCK / WARP);
        launch(device, kernel, {gpu_resident_blocks(device, (const void *)kernel, BLOCK, blocks)}, *batch, *m,
               downward ? end - 1 : first, end - first, downward ? -1 : 1, *p, dots ? *dots : Dots{},
               device->gpu->block_sums);
    };
    with_storage_of(m, [&](auto block, auto value) {
        using Value = decltype(value);
        constexpr int B = decltype(block)::value, STEPS = B == 1   ? 8
                                                          : B == 2 ? 2
                                                                   : sizeof(double) / sizeof(Value);
        using One = Multiplier<B, Value, STEPS, 1>;
        using Many = Multiplier<B, Value, B == 1 ? 4 : B == 2 ? 2 : 1, 2>;
        if constexpr (B == 1) {
            if (m->window_sums) {
                launch(device, many ? window_kernel<Many> : window_kernel<One>,
                       {divide_up(window_count(m), BLOCK / WARP)}, batch->log2_width, *m, first, end, p->x);
                return run(many ? product_kernel<Many, 3, true> : product_kernel<One, 3, true>);
            }
            if (!many && m->entries <= 4 * m->slices * SLOTS)
                return run(product_kernel<Multiplier<1, Value, 4, 1>, 5, false>);
        }
        run(many ? product_kernel < Many, B == 1 ? 4 : 3, false > : product_kernel<One, 4, false>);
    });
}
