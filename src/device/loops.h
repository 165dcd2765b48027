/* The kernel forms as the C compiler sees them: OpenMP loops, or a call of nvcc's launcher.
 * Part of kernel.h. */
#pragma once
#include <sched.h>

/* Calls `gpu_call` and is true on a GPU; is false otherwise. */
#if KRYSP_CUDA
#define RAN_ON_GPU(device, gpu_call) ((device)->gpu && ((gpu_call), true))
#else
#define RAN_ON_GPU(device, gpu_call) ((void)(device), false)
#endif

/* For a hot function: a second copy uses AVX2 where the processor has it. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define CPU_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define CPU_VECTORISED
#endif

enum {
    PARALLEL_MAP = 4096, /* less work than this is not worth a parallel region */
    PARALLEL_WAVE = 8192,
    ROWS_A_PART = 8192,
    ROWS_A_STRIP = 512 /* all columns of a strip stay in the first cache */
};

static inline int cpu_parts(Offset rows) { return (int)MIN(MAX_PARTS, MAX(1, rows / ROWS_A_PART)); }

static inline double *cpu_part_sums(const Batch *batch, int part, int column) {
    return batch->device->part_sums + (ptrdiff_t)(part * MAX_WIDTH + column) * MAX_SUMS;
}

static inline void cpu_part_clear(const Batch *batch, int part) {
    memset(cpu_part_sums(batch, part, 0), 0, (sizeof(double) * MAX_SUMS) << batch->log2_width);
}

/* Adds up the parts. Every sum of the CPU back end ends here. */
void cpu_total(const Batch *batch, int parts, int column, double *sum);

#define MAP_KERNEL(name, ...)                                                                                \
    extern void (*const name##_on_gpu)(Device *, Offset, __VA_ARGS__);                                       \
    KERNEL void name(Offset i UNUSED, __VA_ARGS__)

#define MAP(device, name, count, ...)                                                                        \
    do {                                                                                                     \
        const Offset count_ = (count);                                                                       \
        if (RAN_ON_GPU(device, name##_on_gpu(device, count_, __VA_ARGS__))) break;                           \
        const Offset step_ = (device)->testing ? -1 : 1, first_ = step_ < 0 ? count_ - 1 : 0;                \
        _Pragma("omp parallel for schedule(guided, 256) if (count_ > PARALLEL_MAP)") for (Offset k_ = 0;     \
                                                                                          k_ < count_; k_++) \
            name(first_ + k_ * step_, __VA_ARGS__);                                                          \
    } while (0)

#define TEST_KERNEL(name, ...)                                                                               \
    extern bool (*const name##_on_gpu)(Device *, Offset, __VA_ARGS__);                                       \
    KERNEL bool name(Offset i, __VA_ARGS__)

#define IN_PARALLEL_FOR_ANY _Pragma("omp parallel for schedule(guided, 256) reduction(|| : any_) if (many_)")

#define ANY(device, name, count, ...)                                                                        \
    __extension__({                                                                                          \
        const Offset count_ = (count);                                                                       \
        bool any_ = false, many_ = count_ > PARALLEL_MAP;                                                    \
        if (!RAN_ON_GPU(device, any_ = name##_on_gpu(device, count_, __VA_ARGS__))) {                        \
            IN_PARALLEL_FOR_ANY                                                                              \
            for (Offset k_ = 0; k_ < count_; k_++) any_ = any_ || name(k_, __VA_ARGS__);                     \
        }                                                                                                    \
        any_;                                                                                                \
    })

#define WAVE_KERNEL(name, State, ...)                                                                        \
    typedef State name##_State;                                                                              \
    extern void (*const name##_on_gpu)(Device *, Offset, Offset, __VA_ARGS__);                               \
    KERNEL bool name(Offset i, name##_State *state, __VA_ARGS__)

#define WAVE(device, name, count, breadth, ...)                                                              \
    do {                                                                                                     \
        const Offset count_ = (count), breadth_ = (breadth);                                                 \
        if (RAN_ON_GPU(device, name##_on_gpu(device, count_, breadth_, __VA_ARGS__))) break;                 \
        _Pragma("omp parallel for schedule(monotonic: dynamic, 512) if (breadth_ > PARALLEL_WAVE)") for (    \
            Offset i_ = 0; i_ < count_; i_++) for (name##_State state_ = {0};                                \
                                                   !name(i_, &state_, __VA_ARGS__);) sched_yield();          \
    } while (0)

/* Runs `statement` for each live element i_ of row row_, with the scalars s_, adding to sum_. */
#define CPU_VECTOR_LOOP(name, batch_, rows_, parts_, statement)                                              \
    _Pragma("omp parallel for schedule(static) if (parts_ > 1)") for (int part_ = 0; part_ < (parts_);       \
                                                                      part_++) {                             \
        const Offset end_ = (rows_) * (part_ + 1) / (parts_), step_ = (batch_)->device->testing ? -1 : 1;    \
        const Offset width_ = 1 << (batch_)->log2_width, jump_ = step_ * width_;                             \
        cpu_part_clear(batch_, part_);                                                                       \
        for (Offset strip_ = (rows_)*part_ / (parts_); strip_ < end_; strip_ += ROWS_A_STRIP)                \
            for (int column_ = 0; column_ < width_; column_++) {                                             \
                if (batch_halted(*(batch_), column_)) continue;                                              \
                const name##_Scalars s_ = *(name##_Scalars *)batch_scalars(*(batch_), column_);              \
                const Offset length_ = MIN(ROWS_A_STRIP, end_ - strip_);                                     \
                const Offset first_ = step_ < 0 ? strip_ + length_ - 1 : strip_;                             \
                double sum_[MAX_SUMS] = {0};                                                                 \
                for (Offset k_ = 0; k_ < length_; k_++) {                                                    \
                    const Offset row_ = first_ + k_ * step_, i_ = first_ * width_ + column_ + k_ * jump_;    \
                    statement;                                                                               \
                }                                                                                            \
                for (int k_ = 0; k_ < MAX_SUMS; k_++) cpu_part_sums(batch_, part_, column_)[k_] += sum_[k_]; \
            }                                                                                                \
    }

#define VECTOR_KERNEL(name, Scalars, ...)                                                                    \
    typedef Scalars name##_Scalars;                                                                          \
    extern void (*const name##_on_gpu)(const Batch *, Offset, __VA_ARGS__);                                  \
    KERNEL void name(Offset i UNUSED, Offset row UNUSED, const name##_Scalars *s UNUSED, __VA_ARGS__)

#define VECTOR(batch, name, rows, ...)                                                                       \
    do {                                                                                                     \
        const Batch *batch_ = (batch);                                                                       \
        const Offset rows_ = (rows);                                                                         \
        if (RAN_ON_GPU(batch_->device, name##_on_gpu(batch_, rows_, __VA_ARGS__))) break;                    \
        const int parts_ = cpu_parts(rows_);                                                                 \
        CPU_VECTOR_LOOP(name, batch_, rows_, parts_, name(i_, row_, &s_, __VA_ARGS__))                       \
    } while (0)

#define SUM_KERNEL(name, Scalars, count, then, ...)                                                          \
    typedef Scalars name##_Scalars;                                                                          \
    _Static_assert((count) <= MAX_SUMS, "too many sums");                                                    \
    DEFINE_THEN(name, name##_Scalars, then, __VA_ARGS__)                                                     \
    extern void (*const name##_on_gpu)(const Batch *, Offset, __VA_ARGS__);                                  \
    KERNEL void name(Offset i UNUSED, Offset row UNUSED, const name##_Scalars *s UNUSED, double *sum,        \
                     __VA_ARGS__)

#define SUM(batch, name, rows, ...)                                                                          \
    do {                                                                                                     \
        const Batch *batch_ = (batch);                                                                       \
        const Offset rows_ = (rows);                                                                         \
        if (RAN_ON_GPU(batch_->device, name##_on_gpu(batch_, rows_, __VA_ARGS__))) break;                    \
        const int parts_ = cpu_parts(rows_);                                                                 \
        CPU_VECTOR_LOOP(name, batch_, rows_, parts_, name(i_, row_, &s_, sum_, __VA_ARGS__))                 \
        for (int column_ = 0; column_ < 1 << batch_->log2_width; column_++) {                                \
            double total_[MAX_SUMS];                                                                         \
            cpu_total(batch_, parts_, column_, total_);                                                      \
            if (!batch_halted(*batch_, column_))                                                             \
                name##_then(column_, batch_scalars(*batch_, column_), total_, __VA_ARGS__);                  \
        }                                                                                                    \
    } while (0)

#define SUMMED(device, name, rows, ...)                                                                      \
    __extension__({                                                                                          \
        Holding *mark_ = scratch_mark(device);                                                               \
        name##_Scalars summed_;                                                                              \
        const Batch single_ = batch_in_scratch(device, sizeof summed_);                                      \
        SUM(&single_, name, rows, __VA_ARGS__);                                                              \
        device_fetch(device, &summed_, single_.scalars, sizeof summed_);                                     \
        scratch_release(device, mark_);                                                                      \
        summed_;                                                                                             \
    })

#define STEP_KERNEL(name, Scalars, ...)                                                                      \
    typedef Scalars name##_Scalars;                                                                          \
    extern void (*const name##_on_gpu)(const Batch *, __VA_ARGS__);                                          \
    KERNEL void name(int column UNUSED, name##_Scalars *s, __VA_ARGS__)

#define STEP(batch, name, ...)                                                                               \
    do {                                                                                                     \
        const Batch *batch_ = (batch);                                                                       \
        if (RAN_ON_GPU(batch_->device, name##_on_gpu(batch_, __VA_ARGS__))) break;                           \
        for (int column_ = 0; column_ < 1 << batch_->log2_width; column_++)                                  \
            name(column_, batch_scalars(*batch_, column_), __VA_ARGS__);                                     \
    } while (0)
