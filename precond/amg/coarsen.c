/* The coarse grid R A P, and the transfers to it. */
#include "level.h"
#include "matrix/block.h"
#include "matrix/multiply.h"
#include "matrix/spectrum.h"

/* A diagonal this small beside that of R R^T is rounding error: the unknown spans a null vector. */
#define VANISHING 1e-13

/* Scales to a unit diagonal; with `tame`, further where the row's sum calls for it. */
MAP_KERNEL(find_coarse_scale, Grid coarse, Matrix r, bool tame, double *scale) {
    const Matrix a = coarse.a[RIGHT];
    const int b = a.block, node = (Index)i / b, within = (Index)i % b;
    const double diagonal = a.value[(diagonal_entry(a.pattern, node) * b + within) * b + within];
    const double size = tame ? fmax(diagonal, absolute_row_sum(b, a, i, NULL) / TAME_ROW_SUM) : diagonal;
    double square = 0;
    for (Offset e = r.pattern.start[node]; e < r.pattern.start[node + 1]; e++)
        for (const double *v = r.value + (e * b + within) * b, *end = v + b; v < end; v++) square += *v * *v;
    scale[i] = size > VANISHING * square ? 1 / sqrt(size) : 0;
    coarse.size[i] = 1;
}

#if HOST_CODE

/* The patterns that serve the values, but are not worth keeping for the next ones. */
typedef struct {
    Transpose r;
    Pattern ap;
} Passing;

/* False if the products would have more than `most` entries. */
static bool find_patterns(Arena *lasting, Arena *passing, Arena *product, const Grid *g, Offset most,
                          Coarsening *c, Passing *patterns) {
    patterns->r = pattern_transpose(passing, c->p, false);
    if (!pattern_product(product, g->a[RIGHT].pattern, c->p, g->hub, most, &patterns->ap)) return false;
    if (c->coarse.below) return true;
    if (!pattern_product(lasting, patterns->r.pattern, patterns->ap, INT32_MAX, most, &c->coarse))
        return false;
    pattern_find_diagonal(lasting, &c->coarse);
    return true;
}

/* On a graph with no locality, smoothing fills the coarse matrix; then the prolongation stays plain. */
static bool choose(Arena *lasting, Arena *passing, Arena *product, const Grid *g, double strength,
                   Coarsening *c, Passing *patterns) {
    const Pattern a = g->a[RIGHT].pattern;
    const int span = coarse_span(*g);
    const float *weight = coupling_weights(product, g);
    c->aggregates = aggregate(lasting, g, weight, strength);
    if (c->aggregates.count == 0 || (double)c->aggregates.count * span > 0.9 * a.rows) return false;
    Arena *attempt = arena_nested(lasting);
    c->p = prolongation_pattern(attempt, g, weight, c->aggregates, TUNE("AMG_WIDTH", MAX_INTERPOLANTS));
    arena_release(product);
    if (find_patterns(attempt, passing, product, g, 5 * a.entries / 2 * span, c, patterns)) return true;
    arena_release(attempt), arena_release(product);
    c->p = prolongation_pattern(attempt, g, NULL, c->aggregates, 1);
    return find_patterns(attempt, passing, product, g, INT64_MAX, c, patterns);
}

bool coarsen(Arena *lasting, Arena *below, Arena *passing, const Grid *g, double strength, double radius,
             Coarsening *c, Transfer *t) {
    Device *device = lasting->device;
    Arena *product = arena_nested(passing);
    Passing patterns;
    if (!c->aggregates.of_point) {
        if (!choose(lasting, passing, product, g, strength, c, &patterns)) return false;
    } else if (!c->coarse.below || !find_patterns(lasting, passing, product, g, INT64_MAX, c, &patterns))
        return false;

    const int b = g->a[RIGHT].block;
    Grid *coarse = &t->coarse;
    *coarse = (Grid){.a = {matrix_new(below, c->coarse, b)},
                     .sides = g->sides,
                     .count = g->count,
                     .span = coarse_span(*g)};
    grid_allocate(below, coarse);
    t->p = matrix_new(passing, c->p, b), t->r = matrix_new(passing, patterns.r.pattern, b);
    const double omega = TUNE("AMG_OMEGA", g->sides == 1 ? 140 : 125) * 0.01 / radius;
    for (int side = g->sides - 1; side >= RIGHT; side--) {
        prolongation_values(device, g, side, c->aggregates, t->r.pattern, omega, &t->p, coarse->modes[side]);
        if (side == g->sides - 1) matrix_transpose_values(device, &t->p, &patterns.r, t->r.value);
    }
    const Matrix ap = matrix_new(product, patterns.ap, b);
    matrix_product(device, g->a, &t->p, &ap);
    matrix_product(device, &t->r, &ap, coarse->a);
    arena_release(product);

    /* The rows of a symmetric system have large sums by nature, and Lanczos finds its spectrum instead. */
    double *scale = DEVICE_NEW(passing, double, grid_rows(coarse));
    MAP(device, find_coarse_scale, grid_rows(coarse), *coarse, t->r, g->count == 1 || g->sides > 1, scale);
    grid_scale(device, coarse, scale);
    matrix_scale(device, &t->p, NULL, scale);
    matrix_scale(device, &t->r, scale, NULL);
    return true;
}

#endif
