/* Where the work runs: memory, copies, scan, sort and replay, on the CPU or on one GPU.
 * Work is queued in order; only device_fetch and device_wait wait for it.
 * A failure jumps to the API call that is running, so callers check nothing. Arenas own all memory. */
#pragma once
#include "krysp.h"
#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define C_BEGIN extern "C" {
#define C_END }
#else
#define C_BEGIN
#define C_END
#endif

C_BEGIN

typedef int32_t Index;  /* a row, a column or a node */
typedef int64_t Offset; /* a place in storage */

enum {
    LOG2_MAX_WIDTH = 3,
    MAX_WIDTH = 1 << LOG2_MAX_WIDTH, /* columns of a vector */
    MAX_SUMS = 4,                    /* of one kernel */
    MAX_PARTS = 256                  /* into which the CPU cuts a sum, whatever its threads */
};

typedef struct Device Device;
typedef struct Gpu Gpu;
typedef struct Graph Graph;
typedef struct Holding Holding;

/* Owns memory and other resources, and releases them newest first. */
typedef struct {
    Device *device;
    Holding *newest;
} Arena;

typedef struct {
    void *(*allocate)(Device *, size_t bytes); /* NULL when exhausted */
    void (*release)(Device *, void *memory);
    bool (*holds)(Device *, const void *memory);
    void (*copy)(Device *, void *to, const void *from, size_t bytes);
    void (*fetch)(Device *, void *to_host, const void *from, size_t bytes);
    void (*fill)(Device *, void *to, int byte, size_t bytes);
    void (*wait)(Device *);
    void (*scan)(Device *, Offset *values, Offset count);
    void (*sort)(Device *, uint64_t *keys, Index *values, Offset count, int bits);
} Backend;

extern const Backend cpu_backend;

/* The state of CUDA in the calling thread, to put back on leaving. */
typedef struct {
    bool saved;
    void *context;
    int capture_mode;
} ThreadState;

struct Device {
    const Backend *backend; /* NULL until opened */
    Gpu *gpu;               /* NULL on the CPU */
    Device *host;           /* a worker for sequential steps: see worker_view. The CPU is its own */
    Device *owner;          /* of a GPU's host, which has no memory of its own; else NULL */
    ThreadState caller;
    char hardware[256];
    int processors;         /* multiprocessors, or threads */
    Arena lasting, scratch; /* scratch is a stack: see scratch_mark */
    volatile int *signals;  /* MAX_WIDTH words that kernels write and the host reads at any time */
    void *zeros;            /* a few words */
    double *part_sums;      /* of the CPU's loops */
    bool downward;          /* the next vector kernel starts where the last one left the cache warm */
    bool iterating;         /* sums may follow `downward`, which then does not depend on earlier work */
    size_t bytes, peak_bytes;
    int64_t allocations, launches;

    bool testing;               /* poison new memory; on the CPU, run loops backwards */
    int64_t failing_allocation; /* for tests: the count at which memory runs out, or 0 */

    jmp_buf *on_failure;
    krysp_status status;
    char message[1024];
    int first_row;      /* what the caller calls row 0 */
    Offset failing_row; /* in the caller's numbering, or -1 */
};

/* Where the two back ends take different algorithms, the tests run the GPU's on the CPU as well. */
static inline bool works_like_gpu(const Device *device) { return device->gpu || device->testing; }

void device_init(Device *device);
void device_open_cpu(Device *device);
/* Opens GPU `ordinal` (-1: the current one) on `*stream`, or on a stream of its own if that is NULL.
 * Returns NULL, or why there is no GPU. */
const char *device_open_gpu(Device *device, int ordinal, void *const *stream);
void device_close(Device *device);
int device_gpu_count(void);

/* Later work goes to `stream`, after what is queued already. */
void device_set_stream(Device *device, void *stream);

/* Where work is queued now; NULL on the CPU. */
void *device_stream(Device *device);

/* Bracket each API call: they make the device's GPU current, and put back the caller's context. */
void device_enter(Device *device);
void device_leave(Device *device);

/* After a failure: ends a recording or a fork, and waits for what is queued. */
void device_abandon(Device *device);

__attribute__((noreturn, format(printf, 3, 4))) void device_fail(Device *device, krysp_status status,
                                                                 const char *format, ...);

/* Bad input, with the row named as the caller would. */
__attribute__((noreturn)) void device_fail_in_row(Device *device, Offset row, const char *cause);

/* ---- Memory ---- */

void *arena_device_bytes(Arena *arena, Offset count, size_t size); /* not initialised */
void *arena_device_filled(Arena *arena, Offset count, size_t size, int byte);
void *arena_device_copy(Arena *arena, const void *from, Offset count, size_t size);
void *arena_host_bytes(Arena *arena, Offset count, size_t size); /* zeroed */
void arena_defer(Arena *arena, void (*release)(Device *, void *), void *resource);
void arena_release_to(Arena *arena, Holding *mark);
static inline void arena_release(Arena *arena) { arena_release_to(arena, NULL); }

#define DEVICE_NEW(arena, Type, count) ((Type *)arena_device_bytes(arena, count, sizeof(Type)))
#define DEVICE_FILLED(arena, Type, count, byte)                                                              \
    ((Type *)arena_device_filled(arena, count, sizeof(Type), byte))
#define DEVICE_ZEROS(arena, Type, count) DEVICE_FILLED(arena, Type, count, 0)
#define DEVICE_COPY(arena, Type, from, count) ((Type *)arena_device_copy(arena, from, count, sizeof(Type)))
#define HOST_NEW(arena, Type, count) ((Type *)arena_host_bytes(arena, count, sizeof(Type)))

/* A function frees its scratch with these two. So its result never goes to the scratch arena,
 * unless it says that it takes no mark; arena_nested gives an arena for passing results. */
static inline Holding *scratch_mark(Device *device) { return device->scratch.newest; }
static inline void scratch_release(Device *device, Holding *mark) {
    arena_release_to(&device->scratch, mark);
}

/* An arena that ends with `parent`, or sooner by arena_release. */
Arena *arena_nested(Arena *parent);

/* `to` releases what it holds, and takes over what `from` does. */
void arena_move(Arena *to, Arena *from);

/* Either side may be on the host. A host source may be reused at once. */
void device_copy(Device *device, void *to, const void *from, size_t bytes);
void device_fill(Device *device, void *to, int byte, size_t bytes);
void device_fetch(Device *device, void *to_host, const void *from, size_t bytes);
void device_wait(Device *device);
bool device_holds(Device *device, const void *memory);

/* The caller's array where kernels can read it: itself, or a copy in scratch. Takes no mark. */
const void *device_view(Device *device, const void *memory, size_t bytes);

/* A device's array where its `worker`, which is that device or its host, can read it: itself, or a copy in
 * scratch. NULL stays NULL. Takes no mark. */
void *worker_view(Device *worker, const void *memory, size_t bytes);

/* The same without the contents, for the worker to write; worker_return then puts them in place. */
void *worker_space(Device *worker, void *memory, size_t bytes);
void worker_return(Device *worker, void *memory, const void *view, size_t bytes);

#define WORKER_VIEW(worker, Type, memory, count) ((Type *)worker_view(worker, memory, (count) * sizeof(Type)))

/* ---- Whole-array operations ---- */

/* values[i] becomes the sum of those before it. */
void device_scan(Device *device, Offset *values, Offset count);

/* The same over count + 1 values, of which the last need not be set. Waits, and returns the total. */
Offset device_scan_total(Device *device, Offset *values, Offset count);

/* Stable sort by the low `bits` of the keys. `values` may be NULL. */
void device_sort(Device *device, uint64_t *keys, Index *values, Offset count, int bits);

/* How many bits hold every number below `limit`. */
static inline int bits_below(Offset limit) { return limit > 1 ? 64 - __builtin_clzll(limit - 1) : 1; }

/* ---- Control ---- */

/* Records what `work` queues, with the arguments frozen, in place of `*graph` (NULL at first).
 * The CPU records nothing and leaves NULL. */
void graph_record(Arena *arena, Graph **graph, void (*work)(void *), void *context);
void graph_replay(Device *device, Graph *graph);

/* No later kernel starts before the queued ones end, so it may read their results before it calls
 * await_earlier_kernels. Also call it after queueing work by any other route than this layer. */
void device_settle(Device *device);

/* Waits for the work queued before the previous call, so that the host stays one step ahead. */
void device_pace(Device *device);

/* Work queued between fork and switch may run beside that between switch and join.
 * Each branch must queue something, and the first must take no sums. */
void device_fork(Device *device);
void device_switch(Device *device);
void device_join(Device *device);

/* ---- The host ---- */

double wall_seconds(void);

/* All its memory, in bytes. */
double host_memory(void);

/* memcpy on all threads. */
void host_copy(void *to, const void *from, size_t bytes);

C_END
