/* Copies to and from the GPU. */
#include "kernel.h"

static cudaPointerAttributes attributes_of(Device *device, const void *memory) {
    cudaPointerAttributes attributes;
    gpu_check(device, cudaPointerGetAttributes(&attributes, memory));
    return attributes;
}

bool gpu_holds(Device *device, const void *memory) {
    const cudaPointerAttributes attributes = attributes_of(device, memory);
    return attributes.type == cudaMemoryTypeDevice && attributes.device == device->gpu->ordinal;
}

/* Large pageable arrays pass through a ring of pinned buffers: all threads fill or drain one while
 * others are on the bus. The driver's own staging uses one thread. */
static void copy_staged(Device *device, char *to, const char *from, size_t bytes, bool upload) {
    Gpu *gpu = device->gpu;
    if (!gpu->staging)
        gpu_check(device, cudaHostAlloc(&gpu->staging, STAGES * STAGING_BYTES, cudaHostAllocDefault));
    const Offset pieces = divide_up(bytes, STAGING_BYTES);
    const auto buffer = [&](Offset piece) { return gpu->staging + piece % STAGES * STAGING_BYTES; };
    const auto size = [&](Offset piece) { return MIN((size_t)STAGING_BYTES, bytes - piece * STAGING_BYTES); };
    const auto on_host = [&](Offset piece) {
        gpu_check(device, cudaEventSynchronize(gpu->staged[piece % STAGES]));
        if (upload)
            host_copy(buffer(piece), from + piece * STAGING_BYTES, size(piece));
        else
            host_copy(to + piece * STAGING_BYTES, buffer(piece), size(piece));
    };
    for (Offset piece = 0; piece < pieces; piece++) {
        const size_t at = piece * STAGING_BYTES;
        if (upload) on_host(piece);
        gpu_check(device,
                  cudaMemcpyAsync(upload ? to + at : buffer(piece), upload ? buffer(piece) : from + at,
                                  size(piece), cudaMemcpyDefault, gpu->stream));
        gpu_check(device, cudaEventRecord(gpu->staged[piece % STAGES], gpu->stream));
        if (!upload && piece > 0) on_host(piece - 1);
    }
    if (!upload) on_host(pieces - 1);
}

void gpu_copy(Device *device, void *to, const void *from, size_t bytes) {
    if (device->gpu->recording.graph) return device_settle(device), record_copy(device, to, from, bytes);
    device->gpu->follows_kernel = false;
    if (bytes >= 2 * STAGING_BYTES) {
        const bool upload = attributes_of(device, from).type == cudaMemoryTypeUnregistered;
        if (upload != (attributes_of(device, to).type == cudaMemoryTypeUnregistered))
            return copy_staged(device, (char *)to, (const char *)from, bytes, upload);
    }
    gpu_check(device, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, device->gpu->stream));
}
