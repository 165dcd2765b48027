/* The nodes that a row may take: a hash table of bounded size, with sums and a score for each.
 * Members are numbered as they arrive, and a full table admits no more. */
#pragma once
#include "team.h"

typedef struct {
    int count, capacity;
    int sums; /* of one member */
    int bucket_bits;
    int *bucket; /* a member, or -1 */
    Index *node;
    float *sum;
    float *score; /* negative if it may not be taken */
} Candidates;

KERNEL Candidates candidates_create(Space *space, int capacity, int sums) {
    Candidates c = {0, capacity, sums, 1, NULL, NULL, NULL, NULL};
    while (1 << c.bucket_bits <= capacity + capacity / 4) c.bucket_bits++;
    c.bucket = SPACE_TAKE(space, int, 1 << c.bucket_bits);
    c.node = SPACE_TAKE(space, Index, capacity);
    c.sum = SPACE_TAKE(space, float, capacity *sums);
    c.score = SPACE_TAKE(space, float, capacity);
    return c;
}

KERNEL void candidates_clear(Team team, const Candidates *c) {
    FOR_LANES(team, k, 0, 1 << c->bucket_bits) c->bucket[k] = -1;
    team_sync(team);
}

KERNEL float *candidate_sums(const Candidates *c, int member) {
    const int at = member * c->sums;
    return c->sum + at;
}

/* Each lane names a different node, or -1, and gets its member, or -1. Sync before the next call. */
KERNEL int candidates_admit(Team team, Candidates *c, Index node) {
    const unsigned last = (1U << c->bucket_bits) - 1;
    unsigned at = (uint32_t)node * 0x9e3779b1U >> (32 - c->bucket_bits);
    int member = -1;
    while (node >= 0 && (member = c->bucket[at]) >= 0 && c->node[member] != node) at = (at + 1) & last;
    const bool is_new = node >= 0 && member < 0;
    const int place = team_append(team, is_new, &c->count);
    c->count = MIN(c->count, c->capacity);
    if (!is_new || place >= c->capacity) return member;
    while (!team_claim(c->bucket + at, place)) at = (at + 1) & last;
    c->node[place] = node, c->score[place] = 0;
    for (int k = 0; k < c->sums; k++) candidate_sums(c, place)[k] = 0;
    return place;
}

/* Sorts like (score, index), and is negative with the score. */
KERNEL int64_t ranking_key(float score, Index index) {
    int32_t bits;
    memcpy(&bits, &score, sizeof bits);
    return (int64_t)bits * (1LL << 32) + index;
}

KERNEL Index key_index(int64_t key) { return (Index)(key & INT32_MAX); }

KERNEL float key_score(int64_t key) {
    const int32_t bits = (int32_t)(key >> 32);
    float score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

/* A finite float, even of a NaN. Rounding to it also hides the last bits in which the back ends differ. */
KERNEL float as_score(double size) { return size < FLT_MAX ? (float)size : FLT_MAX; }

/* Lists up to `most` nodes that score at least `least`, best first and the higher node of equals, and bars
 * them from being taken again. Returns how many. */
KERNEL int candidates_take(Team team, const Candidates *c, int most, float least, Index *taken) {
    int count = 0;
    for (; count < most; count++) {
        int64_t own_best = -1;
        int own_member = 0;
        FOR_LANES(team, m, 0, c->count) {
            const int64_t key = ranking_key(c->score[m], c->node[m]);
            if (key > own_best) own_best = key, own_member = m;
        }
        const int64_t best = team_max(team, own_best);
        if (best < ranking_key(least, 0)) break;
        if (best == own_best) taken[count] = key_index(best), c->score[own_member] = -1;
    }
    team_sync(team);
    return count;
}
