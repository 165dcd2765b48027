// Ends the benchmark when a call of CUDA, cuSPARSE or cuBLAS fails. Each reports success as 0.
#pragma once
#include "gpu.h"
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

inline void check_status(int status, const char *call, const char *file, int line) {
    if (!status) return;
    std::fprintf(stderr, "\n%s:%d: %s returned %d; CUDA's last error: %s\n", file, line, call, status,
                 cudaGetErrorString(cudaGetLastError()));
    std::exit(2);
}

#define CHECK(call) check_status((int)(call), #call, __FILE__, __LINE__)

template <class Work> double mean_ms(Work work, int repeats = 1) {
    const double start = gpu_clock_ms();
    for (int r = 0; r < repeats; r++) work();
    return (gpu_clock_ms() - start) / repeats;
}
