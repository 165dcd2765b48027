/* Arenas, failure, and the calls that both back ends answer. */
#include "device.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct Holding {
    Holding *older;
    void (*release)(Device *, void *);
    void *resource;
    size_t device_bytes;
};

void device_init(Device *device) { *device = (Device){.lasting = {device, NULL}, .scratch = {device, NULL}}; }

void device_close(Device *device) {
    arena_release(&device->scratch);
    arena_release(&device->lasting);
    device->backend = NULL, device->gpu = NULL;
}

void device_fail(Device *device, krysp_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(device->message, sizeof device->message, format, arguments);
    va_end(arguments);
    device->status = status;
    longjmp(*device->on_failure, 1);
}

void device_fail_in_row(Device *device, Offset row, const char *cause) {
    device->failing_row = row + device->first_row;
    device_fail(device, KRYSP_BAD_INPUT, "row %lld: %s", (long long)device->failing_row, cause);
}

/* Takes `resource` into the arena, or releases it and fails. */
static Holding *hold(Arena *arena, void (*release)(Device *, void *), void *resource) {
    Device *device = arena->device;
    Holding *holding = ++device->allocations == device->failing_allocation ? NULL : malloc(sizeof *holding);
    if (!holding) {
        release(device, resource);
        device_fail(device, KRYSP_OUT_OF_MEMORY, "out of host memory");
    }
    *holding = (Holding){arena->newest, release, resource, 0};
    return arena->newest = holding;
}

void arena_defer(Arena *arena, void (*release)(Device *, void *), void *resource) {
    hold(arena, release, resource);
}

void arena_release_to(Arena *arena, Holding *mark) {
    while (arena->newest != mark) {
        Holding *holding = arena->newest;
        arena->newest = holding->older;
        holding->release(arena->device, holding->resource);
        arena->device->bytes -= holding->device_bytes;
        free(holding);
    }
}

void *arena_device_bytes(Arena *arena, Offset count, size_t size) {
    Device *device = arena->device;
    size_t bytes = 0;
    const bool fits = !__builtin_mul_overflow(count > 0 ? count : 1, size, &bytes);
    void *memory = fits ? device->backend->allocate(device, bytes) : NULL;
    if (!memory)
        device_fail(device, KRYSP_OUT_OF_MEMORY, "out of %s memory: %.3g GB more were needed beside %.3g GB",
                    device->gpu ? "GPU" : "host", 1e-9 * (double)count * (double)size,
                    1e-9 * (double)device->bytes);
    hold(arena, device->backend->release, memory)->device_bytes = bytes;
    device->bytes += bytes;
    if (device->bytes > device->peak_bytes) device->peak_bytes = device->bytes;
    if (device->testing) device_fill(device, memory, 0xfe, bytes);
    return memory;
}

void *arena_device_filled(Arena *arena, Offset count, size_t size, int byte) {
    void *memory = arena_device_bytes(arena, count, size);
    device_fill(arena->device, memory, byte, count * size);
    return memory;
}

void *arena_device_copy(Arena *arena, const void *from, Offset count, size_t size) {
    void *memory = arena_device_bytes(arena, count, size);
    device_copy(arena->device, memory, from, count * size);
    return memory;
}

static void release_host(Device *device __attribute__((unused)), void *memory) { free(memory); }

void *arena_host_bytes(Arena *arena, Offset count, size_t size) {
    void *memory = calloc(count > 0 ? count : 1, size);
    if (!memory) device_fail(arena->device, KRYSP_OUT_OF_MEMORY, "out of host memory");
    hold(arena, release_host, memory);
    return memory;
}

static void release_nested(Device *device __attribute__((unused)), void *arena) { arena_release(arena); }

Arena *arena_nested(Arena *parent) {
    Arena *arena = HOST_NEW(parent, Arena, 1);
    arena->device = parent->device;
    hold(parent, release_nested, arena);
    return arena;
}

void arena_move(Arena *to, Arena *from) {
    arena_release(to);
    to->newest = from->newest, from->newest = NULL;
}

void device_copy(Device *device, void *to, const void *from, size_t bytes) {
    if (bytes) device->backend->copy(device, to, from, bytes);
}

void device_fill(Device *device, void *to, int byte, size_t bytes) {
    if (bytes) device->backend->fill(device, to, byte, bytes);
}

void device_wait(Device *device) { device->backend->wait(device); }

void device_fetch(Device *device, void *to_host, const void *from, size_t bytes) {
    device->backend->fetch(device, to_host, from, bytes);
}

bool device_holds(Device *device, const void *memory) { return device->backend->holds(device, memory); }

const void *device_view(Device *device, const void *memory, size_t bytes) {
    return device_holds(device, memory) ? memory : DEVICE_COPY(&device->scratch, char, memory, (Offset)bytes);
}

void *worker_space(Device *worker, void *memory, size_t bytes) {
    return worker->owner && memory ? HOST_NEW(&worker->owner->scratch, char, (Offset)bytes) : memory;
}

void *worker_view(Device *worker, const void *memory, size_t bytes) {
    void *view = worker_space(worker, (void *)memory, bytes);
    if (view != memory) device_fetch(worker->owner, view, memory, bytes);
    return view;
}

void worker_return(Device *worker, void *memory, const void *view, size_t bytes) {
    if (worker->owner) device_copy(worker->owner, memory, view, bytes);
}

void device_scan(Device *device, Offset *values, Offset count) {
    Holding *mark = scratch_mark(device);
    if (count) device->backend->scan(device, values, count);
    scratch_release(device, mark);
}

Offset device_scan_total(Device *device, Offset *values, Offset count) {
    Offset total = 0;
    device_scan(device, values, count + 1);
    device_fetch(device, &total, values + count, sizeof total);
    return total;
}

void device_sort(Device *device, uint64_t *keys, Index *values, Offset count, int bits) {
    Holding *mark = scratch_mark(device);
    if (count > 1) device->backend->sort(device, keys, values, count, bits);
    scratch_release(device, mark);
}

double wall_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double host_memory(void) { return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE); }
