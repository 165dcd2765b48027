/* Team kernels as nvcc sees them. Part of team.h. */
#pragma once

enum {
    TEAM_BLOCK = 128,
    SPACE_A_WARP = 8 << 10,   /* leaves a multiprocessor enough warps to hide latency */
    UNASKED_SPACE = 48 << 10, /* a block gets this much shared memory without asking */
    THREADS_TO_FILL = 1024    /* a multiprocessor */
};

template <class Body, class Job, int B>
__global__ void __launch_bounds__(TEAM_BLOCK)
    team_kernel(Index nodes, int log2_size, int bytes, const __grid_constant__ Job job) {
    extern __shared__ double spaces[];
    await_earlier_kernels();
    const int size = 1 << log2_size, lane = threadIdx.x & (size - 1), first_lane = threadIdx.x % WARP - lane;
    const Offset node = ((Offset)blockIdx.x * blockDim.x + threadIdx.x) >> log2_size;
    if (node >= nodes) return;
    const Team team = {lane, size, first_lane, ALL_LANES >> (WARP - size) << first_lane};
    Body::run(B, team, (Index)node, Space{(char *)spaces + (threadIdx.x >> log2_size) * bytes, 0}, &job);
}

/* Small teams waste the fewest lanes. They grow until their spaces fit and the GPU is full. */
template <class Body, class Job> void launch_teams(Device *device, Demand demand, const Job *job) {
    const int bytes = demand.bytes | 8; /* an odd number of doubles spreads teams over the banks */
    int size = 1;
    while (size < demand.useful_lanes && size < WARP &&
           (WARP / size * bytes > SPACE_A_WARP ||
            (Offset)demand.nodes * size < THREADS_TO_FILL * device->processors))
        size *= 2;
    while (WARP / size * bytes > MOST_SPACE) size *= 2;
    int threads = TEAM_BLOCK;
    while (threads > WARP && threads / size * bytes > UNASKED_SPACE / 2) threads /= 2;

    const auto kernel = demand.block == 1   ? team_kernel<Body, Job, 1>
                        : demand.block == 2 ? team_kernel<Body, Job, 2>
                                            : team_kernel<Body, Job, 3>;
    const Shape shape = {divide_up((Offset)demand.nodes * size, threads), threads,
                         (size_t)(threads / size * bytes)};
    if (shape.shared_bytes > UNASKED_SPACE)
        gpu_check(device,
                  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, MOST_SPACE));
    launch(device, kernel, shape, demand.nodes, __builtin_ctz(size), bytes, *job);
}

#define TEAM_KERNEL(name, Job)                                                                               \
    TEAM_BODY(name, Job);                                                                                    \
    KERNEL_BODY(name, );                                                                                     \
    extern "C" const auto name##_on_gpu = &launch_teams<name##_body, Job>;                                   \
    TEAM_BODY(name, Job)
