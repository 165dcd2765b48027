/* The smoothed prolongation, truncated to a few aggregates a point. What is dropped goes to the point's own
 * aggregate, mode by mode, so the modes are interpolated as well as before. */
#include "level.h"
#include "matrix/block.h"

enum { MAX_CANDIDATES = 8 };

/* An aggregate with a smaller share of the pull on a point is not worth an entry. */
#define LEAST_PULL 0.05F

/* The aggregates that pull on a point. Every loop has a fixed length, which keeps them in registers. */
typedef struct {
    Index aggregate[MAX_CANDIDATES];
    float pull[MAX_CANDIDATES];
} Candidates;

/* A newcomer takes the place of the weakest, if it is stronger. */
KERNEL void add_pull(Candidates *c, Index aggregate, float pull) {
    float weakest = fabsf(pull);
    int place = -1;
    for (int k = 0; k < MAX_CANDIDATES; k++) {
        if (c->aggregate[k] == aggregate) pull += c->pull[k], place = k, weakest = 0;
        if (fabsf(c->pull[k]) < weakest) weakest = fabsf(c->pull[k]), place = k;
    }
    for (int k = 0; k < MAX_CANDIDATES; k++) {
        c->aggregate[k] = k == place ? aggregate : c->aggregate[k];
        c->pull[k] = k == place ? pull : c->pull[k];
    }
}

/* Removes the strongest that pulls more than `least`, and returns it; or INT32_MAX. */
KERNEL Index take_strongest(Candidates *c, float least) {
    Index strongest = INT32_MAX;
    for (int k = 0; k < MAX_CANDIDATES; k++)
        if (c->pull[k] > least) least = c->pull[k], strongest = c->aggregate[k];
    for (int k = 0; k < MAX_CANDIDATES; k++)
        if (c->aggregate[k] == strongest) c->pull[k] = 0;
    return strongest;
}

/* Lists the point's aggregates in rising order, at chosen[k * points + i]. */
MAP_KERNEL(choose_interpolants, Grid g, const float *weight, const Index *of_point, int width, Index *chosen,
           Offset *length) {
    const Pattern p = g.a[RIGHT].pattern;
    const Index own = of_point[i], points = p.rows / g.span;
    Candidates candidates;
    for (int k = 0; k < MAX_CANDIDATES; k++) candidates.aggregate[k] = NO_AGGREGATE, candidates.pull[k] = 0;
    float total = 0;
    const Offset first = p.start[i * g.span],
                 end = own != NO_AGGREGATE && width > 1 ? p.start[i * g.span + 1] : first;
    for (Offset e = first; e < end; e += g.span) {
        const Index theirs = of_point[g.span == 1 ? p.column[e] : p.column[e] / g.span];
        total += fmaxf(weight[e], 0);
        if (theirs != own && theirs != NO_AGGREGATE) add_pull(&candidates, theirs, weight[e]);
    }
    Index list[MAX_INTERPOLANTS] = {own == NO_AGGREGATE ? INT32_MAX : own};
    for (int k = 1; k < MAX_INTERPOLANTS; k++)
        list[k] = k < width ? take_strongest(&candidates, LEAST_PULL * total) : INT32_MAX;
    Offset count = 0;
    for (int k = 0; k < MAX_INTERPOLANTS; k++) {
        Offset smaller = 0;
        for (int other = 0; other < MAX_INTERPOLANTS; other++) smaller += list[other] < list[k];
        if (list[k] != INT32_MAX) chosen[smaller * points + i] = list[k], count++;
    }
    for (int node = 0; node < g.span; node++) length[i * g.span + node] = count * coarse_span(g);
}

MAP_KERNEL(write_interpolants, Grid g, const Index *chosen, Pattern p) {
    const int span = coarse_span(g);
    const Index point = (Index)i / g.span, points = p.rows / g.span;
    for (Index k = 0, length = row_length(p, i); k < length; k++)
        p.column[p.start[i] + k] = chosen[(Offset)(k / span) * points + point] * span + k % span;
}

/* One unknown's row of (I - omega A) times mode m, split by aggregate. `span` is the coarse one. */
KERNEL void smooth_mode(int b, int count, int span, int fine_span, Matrix a, const double *modes,
                        const Index *of_point, double omega, Matrix p, Offset task) {
    const Index unknown = (Index)(task / b / span), node = unknown / b, r = unknown % b,
                m = (int)(task % ((Offset)span * b));
    const Offset first = p.pattern.start[node];
    const int width = row_length(p.pattern, node) / span;
    if (width == 0) return;
    const Index own = of_point[node / fine_span];
    Index kept[MAX_INTERPOLANTS];
    double sum[MAX_INTERPOLANTS], at_home = m < count ? modes[(Offset)unknown * count + m] : 0;
    for (int k = 0; k < MAX_INTERPOLANTS; k++)
        sum[k] = 0, kept[k] = k < width ? p.pattern.column[first + (Offset)k * span] / span : NO_AGGREGATE;
    for (Offset e = a.pattern.start[node], end = a.pattern.start[node + 1]; e < end && m < count; e++) {
        const Index column = a.pattern.column[e], theirs = of_point[column / fine_span];
        if (theirs == NO_AGGREGATE) continue;
        double term = 0;
        for (int c = 0; c < b; c++)
            term -= omega * a.value[(e * b + r) * b + c] * modes[((Offset)column * b + c) * count + m];
        bool placed = false;
        for (int k = 0; k < MAX_INTERPOLANTS; k++)
            if (kept[k] == theirs) sum[k] += term, placed = true;
        if (!placed) at_home += term;
    }
    for (int k = 0; k < MAX_INTERPOLANTS; k++)
        if (k < width)
            p.value[((first + (Offset)k * span + m / b) * b + r) * b + m % b] =
                sum[k] + (kept[k] == own ? at_home : 0);
}

MAP_KERNEL(smooth_scalar_mode, Matrix a, const double *modes, const Index *of_point, double omega, Matrix p) {
    smooth_mode(1, 1, 1, 1, a, modes, of_point, omega, p, i);
}

MAP_KERNEL(smooth_modes, Grid g, Matrix a, const double *modes, const Index *of_point, double omega,
           Matrix p) {
    WITH_BLOCK(a.block, smooth_mode, g.count, coarse_span(g), g.span, a, modes, of_point, omega, p, i);
}

/* A mode is dropped from an aggregate where its square is this near to the span of the earlier ones. */
#define DEPENDENT 1e-13

/* R, with R^T R the Gram matrix of the aggregate's modes. Its rows are the coarse modes. */
MAP_KERNEL(factor_modes, Grid g, const double *modes, const Index *of_point, Pattern transpose,
           double *coarse_modes) {
    const int b = g.a[RIGHT].block, count = g.count, span = coarse_span(g);
    double gram[MAX_MODES][MAX_MODES] = {{0}}, *r = coarse_modes + i * span * b * count;
    for (Offset e = transpose.start[i * span]; e < transpose.start[i * span + 1]; e++) {
        const Index node = transpose.column[e];
        if (of_point[node / g.span] != i) continue;
        for (const double *v = modes + (Offset)node * b * count, *end = v + (Offset)b * count; v < end;
             v += count)
            for (int m = 0; m < count; m++)
                for (int n = m; n < count; n++) gram[m][n] += v[m] * v[n];
    }
    for (int k = 0; k < span * b * count; k++) r[k] = 0;
    for (int m = 0; m < count; m++)
        for (int n = m; n < count; n++) {
            double rest = gram[m][n];
            for (int k = 0; k < m; k++) rest -= r[k * count + m] * r[k * count + n];
            if (n == m && !(rest > DEPENDENT * gram[m][m])) break;
            r[m * count + n] = n == m ? sqrt(rest) : rest / r[m * count + m];
        }
}

/* Multiplies one unknown's share of one aggregate by R^-1. */
MAP_KERNEL(orthonormalise, int count, int span, const double *coarse_modes, Matrix p) {
    const int b = p.block;
    const Offset entry = i / b * span;
    const double *r = coarse_modes + (Offset)p.pattern.column[entry] * b * count;
    double *row = p.value + (entry * b + i % b) * b, solved[MAX_MODES];
    for (int m = 0; m < count; m++) {
        double *at = row + (Offset)(m / b) * b * b + m % b, rest = *at;
        for (int k = 0; k < m; k++) rest -= solved[k] * r[k * count + m];
        *at = solved[m] = r[m * count + m] > 0 ? rest / r[m * count + m] : 0;
    }
}

MAP_KERNEL(write_constant_mode, double *coarse_modes) { coarse_modes[i] = 1; }

#if HOST_CODE

Pattern prolongation_pattern(Arena *arena, const Grid *g, const float *weight, Aggregates aggregates,
                             int width) {
    Device *device = arena->device;
    Pattern p = {.rows = g->a[RIGHT].pattern.rows, .columns = aggregates.count * coarse_span(*g)};
    const Index points = p.rows / g->span;
    p.start = DEVICE_NEW(arena, Offset, p.rows + 1LL);
    Holding *mark = scratch_mark(device);
    Index *chosen = DEVICE_NEW(&device->scratch, Index, (Offset)width * points);
    MAP(device, choose_interpolants, points, *g, weight, aggregates.of_point, width, chosen, p.start);
    p.entries = device_scan_total(device, p.start, p.rows);
    p.column = DEVICE_NEW(arena, Index, p.entries);
    MAP(device, write_interpolants, p.rows, *g, chosen, p);
    pattern_index(arena, &p);
    scratch_release(device, mark);
    return p;
}

void prolongation_values(Device *device, const Grid *g, int side, Aggregates aggregates, Pattern transpose,
                         double omega, const Matrix *p, double *coarse_modes) {
    const int span = coarse_span(*g), b = p->block;
    const Matrix a = g->a[side];
    if (g->count == 1 && b == 1) {
        MAP(device, smooth_scalar_mode, a.pattern.rows, a, g->modes[side], aggregates.of_point, omega, *p);
        MAP(device, write_constant_mode, aggregates.count, coarse_modes);
        return;
    }
    MAP(device, smooth_modes, (Offset)a.pattern.rows * b * b * span, *g, a, g->modes[side],
        aggregates.of_point, omega, *p);
    MAP(device, factor_modes, aggregates.count, *g, g->modes[side], aggregates.of_point, transpose,
        coarse_modes);
    MAP(device, orthonormalise, p->pattern.entries / span * b, g->count, span, coarse_modes, *p);
}

#endif
