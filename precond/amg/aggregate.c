/* Aggregates around a distance-two independent set of the strong couplings (Bell, Dalton and Olson). */
#include "level.h"
#include "matrix/block.h"
#include "matrix/spectrum.h"

/* The sum over the modes of u_i^T A_ij v_j, for one entry's two nodes. */
KERNEL double mode_energy(int b, int count, const double *u, const double *a, const double *v) {
    double sum = 0;
    for (int m = 0; m < count; m++)
        for (int r = 0; r < b; r++)
            for (int c = 0; c < b; c++) sum += u[r * count + m] * a[r * b + c] * v[c * count + m];
    return sum;
}

/* Scaling by the modes restores the matrix whose row sums vanish, and there a coupling that smooths the
 * error is negative. */
KERNEL float coupling_weight(int b, int count, int span, Grid g, Offset entry) {
    const Pattern p = g.a[RIGHT].pattern;
    const Index row = row_of(p, entry), column = p.column[entry];
    const Offset length = row_length(p, row), each = (Offset)b * count;
    if (row == column || row % span || column % span) return 0;
    double pull = 0, own = 0;
    for (int side = RIGHT; side < SIDES; side++) {
        if (side == g.sides) break;
        const double *u = g.modes[LEFT - side] + row * each, *v = g.modes[side] + column * each;
        for (int r = 0; r < span; r++)
            for (int c = 0; c < span; c++)
                pull -= mode_energy(b, count, u + r * each,
                                    g.a[side].value + (entry + r * length + c) * b * b, v + c * each);
    }
    for (Offset k = row * each; k < (row + span) * each; k++)
        own += fabs(g.modes[LEFT][k] * g.modes[RIGHT][k]);
    return own > 0 ? (float)(pull / own) : 0;
}

MAP_KERNEL(weigh_scalar_coupling, Grid g, float *weight) { weight[i] = coupling_weight(1, 1, 1, g, i); }
MAP_KERNEL(weigh_coupling, Grid g, float *weight) {
    weight[i] = WITH_BLOCK(g.a[RIGHT].block, coupling_weight, g.count, g.span, g, i);
}

/* Bounding a point's links bounds the aggregates, whatever the stencil. */
enum { MAX_LINKS = 8, NO_LINK = -1 };

/* The strongest is first. */
typedef struct __attribute__((aligned(16))) {
    Index to[MAX_LINKS];
} Links;

/* Runs over k. The loop has a fixed length, so that its loads overlap. */
#define FOR_LINKS(links)                                                                                     \
    for (int k = 0; k < MAX_LINKS; k++)                                                                      \
        if ((links).to[k] != NO_LINK)

/* Positive entries come with a stretched element, whose weak couplings they inflate; so a link must also
 * outweigh those, up to this share of the strongest. On bilinear elements the weak ones reach a quarter. */
#define MOST_DEMANDED 0.3F

/* Equal weights are told apart by a hash, so that no direction is favoured. */
MAP_KERNEL(choose_links, Pattern p, int span, Index hub, const float *weight, float threshold, Links *links) {
    float strength[MAX_LINKS], push = 0;
    Links own;
    for (int k = 0; k < MAX_LINKS; k++) strength[k] = 0, own.to[k] = NO_LINK;
    const Offset first = p.start[i * span],
                 end = row_length(p, i * span) > hub ? first : p.start[i * span + 1];
    for (Offset e = first; e < end; e += span) {
        Index point = span == 1 ? p.column[e] : p.column[e] / span;
        float w = weight[e] * (1 + 0x1p-42F * (float)scrambled((uint32_t)i + point + (uint32_t)i * point));
        push = fmaxf(push, -w);
        if (!(w > strength[MAX_LINKS - 1])) continue;
        for (int k = 0; k < MAX_LINKS; k++) {
            if (!(w > strength[k])) continue;
            const float weaker = strength[k];
            const Index displaced = own.to[k];
            strength[k] = w, own.to[k] = point, w = weaker, point = displaced;
        }
    }
    const float least = fmaxf(threshold * strength[0], fminf(push, MOST_DEMANDED * strength[0]));
    for (int k = 0; k < MAX_LINKS; k++)
        if (strength[k] < least) own.to[k] = NO_LINK;
    links[i] = own;
}

/* A point's standing in the contest to be a root is a priority, until it is out. */
enum { OUT = 0, RANK_BITS = 28, ROUNDS = 5 };

/* Shuffles the numbers below 2^RANK_BITS, so no two points tie. */
KERNEL uint32_t rank_of(uint32_t x) {
    for (int round = 0; round < 3; round++) x = x * 0x7feb352dU % (1U << RANK_BITS), x ^= x >> RANK_BITS / 2;
    return x;
}

/* Points with more links come first. */
MAP_KERNEL(keep_mutual_links, const Links *links, Links *mutual, uint32_t *standing, Index *leader) {
    Links own = links[i];
    uint32_t kept = 0;
    FOR_LINKS(own) {
        const Links theirs = links[own.to[k]];
        bool returned = false;
        for (int l = 0; l < MAX_LINKS; l++) returned |= theirs.to[l] == i;
        if (!returned) own.to[k] = NO_LINK;
        kept += returned;
    }
    mutual[i] = own, leader[i] = NO_AGGREGATE;
    standing[i] = kept ? kept << RANK_BITS | rank_of((uint32_t)i) : (uint32_t)OUT;
}

KERNEL uint32_t highest_around(const Links *links, Offset point, const uint32_t *value) {
    const Links own = links[point];
    uint32_t highest = value[point];
    FOR_LINKS(own) highest = MAX(highest, value[own.to[k]]);
    return highest;
}

MAP_KERNEL(spread_standing, const Links *links, const uint32_t *standing, bool first, uint32_t *nearby) {
    if (first || nearby[i] != OUT) nearby[i] = highest_around(links, i, standing);
}

/* The highest point within two links becomes a root: it leads its neighbours, and puts theirs out.
 * None of those could have won this round, so the order of the threads does not matter. */
MAP_KERNEL(elect_root, const Links *links, const uint32_t *nearby, Index *standing, Index *leader) {
    const uint32_t priority = (uint32_t)peek_index(standing + i);
    if (priority == OUT || nearby[i] != priority || highest_around(links, i, nearby) != priority) return;
    const Links own = links[i];
    leader[i] = (Index)i;
    FOR_LINKS(own) {
        const Index other = own.to[k];
        const Links theirs = links[other];
        leader[other] = (Index)i, publish_index(standing + other, OUT);
        for (int l = 0; l < MAX_LINKS; l++)
            if (theirs.to[l] != NO_LINK) publish_index(standing + theirs.to[l], OUT);
    }
}

/* A point without a leader follows its strongest link that has one. */
MAP_KERNEL(follow_link, const Links *links, const Index *leader, Index *next) {
    Index chosen = leader[i];
    if (chosen == NO_AGGREGATE) {
        const Links own = links[i];
        FOR_LINKS(own) chosen = chosen == NO_AGGREGATE ? leader[own.to[k]] : chosen;
    }
    next[i] = chosen;
}

/* A linked point that is still alone leads itself. */
MAP_KERNEL(flag_leader, const Links *links, Index *leader, Offset *number) {
    if (leader[i] == NO_AGGREGATE && links[i].to[0] != NO_LINK) leader[i] = (Index)i;
    number[i] = leader[i] == i;
}

MAP_KERNEL(number_aggregate, const Index *leader, const Offset *number, Index *of_point) {
    of_point[i] = leader[i] == NO_AGGREGATE ? NO_AGGREGATE : (Index)number[leader[i]];
}

#if HOST_CODE

float *coupling_weights(Arena *arena, const Grid *g) {
    const Offset entries = g->a[RIGHT].pattern.entries;
    float *weight = DEVICE_NEW(arena, float, entries);
    if (g->count == 1 && g->a[RIGHT].block == 1)
        MAP(arena->device, weigh_scalar_coupling, entries, *g, weight);
    else
        MAP(arena->device, weigh_coupling, entries, *g, weight);
    return weight;
}

Aggregates aggregate(Arena *arena, const Grid *g, const float *weight, double threshold) {
    Device *device = arena->device;
    Arena *scratch = &device->scratch;
    const Pattern p = g->a[RIGHT].pattern;
    const Index points = p.rows / g->span;
    Aggregates result = {.of_point = DEVICE_NEW(arena, Index, points)};
    Holding *mark = scratch_mark(device);
    Links *links = DEVICE_NEW(scratch, Links, points), *mutual = DEVICE_NEW(scratch, Links, points);
    uint32_t *standing = DEVICE_NEW(scratch, uint32_t, points),
             *nearby = DEVICE_NEW(scratch, uint32_t, points);
    Index *leader = DEVICE_NEW(scratch, Index, points), *other = result.of_point;
    Offset *number = DEVICE_NEW(scratch, Offset, points + 1LL);
    MAP(device, choose_links, points, p, g->span, g->hub, weight, (float)threshold, links);
    MAP(device, keep_mutual_links, points, links, mutual, standing, other);
    /* Luby's rounds. The few points that they leave undecided join the aggregates around them. */
    for (int round = 0; round < ROUNDS; round++) {
        MAP(device, spread_standing, points, mutual, standing, round == 0, nearby);
        MAP(device, elect_root, points, mutual, nearby, (Index *)standing, other);
    }
    MAP(device, follow_link, points, mutual, other, leader);
    MAP(device, follow_link, points, links, leader, other);
    MAP(device, follow_link, points, links, other, leader);
    MAP(device, flag_leader, points, links, leader, number);
    result.count = (Index)device_scan_total(device, number, points);
    MAP(device, number_aggregate, points, leader, number, result.of_point);
    scratch_release(device, mark);
    return result;
}

#endif
