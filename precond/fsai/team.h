/* Kernels in which a team of threads works on one node, in a small work space of its own.
 *
 *   TEAM_KERNEL(name, Job) { ... }       sees the block size `b`, `team`, `node`, `space` and `job`
 *   TEAMS(device, name, demand, &job);   every node, in any order
 *
 * On the GPU a team is a warp or part of one, and its space is shared memory. On the CPU it is one
 * thread. No sum is split among lanes, so results do not depend on the size of a team. */
#pragma once
#include "matrix/block.h"

enum { MOST_SPACE = 64 << 10 }; /* bytes of shared memory that every GPU can give a block */

typedef struct {
    int lane, size;
    int first_lane; /* within the warp */
    unsigned lanes;
} Team;

typedef struct {
    Index nodes;
    int block;
    int bytes;        /* of one team's space */
    int useful_lanes; /* more would mostly idle */
} Demand;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares k
#define FOR_LANES(team, k, first, end) for (int k = (first) + (team).lane; k < (end); k += (team).size)

/* Arrays are cut from a space one after another. */
typedef struct {
    char *memory;
    int used;
} Space;

KERNEL void *space_take(Space *space, int count, int size) {
    const int at = space->used;
    space->used += (count * size + 7) & ~7;
    return space->memory + at;
}
#define SPACE_TAKE(space, Type, count) ((Type *)space_take(space, count, sizeof(Type)))

/* A space that is cut only to see how much is used. */
static inline Space space_for_measuring(void) {
    static char untouched[MOST_SPACE];
    const Space space = {untouched, 0};
    return space;
}

/* All lanes call team_sync, team_votes and team_max together. team_claim fills a word that holds -1. */
#ifdef __CUDA_ARCH__
KERNEL void team_sync(Team team) {
    if (team.size > 1) __syncwarp(team.lanes);
}
KERNEL unsigned team_votes(Team team, bool vote) {
    return team.size > 1 ? (__ballot_sync(team.lanes, vote) & team.lanes) >> team.first_lane : vote;
}
KERNEL int64_t team_max(Team team, int64_t value) {
    for (int distance = 1; distance < team.size; distance *= 2) {
        const int64_t other = __shfl_xor_sync(team.lanes, (long long)value, distance);
        value = MAX(value, other);
    }
    return value;
}
KERNEL bool team_claim(int *word, int value) { return atomicCAS(word, -1, value) == -1; }
KERNEL int count_votes(unsigned votes) { return __popc(votes); }
#else
KERNEL void team_sync(Team team UNUSED) {}
KERNEL unsigned team_votes(Team team UNUSED, bool vote) { return vote; }
KERNEL int64_t team_max(Team team UNUSED, int64_t value) { return value; }
KERNEL bool team_claim(int *word, int value) { return *word == -1 && (*word = value, true); }
KERNEL int count_votes(unsigned votes) { return (int)votes; }
#endif

/* Gives the lanes that ask the next places of a list, in order, and counts them all in `length`. */
KERNEL int team_append(Team team, bool asks, int *length) {
    const unsigned votes = team_votes(team, asks);
    const int place = *length + count_votes(votes & ((1U << team.lane) - 1));
    *length += count_votes(votes);
    return place;
}

#define TEAM_BODY(name, Job)                                                                                 \
    KERNEL void name(int b UNUSED, Team team, Index node, Space space, const Job *job)

#ifdef __CUDACC__
#include "team.cuh"
#else

#define TEAM_KERNEL(name, Job)                                                                               \
    extern void (*const name##_on_gpu)(Device *, Demand, const Job *);                                       \
    TEAM_BODY(name, Job)

#define TEAMS(device, name, demand, job)                                                                     \
    do {                                                                                                     \
        const Demand demand_ = (demand);                                                                     \
        if (RAN_ON_GPU(device, name##_on_gpu(device, demand_, job))) break;                                  \
        _Pragma("omp parallel for schedule(dynamic, 64) if (demand_.nodes > 256)") for (Index node_ = 0;     \
                                                                                        node_ <              \
                                                                                        demand_.nodes;       \
                                                                                        node_++) {           \
            _Alignas(double) char memory_[demand_.bytes];                                                    \
            if ((device)->testing) memset(memory_, PENDING_BYTE, demand_.bytes);                             \
            WITH_BLOCK(demand_.block, name, ((Team){.size = 1}), node_, ((Space){memory_, 0}), job);         \
        }                                                                                                    \
    } while (0)

#endif
