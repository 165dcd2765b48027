/* Chooses the pattern of the factors. Every row works alone, in a bounded space.
 * The adaptive search is that of Janna and Ferronato (2011). */
#include "candidates.h"
#include "dense.h"

enum {
    MOST_LINKS = 128, /* so that a dense row costs its neighbours no more than a long one */
    HEATS = 1024,     /* and in a very long row only the winners of this many compete for them */
    LONGEST_WITHOUT_HEATS = 4 * HEATS,
    CANDIDATES_A_NODE = 8, /* of the row */
    MOST_CANDIDATES = 256
};

/* The entries that a search follows: those off the diagonal that pass the prefilter, and of a long row the
 * strongest. A link is the ranking key of an entry's size and its place in the row. */
typedef struct {
    Matrix matrix; /* A, or its transpose for side 1 */
    int64_t *link; /* a row's begin where its entries do */
    Index *count;
} Links;

/* Replaces the least key of a heap. */
KERNEL void heap_replace(int64_t *heap, int size, int64_t key) {
    int at = 0;
    for (int child = 1; child < size; at = child, child = 2 * at + 1) {
        child += child + 1 < size && heap[child + 1] < heap[child];
        if (heap[child] >= key) break;
        heap[at] = heap[child];
    }
    heap[at] = key;
}

/* Which entries may be links. */
typedef struct {
    bool lower_only;
    double prefilter;
    bool heats; /* a row may be so long as to need them */
} Sieve;

/* Of entry k of the row; -1 if it may not be a link. */
KERNEL int64_t link_key(int b, const Scaled *a, Matrix m, Index row, Index k, Sieve sieve) {
    const Offset entry = m.pattern.start[row] + k;
    const Index column = m.pattern.column[entry];
    if (column == row || (column > row && sieve.lower_only)) return -1;
    double block[MAX_BLOCK_AREA];
    load_scaled(b, a, m.value + entry * b * b, row, column, block);
    const float size = as_score(b == 1 ? fabs(block[0]) : sqrt(mean_square(b, block)));
    return size < (float)sieve.prefilter ? -1 : ranking_key(size, k);
}

/* Heat k has every HEATS-th entry from the k-th. Its winner waits behind the row's links. */
KERNEL void run_heat(int b, const Scaled *a, Links links, Offset entry, Sieve sieve) {
    const Pattern p = links.matrix.pattern;
    const Index row = row_of(p, entry), length = row_length(p, row);
    if (length <= LONGEST_WITHOUT_HEATS || entry - p.start[row] >= HEATS) return;
    int64_t best = -1;
    for (Offset k = entry - p.start[row]; k < length; k += HEATS) {
        const int64_t key = link_key(b, a, links.matrix, row, (Index)k, sieve);
        best = MAX(best, key);
    }
    links.link[entry + MOST_LINKS] = best;
}

MAP_KERNEL(fsai_run_heat, Scaled a, Links links, Sieve sieve) {
    WITH_BLOCK(a.matrix.block, run_heat, &a, links, i, sieve);
}

KERNEL void link_row(int b, const Scaled *a, Links links, Index row, Sieve sieve) {
    const Pattern p = links.matrix.pattern;
    const Index length = row_length(p, row);
    const bool had_heats = sieve.heats && length > LONGEST_WITHOUT_HEATS;
    int64_t *link = links.link + p.start[row];
    int count = 0;
    for (int k = 0; k < MOST_LINKS && length > MOST_LINKS; k++) link[k] = -1;
    for (Index k = 0; k < (had_heats ? HEATS : length); k++) {
        if (sieve.lower_only && !had_heats && p.column[p.start[row] + k] >= row) break;
        const int64_t key = had_heats ? link[MOST_LINKS + k] : link_key(b, a, links.matrix, row, k, sieve);
        if (key < 0) continue;
        if (length <= MOST_LINKS)
            link[count++] = key;
        else if (key > link[0])
            heap_replace(link, MOST_LINKS, key);
    }
    for (int k = 0; k < MOST_LINKS && length > MOST_LINKS; k++)
        if (link[k] >= 0) link[count++] = link[k];
    links.count[row] = count;
}

MAP_KERNEL(fsai_link_row, Scaled a, Links links, Sieve sieve) {
    WITH_BLOCK(a.matrix.block, link_row, &a, links, (Index)i, sieve);
}

typedef struct {
    Scaled a;
    Search search;
    Links links[2];
    int candidates; /* the size of a row's table */

    /* Row i has length[i] nodes, in any order but with its own last, from i * search.row_nodes on. */
    Index *chosen;
    Offset *length;
} Searching;

KERNEL Index *chosen_for(const Searching *job, Offset node) {
    return job->chosen + node * job->search.row_nodes;
}

/* Where a lane has got by one link. */
typedef struct {
    int member; /* or -1 */
    Index node;
    Offset entry;
    float size;
} Arrival;

/* The lanes follow links from number `first` on, and admit the nodes below `limit`. */
KERNEL Arrival follow(Team team, Candidates *c, const Links *links, Index from, int first, Index limit) {
    Arrival to = {-1, -1, 0, 0};
    if (first + team.lane < links->count[from]) {
        const Offset start = links->matrix.pattern.start[from];
        const int64_t link = links->link[start + first + team.lane];
        to.entry = start + key_index(link), to.size = key_score(link);
        to.node = links->matrix.pattern.column[to.entry];
    }
    to.member = candidates_admit(team, c, to.node < limit ? to.node : -1);
    return to;
}

/* Adds weight |A[from, :]| to the candidates' sums. */
KERNEL void spread_weight(Team team, Candidates *c, const Links *links, Index from, double weight,
                          Index limit) {
    for (int first = 0, count = links->count[from]; first < count; first += team.size) {
        const Arrival to = follow(team, c, links, from, first, limit);
        if (to.member >= 0) c->sum[to.member] = as_score(c->sum[to.member] + weight * to.size);
        team_sync(team);
    }
}

/* The largest entries left of the diagonal, in this row of (I + |links|)^power. Paths end at a hub, or
 * it would fill all its neighbours' rows with strangers. */
TEAM_KERNEL(fsai_power_row, Searching) {
    Candidates c = candidates_create(&space, job->candidates, 1);
    candidates_clear(team, &c);
    if (candidates_admit(team, &c, team.lane == 0 ? node : -1) == 0) c.sum[0] = 1;
    team_sync(team);
    for (int left = job->search.power; left > 0; left--) {
        const int reached = c.count;
        FOR_LANES(team, m, 0, reached) c.score[m] = c.sum[m];
        team_sync(team);
        for (int m = 0; m < reached; m++)
            for (int side = 0; side < job->a.sides; side++)
                if (m == 0 || row_length(job->links[side].matrix.pattern, c.node[m]) <= MOST_LINKS)
                    spread_weight(team, &c, job->links + side, c.node[m], c.score[m],
                                  left > 1 ? INT32_MAX : node);
    }
    team_sync(team);
    FOR_LANES(team, m, 0, c.count) c.score[m] = c.node[m] < node ? c.sum[m] : -1;
    const int taken = candidates_take(team, &c, job->search.row_nodes - 1, 0, chosen_for(job, node));
    if (team.lane == 0) chosen_for(job, node)[taken] = node, job->length[node] = taken + 1;
}

/* Adds g A[from, :] to one side's sums. */
KERNEL void spread_block(int b, Team team, Candidates *c, const Searching *job, int side, Index from,
                         const double *g, Index limit) {
    const Links *links = job->links + side;
    for (int first = 0, count = links->count[from]; first < count; first += team.size) {
        const Arrival to = follow(team, c, links, from, first, limit);
        if (to.member >= 0) {
            double block[MAX_BLOCK_AREA], product[MAX_BLOCK_AREA];
            load_scaled(b, &job->a, links->matrix.value + to.entry * b * b, from, to.node, block);
            block_product(b, g, block, product);
            for (int k = 0; k < b * b; k++)
                candidate_sums(c, to.member)[side * b * b + k] += (float)product[k];
        }
        team_sync(team);
    }
}

/* The row of G A is the gradient of the Kaporin number. Taking node j lowers the row's pivot by at least the
 * fraction (G A)_j^2, which is its score. */
KERNEL void score_gains(int b, Team team, Candidates *c, const Dense *d, const Searching *job, Index node) {
    FOR_LANES(team, k, 0, c->count * c->sums) c->sum[k] = 0;
    team_sync(team);
    for (int j = 0; j < d->count; j++)
        for (int side = 0; side < d->sides; side++)
            spread_block(b, team, c, job, side, d->node[j], dense_row(b, d, side, j), node);
    FOR_LANES(team, m, 0, c->count) {
        double gain = 0;
        for (int k = 0; k < c->sums; k++) gain += (double)candidate_sums(c, m)[k] * candidate_sums(c, m)[k];
        if (c->score[m] >= 0) c->score[m] = as_score(gain / (b * d->sides));
    }
}

TEAM_KERNEL(fsai_grow_row, Searching) {
    const Search *search = &job->search;
    Dense d = dense_create(&space, b, search->row_nodes, job->a.sides);
    Candidates c = candidates_create(&space, job->candidates, d.sides * b * b);
    candidates_clear(team, &c);
    d.count = 1;
    for (int step = 0, settled = 0; step < search->steps && d.count < d.capacity; step++) {
        if (team.lane == 0) d.node[d.count - 1] = node;
        dense_solve(b, team, &d, &job->a, settled);
        score_gains(b, team, &c, &d, job, node);
        settled = d.count - 1;
        const int most = MIN(search->step_nodes, d.capacity - d.count);
        const int taken =
            candidates_take(team, &c, most, fmaxf((float)search->gain, FLT_MIN), d.node + settled);
        if (taken == 0) break;
        d.count += taken;
    }
    FOR_LANES(team, j, 0, d.count) chosen_for(job, node)[j] = j < d.count - 1 ? d.node[j] : node;
    if (team.lane == 0) job->length[node] = d.count;
}

/* Dropping an entry g of the scaled row raises its pivot by at most the fraction g^2. The row is solved
 * again on what remains, which also rescales it. */
TEAM_KERNEL(fsai_filter_row, Searching) {
    Dense d = dense_create(&space, b, job->search.row_nodes, job->a.sides);
    Index *chosen = chosen_for(job, node);
    d.count = (int)job->length[node];
    FOR_LANES(team, j, 0, d.count) d.node[j] = chosen[j];
    dense_solve(b, team, &d, &job->a, 0);
    int kept = 0;
    for (int first = 0; first < d.count; first += team.size) {
        const int j = first + team.lane;
        bool keep = j == d.count - 1;
        for (int side = 0; side < d.sides && j < d.count; side++)
            keep |=
                as_score(sqrt(mean_square(b, dense_row(b, &d, side, j)))) >= (float)job->search.postfilter;
        const int place = team_append(team, keep, &kept);
        if (keep) chosen[place] = d.node[j];
    }
    if (team.lane == 0) job->length[node] = kept;
}

MAP_KERNEL(fsai_find_longest, const Offset *length, Offset *longest) { atomic_max(longest, length[i]); }

/* A node's place in its row is the number of smaller ones. */
MAP_KERNEL(fsai_place_node, Pattern p, const Index *chosen, int stride) {
    const Index row = row_of(p, i), length = row_length(p, row), *nodes = chosen + (Offset)row * stride;
    const Index node = nodes[i - p.start[row]];
    Index smaller = 0;
    for (Index k = 0; k < length; k++) smaller += nodes[k] < node;
    p.column[p.start[row] + smaller] = node;
}

#if HOST_CODE

static Links find_links(Arena *arena, const Scaled *a, int side, bool symmetric_pattern, Search search) {
    Links links = {a->matrix, DEVICE_NEW(arena, int64_t, a->matrix.pattern.entries),
                   DEVICE_NEW(arena, Index, a->matrix.pattern.rows)};
    if (side) {
        const Transpose t = pattern_transpose(arena, a->matrix.pattern, symmetric_pattern);
        links.matrix = matrix_transposed_by(arena, &a->matrix, &t);
    }
    const Sieve sieve = {search.adaptive ? search.steps == 1 : search.power == 1, search.prefilter,
                         search.degree >= LONGEST_WITHOUT_HEATS || (side && !symmetric_pattern)};
    if (sieve.heats) MAP(arena->device, fsai_run_heat, a->matrix.pattern.entries, *a, links, sieve);
    MAP(arena->device, fsai_link_row, a->matrix.pattern.rows, *a, links, sieve);
    return links;
}

/* The most nodes within that distance of one, or `enough`. */
static int nodes_within(int distance, int degree, int enough) {
    int nodes = 1;
    for (int step = 0, shell = degree; step < distance && shell > 0 && nodes < enough; step++)
        nodes += shell, shell *= degree - 1;
    return MIN(nodes, enough);
}

static void choose_nodes(Device *device, Searching *job, int degree) {
    const Search *search = &job->search;
    const int b = job->a.matrix.block,
              roomy = MIN(2 * degree + CANDIDATES_A_NODE * search->row_nodes, MOST_CANDIDATES);
    Demand demand = dense_demand(&job->a, search->row_nodes);
    Space space = space_for_measuring();
    if (search->adaptive) {
        job->candidates = MIN(1 + degree * search->row_nodes, roomy);
        candidates_create(&space, job->candidates, job->a.sides * b * b);
        TEAMS(device, fsai_grow_row,
              ((Demand){demand.nodes, b, demand.bytes + space.used, MAX(degree, search->row_nodes)}), job);
    } else {
        job->candidates = nodes_within(search->power, degree, 2 * roomy);
        candidates_create(&space, job->candidates, 1);
        TEAMS(device, fsai_power_row, ((Demand){demand.nodes, 1, space.used, job->candidates}), job);
    }
    if (search->postfilter > 0) TEAMS(device, fsai_filter_row, demand, job);
}

FactorPattern fsai_search(Arena *arena, const Scaled *a, bool symmetric_pattern, Search search) {
    Device *device = arena->device;
    const Index nodes = a->matrix.pattern.rows;
    const int degree = symmetric_pattern ? MIN(search.degree, MOST_LINKS) : MOST_LINKS;
    search.row_nodes = search.adaptive
                           ? (int)MIN(1 + (Offset)search.steps * search.step_nodes, search.row_nodes)
                           : nodes_within(search.power, degree, search.row_nodes);
    Pattern p = {.rows = nodes, .columns = nodes, .start = DEVICE_ZEROS(arena, Offset, nodes + 2LL)};
    Arena *passing = arena_nested(arena);
    Searching job = {*a, search, .chosen = DEVICE_NEW(passing, Index, (Offset)nodes * search.row_nodes),
                     .length = p.start};
    job.links[0] = find_links(passing, a, 0, symmetric_pattern, search);
    job.links[1] = a->sides == 2 ? find_links(passing, a, 1, symmetric_pattern, search) : job.links[0];
    choose_nodes(device, &job, degree);

    /* The longest row's length lies behind the total, so that one fetch brings both. */
    Offset total_and_longest[2];
    MAP(device, fsai_find_longest, nodes, p.start, p.start + nodes + 1);
    device_scan(device, p.start, nodes + 1LL);
    device_fetch(device, total_and_longest, p.start + nodes, sizeof total_and_longest);
    p.entries = total_and_longest[0];
    p.column = DEVICE_NEW(arena, Index, p.entries);
    pattern_index(arena, &p);
    MAP(device, fsai_place_node, p.entries, p, job.chosen, search.row_nodes);
    arena_release(passing);
    return (FactorPattern){p, (int)MAX(total_and_longest[1], 1)};
}

#endif
