/* Algebraic multigrid: builds the hierarchy, level by level. New values keep its aggregates and patterns. */
#include "coarsest.h"
#include "finest.h"
#include "matrix/multiply.h"
#include "smoother.h"
#include <stdio.h>

enum {
    MAX_LEVELS = 24,
    COARSEST_ON_CPU = 100,
    COARSEST_ON_GPU = 600, /* where a level costs launches rather than bytes */
    LANCZOS_STEPS = 10,
    HUB_FACTOR = 30 /* how much longer than the mean a row may be, and still be coarsened */
};

/* Up to this, Gershgorin's bound is too near the spectrum for a better estimate to pay. */
#define TIGHT_BOUND 2.5

typedef struct {
    Coarsening coarsening;
    Smoother smoother;
    Cycle cycle[SIDES]; /* for A and for A^T */
} Level;

typedef struct {
    Level level[MAX_LEVELS];
    Coarsest coarsest[SIDES];
    Offset relaxed; /* of the finest grid's rows, when the aggregates were chosen */
    bool symmetric;
} Hierarchy;

typedef struct {
    Arena *arena; /* of the hierarchy */
    Hierarchy *hierarchy;
    Rescaling rescaling;
} Multigrid;

/* One set-up. */
typedef struct {
    const Subject *subject;
    Arena *arena;
    const PreconditionerType *smoother; /* NULL for a polynomial */
    int sweeps, coarsest, cycles;       /* two cycles if the transpose is wanted and differs */
    bool single, equal_steps;
    double strength;
} Plan;

static Plan plan_for(const Subject *subject, Arena *arena) {
    const PreconditionerOptions *o = subject->options;
    const PreconditionerType *smoother =
        o->amg_smoother == AUTOMATIC ? NULL : preconditioner_at(o->amg_smoother);
    const char *name = smoother ? smoother->name : "chebyshev";
    if (!strcmp(name, "amg") || !strcmp(name, "none"))
        device_fail(arena->device, KRYSP_BAD_INPUT, "%s cannot be the smoother of amg", name);
    const bool jacobi = !strcmp(name, "jacobi");
    return (Plan){.subject = subject,
                  .arena = arena,
                  .smoother = jacobi || !strcmp(name, "chebyshev") ? NULL : smoother,
                  .sweeps = o->amg_sweeps == AUTOMATIC ? 1 : o->amg_sweeps,
                  .coarsest = o->amg_coarsest == AUTOMATIC
                                  ? (arena->device->gpu ? COARSEST_ON_GPU : COARSEST_ON_CPU)
                                  : o->amg_coarsest,
                  .cycles = subject->needs.with_transpose && !subject->symmetric ? 2 : 1,
                  .single = wants_single(subject),
                  .equal_steps = jacobi || !subject->symmetric, /* Chebyshev's need a real spectrum */
                  .strength = o->amg_strength == AUTOMATIC ? 0.3 : o->amg_strength};
}

/* Returns the radius of the spectrum. Relaxation damps its upper part. */
static double prepare_relaxation(const Plan *plan, Level *l, const Grid *g, double bound, int depth) {
    const Operator *stored =
        g->a->pattern.column == plan->subject->laid.matrix.pattern.column ? plan->subject->a : NULL;
    for (int side = RIGHT; side < plan->cycles; side++)
        polynomial_fill(plan->arena, &l->cycle[side].relaxation, g->a + side, stored, g->unit_diagonal,
                        plan->single);
    const Polynomial *a = &l->cycle[RIGHT].relaxation;
    const double radius = g->sides == 1 && (bound > TIGHT_BOUND || (depth >= TUNE("LAN", 99)))
                              ? polynomial_range(plan->arena->device, a, bound, LANCZOS_STEPS).high
                              : fmax(bound, 1);
    const double share = (plan->sweeps == 1 && depth < TUNE("S2", 99)) || plan->equal_steps ? 0.2 : 0.15;
    const double low = fmax(share * radius, fmin(2 - bound, radius)), middle = (low + radius) / 2;
    for (int side = RIGHT; side < plan->cycles; side++)
        polynomial_aim(&l->cycle[side].relaxation, depth >= TUNE("S2", 99) ? 2 : plan->sweeps,
                       plan->equal_steps ? middle : low, plan->equal_steps ? middle : radius);
    if (plan->smoother) {
        const Smoothing s =
            smoother_compute(plan->arena, &l->smoother, plan->smoother, plan->subject, g->a, &a->base);
        l->cycle[RIGHT].smoothing = s;
        l->cycle[LEFT].smoothing = (Smoothing){s.after->transposed, s.before->transposed, s.omega};
    }
    return radius;
}

static void store(const Plan *plan, Sliced *m, const Matrix *a) {
    if (!m->slice) sliced_create_for_product(plan->arena, m, a->pattern, a->block, PART_ALL);
    sliced_fill(plan->arena, m, a, plan->single);
}

/* The transposed cycle restricts with P^T and prolongs with R^T, which have the patterns of R and P. */
static void store_transfer(const Plan *plan, Arena *passing, Level *l, const Transfer *t) {
    store(plan, &l->cycle[RIGHT].prolongation, &t->p);
    store(plan, &l->cycle[RIGHT].restriction, &t->r);
    if (plan->cycles == 1) return;
    const Matrix pt = matrix_transposed(passing, &t->p, false), rt = matrix_transposed(passing, &t->r, false);
    store(plan, &l->cycle[LEFT].prolongation, &rt);
    store(plan, &l->cycle[LEFT].restriction, &pt);
}

/* Aggregates do not cover the rows that needed no help, so they must go when many of those need it. */
static Hierarchy *hierarchy_for(Multigrid *m, const Grid *g, Offset relaxed) {
    const Hierarchy *h = m->hierarchy;
    if (h && h->symmetric == (g->sides == 1) && relaxed >= h->relaxed - grid_rows(g) / 100)
        return m->hierarchy;
    arena_release(m->arena);
    m->hierarchy = HOST_NEW(m->arena, Hierarchy, 1);
    m->hierarchy->relaxed = relaxed, m->hierarchy->symmetric = g->sides == 1;
    return m->hierarchy;
}

/* Joins `depth` levels, from the bottom up, above the direct solve if there is one. */
static const Operator *join_levels(const Plan *plan, Hierarchy *h, int depth, bool direct) {
    Operator *top[SIDES] = {0};
    for (int side = RIGHT; side < plan->cycles; side++) {
        top[side] = direct ? &h->coarsest[side].base : NULL;
        for (int k = depth - 1; k >= 0; k--) {
            Cycle *c = h->level[k].cycle + side;
            c->coarse = top[side];
            c->coarse_matrix = k + 1 < depth && (TUNE("AMG_TWICE", 0) >> k & 1)
                                   ? &h->level[k + 1].cycle[side].relaxation
                                   : NULL;
            top[side] = cycle_complete(plan->arena, c, plan->subject->needs.log2_width);
        }
    }
    {
        double cost = 130 + 8.0 * h->level->cycle->relaxation.entries.entries * top[0]->block *
                                top[0]->block / top[0]->rows,
               visits = 1;
        for (int k = 0; k < depth; k++) {
            Cycle *c = h->level[k].cycle;
            const int e = 4 * c->base.block * c->base.block + 2;
            cost += visits *
                    (2 * c->relaxation.degree *
                         (c->relaxation.entries.entries * (k ? e : e - 2.0) + 24.0 * c->base.rows) +
                     (c->prolongation.entries + c->restriction.entries) * e + 24.0 * c->base.rows +
                     (c->coarse_matrix ? c->coarse_matrix->entries.entries * e : 0)) /
                    top[0]->rows;
            visits *= c->coarse_matrix ? 2 : 1;
        }
        if (depth && TUNE("COST", 0)) printf("  L9 %.0f\n", cost);
    }
    top[RIGHT]->transposed = plan->subject->symmetric ? top[RIGHT] : top[LEFT];
    if (top[LEFT]) top[LEFT]->transposed = top[RIGHT];
    return top[RIGHT];
}

static const Operator *compute(void *state, const Subject *subject) {
    Multigrid *m = state;
    Device *device = subject->arena->device;
    const Plan plan = plan_for(subject, m->arena);
    Holding *mark = scratch_mark(device);
    Arena *grids[] = {arena_nested(&device->scratch), arena_nested(&device->scratch)};
    Arena *guides[] = {arena_nested(&device->scratch), arena_nested(&device->scratch)};
    Grid g = finest_grid(grids[0], guides[0], subject, &m->rescaling);
    Hierarchy *h = NULL;
    int depth = 0;
    bool direct = false;
    for (;; depth++) {
        const int here = depth % 2, below = 1 - here;
        const Lifetimes arenas = {m->arena, grids[below], grids[here], guides[here], guides[below]};
        const Pattern pattern = g.a[RIGHT].pattern;
        g.a[LEFT] = g.sides > 1 ? matrix_transposed(arenas.guides, g.a, true) : g.a[RIGHT];
        g.hub = (Index)MIN(HUB_FACTOR * (pattern.entries / pattern.rows + 1), INT32_MAX);
        if (depth == 0 && g.count == 1 && !subject->modes.count) finest_mend_constants(device, &g);
        const Screening screening = grid_screen(device, &g);
        if (!h) h = hierarchy_for(m, &g, screening.relaxed);
        direct = grid_rows(&g) <= plan.coarsest;
        if (direct) break;
        Level *l = h->level + depth;
        const double radius = prepare_relaxation(&plan, l, &g, screening.bound, depth);
        if (TUNE("AMG_V", 0))
            fprintf(stderr, "  L%d rows %d nnz/row %.1f bound %.2f rho %.2f pad %.2f MB %.0f peak %.0f\n",
                    depth, grid_rows(&g), 1.0 * pattern.entries / pattern.rows, screening.bound, radius,
                    1.0 * l->cycle->relaxation.entries.entries / pattern.entries, device->bytes * 1e-6,
                    device->peak_bytes * 1e-6);
        Transfer t;
        if (depth + 1 == MAX_LEVELS ||
            !coarsen(arenas, &g,
                     subject->options->amg_strength == AUTOMATIC ? TUNE(depth ? "T1" : "T0", 20) * 0.01
                                                                 : plan.strength,
                     radius * (depth && g.count == 1 ? TUNE("CR", g.sides == 1 ? 75 : 100) * 0.01 : 1),
                     &l->coarsening, &t))
            break;
        store_transfer(&plan, arenas.passing, l, &t);
        arena_release(arenas.passing);
        g = t.coarse;
    }
    for (int side = RIGHT; side < plan.cycles && direct; side++)
        coarsest_invert(m->arena, h->coarsest + side, g.a + side, subject->needs.positive);
    scratch_release(device, mark);
    subject->notes->levels = depth + 1;
    return finest_operator(subject, &m->rescaling, join_levels(&plan, h, direct ? depth : depth + 1, direct));
}

static void *analyse(const Subject *subject) {
    Multigrid *m = HOST_NEW(subject->arena, Multigrid, 1);
    m->arena = arena_nested(subject->arena);
    return m;
}

const PreconditionerType amg_preconditioner = {.name = "amg",
                                               .blocks = true,
                                               .needs_nodes = true,
                                               .scalable = true,
                                               .mirrored = true,
                                               .keeps_symmetry = true,
                                               .analyse = analyse,
                                               .compute = compute};
