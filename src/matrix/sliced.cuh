/* How a GPU thread reads its slot of a slice. */
#pragma once
#include "sliced.h"

/* Up to STEPS entries of one slot, in registers. All their loads are in flight together. */
template <int B, class Value, int STEPS> struct Entries {
    Index column[STEPS];
    Value value[STEPS][B * B];
    int count;

    /* The matrix passes through once, so it is marked to leave the cache before the vectors do. */
    __device__ __forceinline__ void load(const Sliced &m, const Slice &s, Index step, int slot) {
        const int slots = slice_slots(s);
        const Offset entry = s.first_entry + (Offset)step * slots + slot;
        const Value *values = (const Value *)m.value + slice_value_at(s, B * B, step, 0, slot);
        const Index *base = m.base + s.first_step + step;
        count = slot < slots ? s.steps - step : 0;
        int low[STEPS], high[STEPS];
#pragma unroll
        for (int k = 0; k < STEPS; k++) {
            column[k] = k < count ? __ldg(base + k) : 0;
            low[k] = k < count && s.irregular ? __ldcs(m.low + entry + k * slots) : slot;
            high[k] = k < count && s.wide ? __ldcs(m.high + entry + k * slots) : 0;
        }
#pragma unroll
        for (int k = 0; k < STEPS; k++)
#pragma unroll
            for (int within = 0; within < B * B; within++)
                value[k][within] = k < count ? __ldcs(values + (k * B * B + within) * slots) : 0;
#pragma unroll
        for (int k = 0; k < STEPS; k++) column[k] = slice_column(column[k], low[k], high[k]);
    }

    /* sum += entry k times x */
    __device__ __forceinline__ void multiply(int k, const double (&x)[B], double (&sum)[B]) const {
#pragma unroll
        for (int within = 0; within < B * B; within++) sum[within / B] += value[k][within] * x[within % B];
    }
};

template <int VALUE> struct Constant { static constexpr int value = VALUE; };

/* Calls run(Constant<block>, Value) for the matrix's block size and value type. */
template <class Run> void with_storage_of(const Sliced *m, Run run) {
    const auto with_block = [&](auto value) {
        m->block == 1   ? run(Constant<1>(), value)
        : m->block == 2 ? run(Constant<2>(), value)
                        : run(Constant<3>(), value);
    };
    m->single ? with_block(float()) : with_block(double());
}
