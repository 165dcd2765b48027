#include "check.cuh"
#include <algorithm>
#include <chrono>
#include <cmath>

const char *gpu_name(void) {
    static cudaDeviceProp properties;
    CHECK(cudaGetDeviceProperties(&properties, 0));
    return properties.name;
}

void *gpu_allocate(size_t bytes) {
    void *device;
    CHECK(cudaMalloc(&device, bytes));
    return device;
}

void *gpu_upload(const void *host, size_t bytes) {
    void *device = gpu_allocate(bytes);
    CHECK(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice));
    return device;
}

void gpu_download(void *host, const void *device, size_t bytes) {
    CHECK(cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost));
}

void gpu_zero(void *device, size_t bytes) { CHECK(cudaMemset(device, 0, bytes)); }

void gpu_free(void *device) { CHECK(cudaFree(device)); }

double gpu_clock_ms(void) {
    CHECK(cudaDeviceSynchronize());
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::milli>(now).count();
}

double gpu_copy_bytes_per_ms(void) {
    const size_t bytes = size_t(1) << 30;
    void *from = gpu_allocate(bytes), *to = gpu_allocate(bytes);
    gpu_zero(from, bytes);
    const auto copy = [&] { CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice)); };
    double fastest = INFINITY;
    for (int run = 0; run < 5; run++) fastest = std::min(fastest, mean_ms(copy, 8));
    gpu_free(from);
    gpu_free(to);
    return 2.0 * bytes / fastest;
}
