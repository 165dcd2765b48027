/* How the threads of one kernel talk. Part of kernel.h.
 * There is no floating-point sum here: its result would depend on the order of arrival. */
#pragma once

KERNEL uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

KERNEL double double_of(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A word that begins with 32 ones is a result that is yet to be published. The word is its own flag, so
 * relaxed accesses are enough. */
enum { PENDING_BYTE = 0xff, PENDING_INDEX = -1 };
KERNEL double pending(void) { return double_of(UINT64_MAX); }

#ifdef __CUDA_ARCH__
KERNEL bool is_pending(double value) { return __double2hiint(value) == -1; }
KERNEL double peek(const double *at) {
    double value;
    asm volatile("ld.relaxed.gpu.global.f64 %0, [%1];" : "=d"(value) : "l"(at));
    return value;
}
KERNEL Index peek_index(const Index *at) {
    Index value;
    asm volatile("ld.relaxed.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(at));
    return value;
}
KERNEL void publish_bits(double *at, uint64_t bits) {
    asm volatile("st.relaxed.gpu.global.b64 [%0], %1;" ::"l"(at), "l"(bits));
}
KERNEL void publish_index(Index *at, Index value) {
    asm volatile("st.relaxed.gpu.global.s32 [%0], %1;" ::"l"(at), "r"(value));
}
KERNEL Offset atomic_add(Offset *at, Offset value) {
    return (Offset)atomicAdd((unsigned long long *)at, (unsigned long long)value);
}
/* Whether this is the first of the lanes that would do just the same. */
static __device__ __forceinline__ bool first_with(const Offset *at, Offset value) {
    const unsigned here = __activemask();
    const unsigned alike = __match_any_sync(here, (long long)at) & __match_any_sync(here, (long long)value);
    return __ffs(alike) - 1 == threadIdx.x % 32;
}
/* The plain read is at worst stale, and spares most of the atomics. */
KERNEL void atomic_max(Offset *at, Offset value) {
    if (value > *at && first_with(at, value)) atomicMax((long long *)at, (long long)value);
}
KERNEL void atomic_min(Offset *at, Offset value) {
    if (value < *at && first_with(at, value)) atomicMin((long long *)at, (long long)value);
}
#else
KERNEL bool is_pending(double value) { return bits_of(value) >> 32 == UINT32_MAX; }
KERNEL double peek(const double *at) {
    double value;
    __atomic_load(at, &value, __ATOMIC_RELAXED);
    return value;
}
KERNEL Index peek_index(const Index *at) { return __atomic_load_n(at, __ATOMIC_RELAXED); }
KERNEL void publish_bits(double *at, uint64_t bits) {
    double value = double_of(bits);
    __atomic_store(at, &value, __ATOMIC_RELAXED);
}
KERNEL void publish_index(Index *at, Index value) { __atomic_store_n(at, value, __ATOMIC_RELAXED); }
KERNEL Offset atomic_add(Offset *at, Offset value) { return __atomic_fetch_add(at, value, __ATOMIC_RELAXED); }
KERNEL void atomic_max(Offset *at, Offset value) {
    Offset seen = __atomic_load_n(at, __ATOMIC_RELAXED);
    while (value > seen &&
           !__atomic_compare_exchange_n(at, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}
KERNEL void atomic_min(Offset *at, Offset value) {
    Offset seen = __atomic_load_n(at, __ATOMIC_RELAXED);
    while (value < seen &&
           !__atomic_compare_exchange_n(at, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}
#endif

/* A NaN that looks like the pending mark is published as another NaN. */
KERNEL void publish(double *at, double value) {
    publish_bits(at, bits_of(value) - ((uint64_t)is_pending(value) << 32));
}

/* The first place at which something was found; zero-filled, it is "nowhere". */
typedef struct {
    Offset from_end;
} Finding;

KERNEL void find_at(Finding *finding, Offset place) { atomic_max(&finding->from_end, INT64_MAX - place); }
KERNEL bool found(Finding finding) { return finding.from_end != 0; }
KERNEL Offset found_at(Finding finding) { return INT64_MAX - finding.from_end; }
