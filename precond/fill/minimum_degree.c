/* Amestoy, Davis and Duff, "An approximate minimum degree ordering algorithm" (1996).
 *
 * An eliminated node becomes an element: the clique of its neighbours. A variable lists the elements
 * that it is in, and then the variables that it meets outside them; that list never grows. Variables
 * with equal lists merge, and are eliminated together. */
#include "prepare.h"

typedef struct {
    Offset first; /* of the node's list, in the graph for a variable and in the cliques for an element */
    Index length, elements;
    Index weight;         /* the nodes that a variable stands for; 0 for anything else */
    Index degree;         /* a variable's bound; an element's weight, or 0 once it is absorbed */
    Index outside;        /* an element's weight outside the current clique */
    Index stamp;          /* the pivot that last saw it */
    Index next, previous; /* among variables of one degree; `next` also among those of one hash */
    Index hash;
    Index parent;                  /* the element that absorbed this one, or -1 */
    Index below;                   /* the nodes of an element's subtree; later, where the unplaced ones end */
    Index follower, last_follower; /* the nodes that are eliminated with it */
} Node;

typedef struct {
    Index nodes, remaining, least_degree;
    Node *node;
    Index *list, *by_degree, *by_hash;
    Offset *mark, marks;
    Rows *cliques;
} Quotient;

static void enlist(Quotient *q, Index i) {
    Node *v = &q->node[i];
    v->previous = -1, v->next = q->by_degree[v->degree];
    if (v->next >= 0) q->node[v->next].previous = i;
    q->by_degree[v->degree] = i;
    q->least_degree = MIN(q->least_degree, v->degree);
}

static void delist(Quotient *q, Index i) {
    const Node *v = &q->node[i];
    if (v->next >= 0) q->node[v->next].previous = v->previous;
    *(v->previous >= 0 ? &q->node[v->previous].next : &q->by_degree[v->degree]) = v->next;
}

static void merge(Quotient *q, Index leader, Index i) {
    Node *to = &q->node[leader], *v = &q->node[i];
    q->node[to->last_follower].follower = i, to->last_follower = v->last_follower;
    to->weight += v->weight, v->weight = 0;
}

static void absorb(Node *element, Index pivot) {
    if (element->degree) element->degree = 0, element->parent = pivot;
}

static void join_clique(Quotient *q, Index pivot, Index i) {
    Node *v = &q->node[i];
    if (!v->weight || v->stamp == pivot) return;
    v->stamp = pivot;
    delist(q, i);
    rows_append(q->cliques, i, 0);
}

/* The pivot's neighbours become a new row of the cliques, which absorbs the pivot's elements. */
static void form_clique(Quotient *q, Index pivot) {
    Node *p = &q->node[pivot];
    const Index *list = q->list + p->first;
    p->stamp = pivot, p->first = q->cliques->entries;
    for (Index k = 0; k < p->elements; k++) {
        Node *e = &q->node[list[k]];
        for (Index m = 0; m < e->length && e->degree; m++)
            join_clique(q, pivot, q->cliques->column[e->first + m]);
        absorb(e, pivot);
    }
    for (Index k = p->elements; k < p->length; k++) join_clique(q, pivot, list[k]);
    p->length = (Index)(q->cliques->entries - p->first);
}

static void weigh_outside(Quotient *q, Index pivot, const Node *v) {
    for (Index k = 0; k < v->elements; k++) {
        Node *e = &q->node[q->list[v->first + k]];
        if (e->stamp != pivot) e->stamp = pivot, e->outside = e->degree;
        e->outside -= v->weight;
    }
}

/* Drops what the new clique covers from a member's list, and bounds its degree outside the clique. */
static void update_member(Quotient *q, Index pivot, Index i) {
    Node *v = &q->node[i];
    Index *list = q->list + v->first, kept = 0;
    Offset degree = 0, sum = 0;
    for (Index k = 0; k < v->elements; k++) {
        Node *e = &q->node[list[k]];
        if (e->outside <= 0)
            absorb(e, pivot);
        else
            degree += e->outside, sum += list[k], list[kept++] = list[k];
    }
    const Index elements = kept;
    for (Index k = v->elements; k < v->length; k++) {
        const Node *other = &q->node[list[k]];
        if (other->weight && other->stamp != pivot)
            degree += other->weight, sum += list[k], list[kept++] = list[k];
    }
    if (degree == 0) {
        merge(q, pivot, i);
        return;
    }
    list[kept] = list[elements], list[elements] = pivot; /* the pivot, or an element of its, has left room */
    v->elements = elements + 1, v->length = kept + 1;
    v->degree = (Index)MIN(v->degree, degree);
    v->hash = (Index)(sum % q->nodes), v->next = q->by_hash[v->hash], q->by_hash[v->hash] = i;
}

static bool has_marked_list(const Quotient *q, const Node *v, const Node *marked) {
    if (v->length != marked->length) return false;
    for (Index k = 0; k < v->length; k++)
        if (q->mark[q->list[v->first + k]] != q->marks) return false;
    return true;
}

static void merge_equals(Quotient *q, Index hash) {
    for (Index i = q->by_hash[hash]; i >= 0; i = q->node[i].next) {
        const Node *v = &q->node[i];
        if (!v->weight || v->next < 0) continue;
        q->marks++;
        for (Index k = 0; k < v->length; k++) q->mark[q->list[v->first + k]] = q->marks;
        for (Index j = v->next; j >= 0; j = q->node[j].next)
            if (q->node[j].weight && has_marked_list(q, &q->node[j], v)) merge(q, i, j);
    }
    q->by_hash[hash] = -1;
}

static void eliminate(Quotient *q, Index pivot) {
    Node *p = &q->node[pivot];
    delist(q, pivot);
    form_clique(q, pivot);
    Index *clique = q->cliques->column + p->first;
    for (Index k = 0; k < p->length; k++) weigh_outside(q, pivot, &q->node[clique[k]]);
    for (Index k = 0; k < p->length; k++) update_member(q, pivot, clique[k]);
    for (Index k = 0; k < p->length; k++)
        if (q->node[clique[k]].weight) merge_equals(q, q->node[clique[k]].hash);

    q->remaining -= p->weight, p->weight = 0, p->degree = 0;
    Index kept = 0;
    for (Index k = 0; k < p->length; k++)
        if (q->node[clique[k]].weight) p->degree += q->node[clique[k]].weight, clique[kept++] = clique[k];
    p->length = kept, q->cliques->entries = p->first + kept;
    for (Index k = 0; k < kept; k++) {
        Node *v = &q->node[clique[k]];
        v->degree = (Index)MIN((Offset)v->degree + p->degree, q->remaining) - v->weight;
        enlist(q, clique[k]);
    }
}

/* The pattern of A + A^T without its diagonal. */
static Rows *graph_of(Arena *arena, const Rows *a) {
    Rows pattern = *a, *graph = rows_create(arena, a->rows, false);
    pattern.with_values = false;
    const Rows *halves[] = {a, rows_transposed(arena, &pattern)};
    Index *seen_by = indices_unset(arena, a->rows);
    for (Index i = 0; i < a->rows; i++) {
        seen_by[i] = i;
        for (int h = 0; h < 2; h++)
            FOR_ENTRIES(e, halves[h], i) {
                const Index j = halves[h]->column[e];
                if (seen_by[j] != i) rows_append(graph, j, 0);
                seen_by[j] = i;
            }
        rows_end_row(graph);
    }
    return graph;
}

/* Nodes of very high degree would make the search quadratic. They skip it, and end the order. */
static void start(Quotient *q, const Rows *graph, Index *order) {
    const double dense = 10 * sqrt(q->nodes);
    for (Index i = 0; i < q->nodes; i++) {
        Node *v = &q->node[i];
        *v = (Node){.first = graph->start[i],
                    .length = rows_length(graph, i),
                    .stamp = -1,
                    .parent = -1,
                    .follower = -1,
                    .last_follower = i};
        v->weight = v->length <= dense;
        if (!v->weight) order[--q->remaining] = i;
    }
    for (Index i = q->nodes - 1; i >= 0; i--) {
        FOR_ENTRIES(e, graph, i) q->node[i].degree += q->node[graph->column[e]].weight;
        if (q->node[i].weight) enlist(q, i);
    }
}

/* `pivots` has children before their parents. */
static void postorder(Quotient *q, const Index *pivots, Index count, Index end, Index *order) {
    for (Index k = 0; k < count; k++) {
        Node *p = &q->node[pivots[k]];
        for (Index i = pivots[k]; i >= 0; i = q->node[i].follower) p->below++;
        if (p->parent >= 0) q->node[p->parent].below += p->below;
    }
    for (Index k = count - 1; k >= 0; k--) {
        Node *p = &q->node[pivots[k]];
        Index *room = p->parent >= 0 ? &q->node[p->parent].below : &end;
        const Index subtree_end = *room;
        *room -= p->below, p->below = subtree_end;
        for (Index i = pivots[k]; i >= 0; i = q->node[i].follower) p->below--;
        for (Index i = pivots[k], at = p->below; i >= 0; i = q->node[i].follower) order[at++] = i;
    }
}

FillOrder minimum_degree(Arena *arena, const Rows *a, bool by_subtrees) {
    const Index n = a->rows;
    FillOrder result = {.order = HOST_NEW(arena, Index, n)};
    Holding *mark = scratch_mark(arena->device);
    Arena *scratch = &arena->device->scratch;
    Rows *graph = graph_of(scratch, a);
    Quotient q = {.nodes = n, .remaining = n, .node = HOST_NEW(scratch, Node, n), .list = graph->column};
    q.by_degree = indices_unset(scratch, n), q.by_hash = indices_unset(scratch, n);
    q.mark = HOST_NEW(scratch, Offset, n), q.cliques = rows_create(scratch, n, false);
    start(&q, graph, result.order);

    const Index sparse = q.remaining;
    const double dense = n - sparse;
    result.entries = dense * (dense + 1) / 2, result.multiplications = dense * dense * dense / 6;
    Index *pivots = HOST_NEW(scratch, Index, sparse), count = 0;
    while (q.remaining) {
        while (q.by_degree[q.least_degree] < 0) q.least_degree++;
        const Index pivot = pivots[count++] = q.by_degree[q.least_degree];
        Index done = sparse - q.remaining;
        eliminate(&q, pivot);
        double length = q.node[pivot].degree + dense;
        for (Index i = pivot; i >= 0; i = q.node[i].follower) {
            result.order[done++] = i;
            length++, result.entries += length, result.multiplications += length * length / 2;
        }
    }
    if (by_subtrees) postorder(&q, pivots, count, sparse, result.order);
    scratch_release(arena->device, mark);
    return result;
}
