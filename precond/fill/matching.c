/* Duff and Koster, "On algorithms for permuting large entries to the diagonal of a sparse matrix" (2001).
 * The assignment problem with costs c_ij = -log |a_ij|, by shortest augmenting paths. The duals keep
 * c_ij - u_i - v_j >= 0, with equality on the matching, so exp(u) and exp(v) are the scales. */
#include "prepare.h"

#define WIDEST_DUAL 70.0 /* along a chain the duals can grow without bound; this is a scale of 1e30 */

typedef struct {
    double distance;
    Index column;
} Candidate;

typedef enum { UNSEEN, SEEN, SETTLED, BARREN } Visit; /* no path through a barren column can ever end */

typedef struct {
    const Rows *a;
    double *cost, *u, *v;
    Index *row_of, *column_of; /* the matching, or -1 */

    /* One search, by columns. */
    double *distance;
    Index *reached_from, *seen, seen_count;
    char *visit;
    Candidate *heap; /* a column enters again when its distance falls */
    Offset waiting;
    Candidate end; /* the nearest free column */
} Matching;

static void heap_add(Matching *m, Candidate c) {
    Offset at = m->waiting++;
    for (; at && m->heap[(at - 1) / 2].distance > c.distance; at = (at - 1) / 2)
        m->heap[at] = m->heap[(at - 1) / 2];
    m->heap[at] = c;
}

static Candidate heap_take(Matching *m) {
    const Candidate nearest = m->heap[0], last = m->heap[--m->waiting];
    Offset at = 0;
    for (Offset child = 1; child < m->waiting; at = child, child = 2 * at + 1) {
        child += child + 1 < m->waiting && m->heap[child + 1].distance < m->heap[child].distance;
        if (m->heap[child].distance >= last.distance) break;
        m->heap[at] = m->heap[child];
    }
    m->heap[at] = last;
    return nearest;
}

static double reduced_cost(const Matching *m, Index i, Offset e) {
    const double cost = m->cost[e] - m->v[m->a->column[e]] - m->u[i];
    return MAX(cost, 0);
}

static void pair(Matching *m, Index i, Index j) { m->row_of[j] = i, m->column_of[i] = j; }

/* Feasible duals, and the pairs that cost nothing under them: the diagonal's first. */
static void match_greedily(Matching *m) {
    const Rows *a = m->a;
    for (Index j = 0; j < a->rows; j++) m->v[j] = m->u[j] = DBL_MAX;
    for (Offset e = 0; e < a->entries; e++) {
        m->cost[e] = -log(fabs(a->value[e]));
        m->v[a->column[e]] = MIN(m->v[a->column[e]], m->cost[e]);
    }
    for (Index i = 0; i < a->rows; i++) {
        FOR_ENTRIES(e, a, i) m->u[i] = MIN(m->u[i], m->cost[e] - m->v[a->column[e]]);
        FOR_ENTRIES(e, a, i)
            if (a->column[e] == i && reduced_cost(m, i, e) == 0) pair(m, i, i);
    }
    for (Index i = 0; i < a->rows; i++)
        FOR_ENTRIES(e, a, i)
            if (m->column_of[i] < 0 && m->row_of[a->column[e]] < 0 && reduced_cost(m, i, e) == 0)
                pair(m, i, a->column[e]);
}

static void look_from(Matching *m, Index i, double so_far) {
    FOR_ENTRIES(e, m->a, i) {
        const Index j = m->a->column[e];
        const Candidate c = {so_far + reduced_cost(m, i, e), j};
        if (m->visit[j] >= SETTLED || c.distance >= m->end.distance) continue;
        if (m->visit[j] == SEEN && c.distance >= m->distance[j]) continue;
        if (m->visit[j] == UNSEEN) m->seen[m->seen_count++] = j;
        m->visit[j] = SEEN, m->distance[j] = c.distance, m->reached_from[j] = i;
        if (m->row_of[j] < 0)
            m->end = c;
        else
            heap_add(m, c);
    }
}

/* Dijkstra's search from a free row to the nearest free column; then the pairs along the path swap. */
static void augment(Matching *m, Index first) {
    m->waiting = 0, m->seen_count = 0, m->end = (Candidate){INFINITY, -1};
    look_from(m, first, 0);
    while (m->waiting && m->heap[0].distance < m->end.distance) {
        const Candidate c = heap_take(m);
        if (m->visit[c.column] == SETTLED) continue;
        m->visit[c.column] = SETTLED;
        look_from(m, m->row_of[c.column], c.distance);
    }
    const bool found_path = m->end.column >= 0;
    for (Index k = 0; k < m->seen_count; k++) {
        const Index j = m->seen[k];
        const double gain = m->end.distance - m->distance[j];
        if (found_path && m->visit[j] == SETTLED) m->v[j] -= gain, m->u[m->row_of[j]] += gain;
        m->visit[j] = found_path ? UNSEEN : BARREN;
    }
    m->u[first] += m->end.distance; /* without a path, no scaling exists */
    for (Index j = m->end.column; j >= 0;) {
        const Index i = m->reached_from[j], former = m->column_of[i];
        pair(m, i, j);
        j = former;
    }
}

static void scale_by_duals(Matching *m, Rows *a, Scales scales) {
    for (Index i = 0; i < a->rows; i++) {
        if (!(fabs(m->u[i]) < WIDEST_DUAL && fabs(m->v[i]) < WIDEST_DUAL)) return;
        m->u[i] = exp(m->u[i]), m->v[i] = exp(m->v[i]);
    }
    rescale(a, scales, (Scales){m->u, m->v});
}

Index *match_rows(Arena *arena, Rows *a, Scales scales) {
    const Index n = a->rows;
    Holding *mark = scratch_mark(arena->device);
    Arena *scratch = &arena->device->scratch;
    Matching m = {.a = a, .row_of = indices_unset(arena, n), .column_of = indices_unset(scratch, n)};
    m.cost = HOST_NEW(scratch, double, a->entries), m.heap = HOST_NEW(scratch, Candidate, a->entries);
    m.u = HOST_NEW(scratch, double, n), m.v = HOST_NEW(scratch, double, n);
    m.distance = HOST_NEW(scratch, double, n), m.visit = HOST_NEW(scratch, char, n);
    m.reached_from = HOST_NEW(scratch, Index, n), m.seen = HOST_NEW(scratch, Index, n);

    match_greedily(&m);
    for (Index i = 0; i < n; i++)
        if (m.column_of[i] < 0) augment(&m, i);
    scale_by_duals(&m, a, scales);

    /* A structurally singular matrix leaves some over. */
    for (Index i = 0, j = 0; i < n; i++) {
        if (m.column_of[i] >= 0) continue;
        while (m.row_of[j] >= 0) j++;
        pair(&m, i, j);
    }
    scratch_release(arena->device, mark);
    return m.row_of;
}
