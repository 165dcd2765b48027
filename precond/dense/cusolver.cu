/* cuSOLVER's dense routines with 64-bit sizes. */
#include "device/kernel.h"
#include "library.h"
#include <cusolverDn.h>

#define QUOTED(text) #text
#define FILE_OF_VERSION(major) "libcusolver.so." QUOTED(major)

namespace {

struct Cusolver {
    DenseLibrary base;
    Device *device;
    void *library;
    decltype(&cusolverDnDestroy) destroy;
    cusolverDnHandle_t handle;
    int *info;
};

void check(Cusolver *c, const char *name, cusolverStatus_t status) {
    if (status == CUSOLVER_STATUS_SUCCESS) return;
    device_fail(c->device, status == CUSOLVER_STATUS_ALLOC_FAILED ? KRYSP_OUT_OF_MEMORY : KRYSP_DEVICE_ERROR,
                "%s failed with status %d", name, status);
}

#define FUNCTION(c, name) ((decltype(&name))library_function((c)->device, (c)->library, #name))
#define CALL(c, name, ...) check(c, #name, FUNCTION(c, name)(__VA_ARGS__))

constexpr cudaDataType REAL = CUDA_R_64F;
constexpr cublasFillMode_t LOWER = CUBLAS_FILL_MODE_LOWER;

bool factorise(DenseLibrary *library, const Dense *d) {
    Cusolver *c = (Cusolver *)library;
    Device *device = c->device;
    CALL(c, cusolverDnSetStream, c->handle, device->gpu->stream);
    size_t on_device = 0, on_host = 0;
    if (d->cholesky)
        CALL(c, cusolverDnXpotrf_bufferSize, c->handle, nullptr, LOWER, d->n, REAL, d->a, d->n, REAL,
             &on_device, &on_host);
    else
        CALL(c, cusolverDnXgetrf_bufferSize, c->handle, nullptr, d->n, d->n, REAL, d->a, d->n, REAL,
             &on_device, &on_host);
    Holding *mark = scratch_mark(device);
    char *work = DEVICE_NEW(&device->scratch, char, on_device),
         *host_work = HOST_NEW(&device->scratch, char, on_host);
    if (d->cholesky)
        CALL(c, cusolverDnXpotrf, c->handle, nullptr, LOWER, d->n, REAL, d->a, d->n, REAL, work, on_device,
             host_work, on_host, c->info);
    else
        CALL(c, cusolverDnXgetrf, c->handle, nullptr, d->n, d->n, REAL, d->a, d->n, d->pivots, REAL, work,
             on_device, host_work, on_host, c->info);
    device_settle(device);
    int info = 0;
    device_fetch(device, &info, c->info, sizeof info);
    scratch_release(device, mark);
    return info == 0;
}

void solve(DenseLibrary *library, const Dense *d, bool transposed, int count, double *b) {
    Cusolver *c = (Cusolver *)library;
    CALL(c, cusolverDnSetStream, c->handle, c->device->gpu->stream);
    if (d->cholesky)
        CALL(c, cusolverDnXpotrs, c->handle, nullptr, LOWER, d->n, count, REAL, d->a, d->n, REAL, b, d->n,
             c->info);
    else
        CALL(c, cusolverDnXgetrs, c->handle, nullptr, transposed ? CUBLAS_OP_T : CUBLAS_OP_N, d->n, count,
             REAL, d->a, d->n, d->pivots, REAL, b, d->n, c->info);
    device_settle(c->device);
}

void release(Device *, void *resource) {
    Cusolver *c = (Cusolver *)resource;
    c->destroy(c->handle);
}

} // namespace

DenseLibrary *cusolver_open(Arena *arena) {
    void *library = library_load(FILE_OF_VERSION(CUSOLVER_VER_MAJOR));
    if (!library) return nullptr;
    Cusolver *c = HOST_NEW(arena, Cusolver, 1);
    c->device = arena->device, c->library = library, c->destroy = FUNCTION(c, cusolverDnDestroy);
    c->info = DEVICE_NEW(arena, int, 1);
    CALL(c, cusolverDnCreate, &c->handle);
    arena_defer(arena, release, c);
    size_t unused = 0, total = 0;
    gpu_check(c->device, cudaMemGetInfo(&unused, &total));
    c->base = {factorise, solve, 0.9 * total};
    return &c->base;
}
