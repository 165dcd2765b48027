/* The pattern of a sparse product on the GPU. A team of threads gathers a row's columns in a hash table
 * in shared memory. Rows that overflow it are queued for a larger team with a larger table. */
#include "multiply.h"

/* Rows in no particular order. With `row` NULL, all of them. */
struct RowQueue {
    Index *row, *count;
};

enum { VACANT = -1 };

template <int LOG2_SIZE> struct ColumnSet {
    static constexpr int SIZE = 1 << LOG2_SIZE;
    Index table[SIZE], list[SIZE];
    int count, overflowed;

    /* False if there is no room. */
    __device__ __forceinline__ bool insert(Index column) {
        unsigned at = (unsigned)column * 2654435761u >> (32 - LOG2_SIZE);
        for (int probes = 0; probes < SIZE; probes++, at = (at + 1) % SIZE) {
            Index held = ((volatile Index *)table)[at];
            if (held == VACANT) held = atomicCAS(table + at, VACANT, column);
            if (held == VACANT) list[atomicAdd(&count, 1)] = column;
            if (held == VACANT || held == column) return true;
        }
        overflowed = true;
        return false;
    }
};

template <int TEAM> static __device__ __forceinline__ void team_barrier() {
    TEAM > WARP ? __syncthreads() : __syncwarp();
}

template <int TEAM, int LOG2_SIZE>
static __global__ void __launch_bounds__(BLOCK)
    unite_rows(Pattern a, Pattern b, Index longest, Pattern c, RowQueue rows, RowQueue spilled,
               Offset *overlong) {
    constexpr int TEAMS = BLOCK / TEAM;
    __shared__ ColumnSet<LOG2_SIZE> sets[TEAMS];
    const int team = threadIdx.x / TEAM, lane = threadIdx.x % TEAM;
    ColumnSet<LOG2_SIZE> &set = sets[team];
    await_earlier_kernels();
    const Offset count = rows.row ? *rows.count : c.rows;
    for (Offset first = (Offset)blockIdx.x * TEAMS; first < count; first += (Offset)gridDim.x * TEAMS) {
        const bool working = first + team < count;
        const Index row = working ? permuted(rows.row, first + team) : 0;
        const Offset start = a.start[row], end = a.start[row + 1];
        for (int k = lane; k < set.SIZE; k += TEAM) set.table[k] = VACANT;
        if (lane == 0) set.count = 0, set.overflowed = false;
        team_barrier<TEAM>();

        bool room = working && end - start <= longest;
        for (Offset e = start + lane; e < end && room; e += TEAM) {
            const Offset *range = b.start + a.column[e];
            for (Offset f = range[0], last = range[1]; f < last && room; f++) room = set.insert(b.column[f]);
        }
        team_barrier<TEAM>();

        const int length = set.overflowed ? 0 : set.count;
        if (lane == 0 && set.overflowed) {
            if (spilled.row)
                spilled.row[atomicAdd(spilled.count, 1)] = row;
            else
                *overlong = 1;
        }
        if (lane == 0 && working && !c.column) c.start[row] = length;
        for (int k = lane; k < length && c.column; k += TEAM) {
            const Index column = set.list[k];
            int smaller = 0;
            for (int other = 0; other < length; other++) smaller += set.list[other] < column;
            c.column[c.start[row] + smaller] = column;
        }
        team_barrier<TEAM>();
    }
}

void product_rows_on_gpu(Device *device, Pattern a, Pattern b, Index longest, Pattern c, Offset *overlong) {
    static_assert(LONGEST_PRODUCT_ROW == 1 << 12, "the largest table holds the longest row");
    const struct {
        decltype(&unite_rows<8, 5>) kernel;
        int team;
        double most_terms; /* in a mean row, for this to be the first tier */
    } tiers[] = {{unite_rows<8, 5>, 8, 128},
                 {unite_rows<WARP, 8>, WARP, 8192},
                 {unite_rows<BLOCK, 12>, BLOCK, INFINITY}};
    constexpr int TIERS = sizeof tiers / sizeof *tiers;
    const double terms = (double)a.entries / MAX(a.rows, 1) * b.entries / MAX(b.rows, 1);

    Holding *mark = scratch_mark(device);
    Index *queued = DEVICE_NEW(&device->scratch, Index, (TIERS - 1LL) * c.rows);
    Index *counts = DEVICE_ZEROS(&device->scratch, Index, TIERS - 1);
    RowQueue rows = {};
    for (int t = 0; t < TIERS; t++) {
        if (terms > tiers[t].most_terms) continue;
        const RowQueue spilled =
            t < TIERS - 1 ? RowQueue{queued + (Offset)t * c.rows, counts + t} : RowQueue{};
        const Offset wanted = divide_up(c.rows, BLOCK / tiers[t].team);
        launch(device, tiers[t].kernel,
               {gpu_resident_blocks(device, (const void *)tiers[t].kernel, BLOCK, wanted)}, a, b, longest, c,
               rows, spilled, overlong);
        rows = spilled;
    }
    scratch_release(device, mark);
}
