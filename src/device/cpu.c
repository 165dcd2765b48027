/* The OpenMP back end. */
#include "kernel.h"
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static void *allocate(Device *device UNUSED, size_t bytes) {
    const bool huge = bytes >= (size_t)2 * HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : CACHE_LINE, bytes)) return NULL;
    if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void release(Device *device UNUSED, void *memory) { free(memory); }
static bool holds(Device *device UNUSED, const void *memory UNUSED) { return true; }
static void wait(Device *device UNUSED) {}

void host_copy(void *to, const void *from, size_t bytes) {
    const size_t piece = 64 << 10;
#pragma omp parallel for schedule(dynamic) if (bytes > 8 * piece)
    for (size_t at = 0; at < bytes; at += piece)
        memcpy((char *)to + at, (const char *)from + at, MIN(piece, bytes - at));
}

static void copy(Device *device UNUSED, void *to, const void *from, size_t bytes) {
    host_copy(to, from, bytes);
}

static void fill(Device *device UNUSED, void *to, int byte, size_t bytes) {
#pragma omp parallel for if (bytes > HUGE_PAGE)
    for (size_t at = 0; at < bytes; at += HUGE_PAGE)
        memset((char *)to + at, byte, MIN(HUGE_PAGE, bytes - at));
}

static void scan(Device *device UNUSED, Offset *values, Offset count) {
    uint64_t total = 0; /* unsigned, as the last value may be anything */
    for (Offset i = 0; i < count; i++) {
        const uint64_t value = values[i];
        values[i] = (Offset)total, total += value;
    }
}

/* Least-significant-digit radix sort; each part of the array counts and moves its own keys. */
static void sort(Device *device, uint64_t *keys, Index *values, Offset count, int bits) {
    const int parts = count > 100000 ? device->processors : 1;
    Offset *place = DEVICE_NEW(&device->scratch, Offset, (Offset)DIGITS * parts);
    uint64_t *key[2] = {keys, DEVICE_NEW(&device->scratch, uint64_t, count)};
    Index *value[2] = {values, values ? DEVICE_NEW(&device->scratch, Index, count) : NULL};
    int from = 0;
    for (int shift = 0; shift < bits; shift += DIGIT_BITS, from = !from) {
        const uint64_t mask = (1U << MIN(DIGIT_BITS, bits - shift)) - 1;
#pragma omp parallel for if (parts > 1)
        for (int part = 0; part < parts; part++) {
            Offset counts[DIGITS] = {0};
            for (Offset i = count * part / parts; i < count * (part + 1) / parts; i++)
                counts[key[from][i] >> shift & mask]++;
            for (int digit = 0; digit < DIGITS; digit++) place[digit * parts + part] = counts[digit];
        }
        scan(device, place, (Offset)DIGITS * parts);
#pragma omp parallel for if (parts > 1)
        for (int part = 0; part < parts; part++) {
            Offset next[DIGITS];
            for (int digit = 0; digit < DIGITS; digit++) next[digit] = place[digit * parts + part];
            for (Offset i = count * part / parts; i < count * (part + 1) / parts; i++) {
                const Offset to = next[key[from][i] >> shift & mask]++;
                key[!from][to] = key[from][i];
                if (values) value[!from][to] = value[from][i];
            }
        }
    }
    if (from) host_copy(keys, key[1], count * sizeof *keys);
    if (from && values) host_copy(values, value[1], count * sizeof *values);
}

const Backend cpu_backend = {allocate, release, holds, copy, copy, fill, wait, scan, sort};

void device_open_cpu(Device *device) {
    device->processors = omp_get_max_threads();
    snprintf(device->hardware, sizeof device->hardware, "%d thread%s", device->processors,
             device->processors > 1 ? "s" : "");
    device->signals = HOST_NEW(&device->lasting, int, MAX_WIDTH);
    device->zeros = HOST_NEW(&device->lasting, double, 8);
    device->part_sums = HOST_NEW(&device->lasting, double, (Offset)MAX_PARTS *MAX_WIDTH *MAX_SUMS);
    device->host = device, device->backend = &cpu_backend;
}

void cpu_total(const Batch *batch, int parts, int column, double *sum) {
    for (int k = 0; k < MAX_SUMS; k++) sum[k] = 0;
    for (int part = 0; part < parts; part++)
        for (int k = 0; k < MAX_SUMS; k++) sum[k] += cpu_part_sums(batch, part, column)[k];
}

#if !KRYSP_CUDA
const char *device_open_gpu(Device *device UNUSED, int ordinal UNUSED, void *const *stream UNUSED) {
    return "this build has no CUDA support";
}
int device_gpu_count(void) { return 0; }
void device_set_stream(Device *device UNUSED, void *stream UNUSED) {}
void *device_stream(Device *device UNUSED) { return NULL; }
void device_enter(Device *device UNUSED) {}
void device_leave(Device *device UNUSED) {}
void device_abandon(Device *device UNUSED) {}
void graph_record(Arena *arena UNUSED, Graph **graph UNUSED, void (*work)(void *) UNUSED,
                  void *context UNUSED) {}
void graph_replay(Device *device UNUSED, Graph *graph UNUSED) {}
void device_settle(Device *device UNUSED) {}
void device_pace(Device *device UNUSED) {}
void device_fork(Device *device UNUSED) {}
void device_switch(Device *device UNUSED) {}
void device_join(Device *device UNUSED) {}
#endif
