/* The CUDA back end: opening a GPU, memory and launches. */
#include "kernel.h"
#include <cuda.h>
#include <stdio.h>

void gpu_check(Device *device, cudaError_t error) {
    if (error == cudaSuccess) return;
    cudaGetLastError();
    device_fail(device, error == cudaErrorMemoryAllocation ? KRYSP_OUT_OF_MEMORY : KRYSP_DEVICE_ERROR,
                "CUDA: %s", cudaGetErrorString(error));
}

static void fill(Device *device, void *to, int byte, size_t bytes) {
    device->gpu->follows_kernel = false;
    if (device->gpu->recording.graph) return record_fill(device, to, byte, bytes);
    gpu_check(device, cudaMemsetAsync(to, byte, bytes, device->gpu->stream));
}

static void wait(Device *device) { gpu_check(device, cudaStreamSynchronize(device->gpu->stream)); }

static void close_gpu(Device *device, void *resource) {
    Gpu *gpu = (Gpu *)resource;
    cudaStreamSynchronize(gpu->main);
    for (cudaStream_t stream : {gpu->own, gpu->side})
        if (stream) cudaStreamDestroy(stream);
    for (cudaEvent_t event : {gpu->fork, gpu->paces[0], gpu->paces[1]})
        if (event) cudaEventDestroy(event);
    for (cudaEvent_t event : gpu->staged)
        if (event) cudaEventDestroy(event);
    if (gpu->pool) pool_leave(gpu->ordinal, device->peak_bytes);
    cudaFreeHost(gpu->mapped), cudaFreeHost(gpu->staging);
}

static __global__ void probe() {}

static void *driver_function(const char *name) {
    void *function = nullptr;
    cudaGetDriverEntryPointByVersion(name, &function, 13000, cudaEnableDefault);
    return function;
}

/* The caller's context is saved, not its GPU's number: setting that again would start GPU 0 in a thread that
 * has never used one. The relaxed mode keeps our waits and another thread's capture from failing each other.
 */
static cudaError_t make_current(Device *device, int *ordinal) {
    static const auto get_context = (decltype(&cuCtxGetCurrent))driver_function("cuCtxGetCurrent");
    int current = -1;
    cudaError_t error = cudaGetDevice(&current);
    if (error || !get_context) return error ? error : cudaErrorInsufficientDriver;
    CUcontext context = nullptr;
    get_context(&context);
    if (*ordinal < 0) *ordinal = current;
    if ((!context || current != *ordinal) && (error = cudaSetDevice(*ordinal))) return error;
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    if (!device->caller.saved) device->caller = {true, context, mode};
    return cudaSuccess;
}

static const char *why_unusable(Device *device, int *ordinal, cudaFuncAttributes *built) {
    cudaError_t error = make_current(device, ordinal);
    if (!error) error = cudaFuncGetAttributes(built, probe);
    if (error) return cudaGetLastError(), cudaGetErrorString(error);
    for (cudaDeviceAttr needed : {cudaDevAttrMemoryPoolsSupported, cudaDevAttrCooperativeLaunch}) {
        int has = 0;
        cudaDeviceGetAttribute(&has, needed, *ordinal);
        if (!has) return "the GPU lacks memory pools or cooperative launches";
    }
    return nullptr;
}

const char *device_open_gpu(Device *device, int ordinal, void *const *stream) {
    static const Backend backend = {pool_allocate, pool_release, gpu_holds, gpu_copy, gpu_fetch,
                                    fill,          wait,         gpu_scan,  gpu_sort};
    cudaFuncAttributes built;
    if (const char *why = why_unusable(device, &ordinal, &built)) return why;
    Gpu *gpu = HOST_NEW(&device->lasting, Gpu, 1);
    arena_defer(&device->lasting, close_gpu, gpu);
    gpu->ordinal = ordinal;
    gpu->can_overlap = built.ptxVersion >= 90;

    cudaDeviceProp properties;
    gpu_check(device, cudaGetDeviceProperties(&properties, ordinal));
    snprintf(device->hardware, sizeof device->hardware, "%s", properties.name);
    device->processors = properties.multiProcessorCount;

    /* Our own stream is a blocking one: it waits for what the caller queued on the default stream. */
    if (!stream) gpu_check(device, cudaStreamCreate(&gpu->own));
    gpu->stream = gpu->main = stream ? (cudaStream_t)*stream : gpu->own;
    gpu_check(device, cudaStreamCreateWithFlags(&gpu->side, cudaStreamNonBlocking));
    for (cudaEvent_t *event : {&gpu->fork, gpu->paces, gpu->paces + 1})
        gpu_check(device, cudaEventCreateWithFlags(event, cudaEventDisableTiming));
    for (cudaEvent_t &event : gpu->staged)
        gpu_check(device, cudaEventCreateWithFlags(&event, cudaEventDisableTiming));

    gpu_check(device, pool_join(ordinal, &gpu->pool));
    gpu_check(device, cudaHostAlloc(&gpu->mapped, sizeof *gpu->mapped, cudaHostAllocMapped));

    device->host = HOST_NEW(&device->lasting, Device, 1);
    device->host->owner = device, device->host->backend = &cpu_backend, device->host->processors = 1;
    device->gpu = gpu, device->backend = &backend;
    device->signals = gpu->mapped->signals;
    gpu->block_sums =
        DEVICE_FILLED(&device->lasting, double, MAX_SUMMING_BLOCKS *MAX_WIDTH *MAX_SUMS, PENDING_BYTE);
    gpu->ticket = DEVICE_NEW(&device->lasting, unsigned long long, 1);
    device->zeros = DEVICE_ZEROS(&device->lasting, double, 8);
    return nullptr;
}

int device_gpu_count(void) {
    int count = 0;
    if (cudaGetDeviceCount(&count)) return cudaGetLastError(), 0;
    return count;
}

void device_enter(Device *device) {
    if (!device->gpu) return;
    make_current(device, &device->gpu->ordinal);
    device->gpu->follows_kernel = false;
}

void device_leave(Device *device) {
    if (!device->caller.saved) return;
    static const auto set_context = (decltype(&cuCtxSetCurrent))driver_function("cuCtxSetCurrent");
    auto mode = (cudaStreamCaptureMode)device->caller.capture_mode;
    cudaThreadExchangeStreamCaptureMode(&mode);
    set_context((CUcontext)device->caller.context);
    device->caller = {};
}

void device_abandon(Device *device) {
    Gpu *gpu = device->gpu;
    if (!gpu) return;
    if (gpu->recording.graph) cudaGraphDestroy(gpu->recording.graph);
    gpu->recording = {}, gpu->in_side_branch = device->iterating = false;
    gpu->stream = gpu->main;
    cudaStreamSynchronize(gpu->side), cudaStreamSynchronize(gpu->main), cudaGetLastError();
}

int gpu_resident_blocks(Device *device, const void *kernel, int threads, Offset wanted, size_t shared_bytes) {
    int each = 1;
    if (wanted > device->processors)
        gpu_check(device,
                  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, shared_bytes));
    return (int)MIN(wanted, MIN(each * device->processors, MAX_SUMMING_BLOCKS));
}

void gpu_launch(Device *device, const void *kernel, Shape shape, void **arguments) {
    Gpu *gpu = device->gpu;
    if (shape.blocks == 0) return;
    const bool overlaps = !shape.all_resident && gpu->can_overlap && gpu->follows_kernel;
    gpu->follows_kernel = !shape.all_resident, device->launches++;
    if (gpu->recording.graph) return record_kernel(device, kernel, shape, arguments, overlaps);
    cudaLaunchAttribute attribute = {};
    if (shape.all_resident) attribute.id = cudaLaunchAttributeCooperative, attribute.val.cooperative = 1;
    if (overlaps) {
        attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attribute.val.programmaticStreamSerializationAllowed = 1;
    }
    const cudaLaunchConfig_t config = {dim3(shape.blocks, shape.layers),
                                       dim3(shape.threads),
                                       shape.shared_bytes,
                                       gpu->stream,
                                       &attribute,
                                       attribute.id != cudaLaunchAttributeIgnore};
    gpu_check(device, cudaLaunchKernelExC(&config, kernel, arguments));
}

void device_settle(Device *device) {
    if (device->gpu) device->gpu->follows_kernel = false;
}

void device_pace(Device *device) {
    Gpu *gpu = device->gpu;
    if (!gpu) return;
    gpu_check(device, cudaEventRecord(gpu->paces[gpu->pace], gpu->stream));
    gpu_check(device, cudaEventSynchronize(gpu->paces[gpu->pace ^= 1]));
}

void *device_stream(Device *device) { return device->gpu ? device->gpu->stream : nullptr; }
