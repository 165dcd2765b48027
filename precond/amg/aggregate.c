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
    const Index row = row_of(p, entry), column = p.column[entry], length = row_length(p, row),
                each = b * count;
    if (row == column || row % span || column % span) return 0;
    double pull = 0, own = 0;
    for (int side = RIGHT; side < SIDES; side++) {
        if (side == g.sides) break;
        const double *u = g.modes[LEFT - side] + (Offset)row * each,
                     *v = g.modes[side] + (Offset)column * each;
        for (int r = 0; r < span; r++)
            for (int c = 0; c < span; c++)
                pull -= mode_energy(b, count, u + r * each,
                                    g.a[side].value + (entry + (Offset)r * length + c) * b * b, v + c * each);
    }
    for (Offset k = (Offset)row * each; k < (Offset)(row + span) * each; k++)
        own += fabs(g.modes[LEFT][k] * g.modes[RIGHT][k]);
    return own > 0 ? (float)(pull / own) : 0;
}

MAP_KERNEL(weigh_scalar_coupling, Grid g, float *weight) { weight[i] = coupling_weight(1, 1, 1, g, i); }
MAP_KERNEL(weigh_coupling, Grid g, float *weight) {
    weight[i] = WITH_BLOCK(g.a[RIGHT].block, coupling_weight, g.count, g.span, g, i);
}

/* Bounding a point's links bounds the aggregates, whatever the stencil. */
enum { MAX_LINKS = 8, NO_LINK = -1 };

/* Link k of point i is at k * points + i. The strongest is first, and NO_LINK ends the list. */
typedef struct {
    Index points;
    Index *to;
} Links;

KERNEL Index link_at(Links links, Offset point, int k) {
    return k < MAX_LINKS ? links.to[(Offset)k * links.points + point] : NO_LINK;
}

#define FOR_LINKS(other, links, point)                                                                       \
    for (Index k_ = 0, other; (other = link_at(links, point, k_)) != NO_LINK; k_++)

/* Equal weights are told apart by a hash, so that no direction is favoured. */
MAP_KERNEL(choose_links, Pattern p, int span, const float *weight, float threshold, Links links) {
    float strength[MAX_LINKS];
    Index other[MAX_LINKS];
    for (int k = 0; k < MAX_LINKS; k++) strength[k] = 0, other[k] = NO_LINK;
    for (Offset e = p.start[i * span], end = p.start[i * span + 1]; e < end; e += span) {
        Index point = p.column[e] / span;
        float w = weight[e] * (1 + 0x1p-42f * (float)scrambled((uint32_t)i + point + (uint32_t)i * point));
        for (int k = 0; k < MAX_LINKS; k++) {
            if (!(w > strength[k])) continue;
            const float weaker = strength[k];
            const Index displaced = other[k];
            strength[k] = w, other[k] = point, w = weaker, point = displaced;
        }
    }
    for (int k = 0; k < MAX_LINKS; k++)
        links.to[(Offset)k * links.points + i] = strength[k] >= threshold * strength[0] ? other[k] : NO_LINK;
}

/* A point's standing in the contest to be a root. Between these two it is undecided, and a priority. */
#define BEATEN 0U
#define ROOT UINT32_MAX

/* Points with more links come first. Equal priorities at worst make two roots close. */
MAP_KERNEL(keep_mutual_links, Links links, Links mutual, uint32_t *standing) {
    Offset kept = 0;
    FOR_LINKS(other, links, i) {
        bool returned = false;
        FOR_LINKS(theirs, links, other)
            if ((returned = theirs == i)) break;
        if (returned) mutual.to[kept++ * links.points + i] = other;
    }
    if (kept < MAX_LINKS) mutual.to[kept * links.points + i] = NO_LINK;
    standing[i] = kept ? (uint32_t)kept << 27 | scrambled((uint32_t)i) >> 5 : BEATEN;
}

KERNEL uint32_t highest_around(Links links, Offset point, const uint32_t *value) {
    uint32_t highest = value[point];
    FOR_LINKS(other, links, point) highest = MAX(highest, value[other]);
    return highest;
}

MAP_KERNEL(spread_standing, Links links, const uint32_t *standing, bool first, uint32_t *nearby) {
    if (first || (nearby[i] != ROOT && nearby[i] != BEATEN)) nearby[i] = highest_around(links, i, standing);
}

MAP_KERNEL(decide_standing, Links links, const uint32_t *nearby, uint32_t *standing, Index round,
           Index *last_open) {
    if (standing[i] == BEATEN || standing[i] == ROOT) return;
    const uint32_t highest = highest_around(links, i, nearby);
    if (highest == standing[i] || highest == ROOT)
        standing[i] = highest == ROOT ? BEATEN : ROOT;
    else if (*last_open != round)
        publish_index(last_open, round);
}

MAP_KERNEL(lead_by_root, Links links, const uint32_t *standing, Index *leader) {
    Index root = standing[i] == ROOT ? (Index)i : NO_AGGREGATE;
    FOR_LINKS(other, links, i)
        if (root == NO_AGGREGATE && standing[other] == ROOT) root = other;
    leader[i] = root;
}

/* A point without a leader follows its strongest link that has one. */
MAP_KERNEL(follow_link, Links links, const Index *leader, Index *next) {
    Index chosen = leader[i];
    if (chosen == NO_AGGREGATE)
        FOR_LINKS(other, links, i)
            if ((chosen = leader[other]) != NO_AGGREGATE) break;
    next[i] = chosen;
}

/* A linked point that is still alone leads itself. */
MAP_KERNEL(flag_leader, Links links, Index *leader, Offset *number) {
    if (leader[i] == NO_AGGREGATE && link_at(links, i, 0) != NO_LINK) leader[i] = (Index)i;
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

/* Luby's rounds, of which there are about log(points). The host looks after every few. */
static void elect_roots(Device *device, Links links, uint32_t *standing) {
    enum { FIRST_LOOK = 8, ROUNDS_A_LOOK = 3 };
    Holding *mark = scratch_mark(device);
    uint32_t *nearby = DEVICE_NEW(&device->scratch, uint32_t, links.points);
    Index *last_open = DEVICE_ZEROS(&device->scratch, Index, 1), open = 0, round = 0;
    for (Index look = FIRST_LOOK; open == round; look += ROUNDS_A_LOOK) {
        while (round++ < look) {
            MAP(device, spread_standing, links.points, links, standing, round == 1, nearby);
            MAP(device, decide_standing, links.points, links, nearby, standing, round, last_open);
        }
        round = look;
        device_fetch(device, &open, last_open, sizeof open);
    }
    scratch_release(device, mark);
}

Aggregates aggregate(Arena *arena, const Grid *g, const float *weight, double threshold) {
    Device *device = arena->device;
    Arena *scratch = &device->scratch;
    const Pattern p = g->a[RIGHT].pattern;
    const Index points = p.rows / g->span;
    Aggregates result = {.of_point = DEVICE_NEW(arena, Index, points)};
    Holding *mark = scratch_mark(device);
    const Links links = {points, DEVICE_NEW(scratch, Index, (Offset)MAX_LINKS * points)};
    const Links mutual = {points, DEVICE_NEW(scratch, Index, (Offset)MAX_LINKS * points)};
    uint32_t *standing = DEVICE_NEW(scratch, uint32_t, points);
    MAP(device, choose_links, points, p, g->span, weight, (float)threshold, links);
    MAP(device, keep_mutual_links, points, links, mutual, standing);
    elect_roots(device, mutual, standing);

    Index *leader = DEVICE_NEW(scratch, Index, points), *other = result.of_point;
    Offset *number = DEVICE_NEW(scratch, Offset, points + 1LL);
    MAP(device, lead_by_root, points, mutual, standing, other);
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
