/* The basis on the GPU. */
#include "basis.h"

enum { GROUP = 8, MAX_PROJECTING_BLOCKS = MAX_SUMMING_BLOCKS * MAX_SUMS / (2 * GROUP) };

/* Vectors [first, first + GROUP) against w and the last vector. */
template <class Value>
static __device__ __forceinline__ void project_group(const Basis &basis, int first, int size, const double *w,
                                                     Offset i, Offset count, Offset step,
                                                     double (&sum)[2 * GROUP]) {
    constexpr int AHEAD = 16 / sizeof(Value);
    const Value *group = (const Value *)basis.vectors + first * basis.stride;
    const Value *last = (const Value *)basis.vectors + (size - 1) * basis.stride;
    for (; i < count; i += AHEAD * step) {
        Value u[AHEAD][GROUP], newest[AHEAD];
        double own[AHEAD];
#pragma unroll
        for (int a = 0; a < AHEAD; a++) {
            const Offset at = i + a * step;
            own[a] = at < count ? w[at] : 0, newest[a] = at < count ? last[at] : 0;
#pragma unroll
            for (int k = 0; k < GROUP; k++)
                u[a][k] = at < count && first + k < size ? group[k * basis.stride + at] : 0;
        }
#pragma unroll
        for (int a = 0; a < AHEAD; a++)
#pragma unroll
            for (int k = 0; k < GROUP; k++)
                sum[k] += u[a][k] * own[a], sum[GROUP + k] += u[a][k] * (double)newest[a];
    }
}

/* Blocks are dealt out to groups of vectors. The groups move through w together, and share it in L2. */
static __global__ void __launch_bounds__(BLOCK, 2)
    project_kernel(Basis basis, Batch batch, Projection *first, const double *w, double *block_sums) {
    const int width = 1 << batch.log2_width, column = threadIdx.x & (width - 1);
    await_earlier_kernels();
    const bool halted = batch_halted(batch, column);
    const Projection p = *projection_of(batch, column, first);
    const unsigned live = __ballot_sync(ALL_LANES, !halted);
    if (!live) return;
    const int size = __shfl_sync(ALL_LANES, p.size, __ffs(live) - 1), groups = divide_up(size, GROUP);
    const Offset count = (Offset)basis.rows << batch.log2_width;
    const int members = MIN(gridDim.x / groups, divide_up(count, 2 * BLOCK));
    const int group = blockIdx.x % groups, member = blockIdx.x / groups;
    if (member >= members) return;

    double sum[2 * GROUP] = {};
    const Offset i = (Offset)member * BLOCK + threadIdx.x, step = (Offset)members * BLOCK;
    p.single ? project_group<float>(basis, group * GROUP, size, w, i, count, step, sum)
             : project_group<double>(basis, group * GROUP, size, w, i, count, step, sum);
    if (!grid_sum(sum, width, block_sums + group * members * width * 2 * GROUP, member, members) || halted)
        return;
#pragma unroll
    for (int k = 0; k < GROUP; k++)
        if (group * GROUP + k < size)
            p.along[group * GROUP + k] = sum[k], p.overlap[group * GROUP + k] = sum[GROUP + k];
}

template <class Value>
static __device__ __forceinline__ double combination(const Basis &basis, const Projection &p, Offset i) {
    const Value *u = (const Value *)basis.vectors + i;
    double sum = 0;
    for (int first = 0; first < p.size; first += GROUP) {
        Value value[GROUP];
#pragma unroll
        for (int k = 0; k < GROUP; k++) value[k] = first + k < p.size ? u[(first + k) * basis.stride] : 0;
#pragma unroll
        for (int k = 0; k < GROUP; k++)
            if (first + k < p.size) sum += p.coefficient[first + k] * value[k];
    }
    return sum;
}

/* Runs from the end, where the projection has left the vectors in L2. */
static __global__ void __launch_bounds__(BLOCK)
    combine_kernel(Basis basis, Batch batch, Projection *first, const double *w, double *out, bool append,
                   double *block_sums) {
    const int width = 1 << batch.log2_width, column = threadIdx.x & (width - 1);
    await_earlier_kernels();
    const bool halted = batch_halted(batch, column);
    const Projection p = *projection_of(batch, column, first);
    if (__all_sync(ALL_LANES, halted)) return;
    const Offset count = (Offset)basis.rows << batch.log2_width;
    double square[1] = {};
    for (Offset piece = divide_up(count, BLOCK) - 1 - blockIdx.x; piece >= 0 && !halted; piece -= gridDim.x) {
        const Offset i = piece * BLOCK + threadIdx.x;
        if (i >= count) continue;
        const double own = w ? w[i] : 0,
                     sum = p.single ? combination<float>(basis, p, i) : combination<double>(basis, p, i);
        const double value = basis_append(basis, p.single, p.size, i, w ? p.scale * own + sum : sum, append);
        out[i] = value, square[0] += value * value;
    }
    if (grid_sum(square, width, block_sums, blockIdx.x, gridDim.x) && !halted)
        projection_of(batch, column, first)->square = square[0];
}

void basis_project_on_gpu(const Basis *basis, const Batch *batch, Projection *p, const double *w) {
    Device *device = batch->device;
    const Offset groups = divide_up(basis->capacity, GROUP),
                 wanted = groups * divide_up((Offset)basis->rows << batch->log2_width, 2 * BLOCK);
    const int blocks = gpu_resident_blocks(device, (const void *)project_kernel, BLOCK,
                                           MIN(wanted, (Offset)MAX_PROJECTING_BLOCKS));
    launch(device, project_kernel, {MAX(blocks, groups)}, *basis, *batch, p, w, device->gpu->block_sums);
}

void basis_combine_on_gpu(const Basis *basis, const Batch *batch, Projection *p, const double *w, double *out,
                          bool append) {
    Device *device = batch->device;
    const Offset wanted = divide_up((Offset)basis->rows << batch->log2_width, BLOCK);
    launch(device, combine_kernel, {gpu_resident_blocks(device, (const void *)combine_kernel, BLOCK, wanted)},
           *basis, *batch, p, w, out, append, device->gpu->block_sums);
}
