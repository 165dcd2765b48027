/* A layout's scale factors, and vectors on their way in and out. */
#include "layout.h"

/* R stays near 1 and C takes the matrix's magnitude, so that residuals keep their size. */
MAP_KERNEL(find_scales, Survey survey, Scaling scaling, double sign, double *row_scale,
           double *column_scale) {
    const double weight = survey.weight[i];
    const double size = scaling.by_diagonal || weight < 1 ? survey.diagonal[i] : survey.typical;
    row_scale[i] = scaling.symmetric ? sqrt(survey.typical) / sqrt(fabs(size)) : weight;
    column_scale[i] = scaling.symmetric ? sign * row_scale[i] / survey.typical : 1 / (weight * size);
}

VECTOR_KERNEL(enter, Halt, Layout layout, int log2_width, const double *scale, const double *from,
              double *to) {
    to[i + (layout_place(layout, row) - row) * (1 << log2_width)] = scale ? scale[row] * from[i] : from[i];
}

VECTOR_KERNEL(leave, Halt, Layout layout, int log2_width, const double *scale, const double *from,
              double *to) {
    const double value = from[i + (layout_place(layout, row) - row) * (1 << log2_width)];
    to[i] = scale ? scale[row] * value : value;
}

#if HOST_CODE

bool layout_scale(Arena *arena, Layout *layout, const Survey *survey, Scaling scaling) {
    if (!layout->row_scale) layout->row_scale = DEVICE_NEW(arena, double, layout->rows);
    if (!layout->column_scale) layout->column_scale = DEVICE_NEW(arena, double, layout->rows);
    const Index positive = survey->positive_diagonals, negative = survey->negative_diagonals;
    MAP(arena->device, find_scales, layout->rows, *survey, scaling, negative > positive ? -1 : 1,
        layout->row_scale, layout->column_scale);
    return scaling.by_diagonal &&
           (scaling.symmetric ? MAX(positive, negative) : positive + negative) == layout->rows;
}

void layout_enter(const Layout *layout, const Batch *batch, const double *scale, const double *from,
                  double *to) {
    VECTOR(batch, enter, layout->rows, *layout, batch->log2_width, scale, from, to);
}

void layout_leave(const Layout *layout, const Batch *batch, const double *scale, const double *from,
                  double *to) {
    VECTOR(batch, leave, layout->rows, *layout, batch->log2_width, scale, from, to);
}

struct Unlaid {
    Operator base;
    const Layout *layout;
    const Operator *inverse;
    bool transposed;
    double *in, *out;
    Unlaid *mirror;
};

/* A^-1 = C (R A C)^-1 R, and A^-T = R (R A C)^-T C. */
static void apply_unlaid(const Operator *op, const Batch *batch, const double *x, double *y,
                         const Dots *dots) {
    const Unlaid *u = (const Unlaid *)op;
    const double *scales[] = {u->layout->row_scale, u->layout->column_scale};
    layout_enter(u->layout, batch, scales[u->transposed], x, u->in);
    if (u->inverse) apply(u->inverse, batch, u->in, u->out, NULL);
    layout_leave(u->layout, batch, scales[!u->transposed], u->inverse ? u->out : u->in, y);
    take_dots(batch, op->rows, y, dots);
}

Unlaid *unlaid_create(Arena *arena, const Layout *layout, int log2_width, bool with_transpose) {
    Unlaid *u = HOST_NEW(arena, Unlaid, 1);
    u->base = (Operator){.apply = apply_unlaid, .rows = layout->rows, .block = layout->block};
    u->layout = layout;
    u->in = vector_new(arena, layout->rows, log2_width), u->out = vector_new(arena, layout->rows, log2_width);
    if (with_transpose)
        u->mirror = unlaid_create(arena, layout, log2_width, false), u->mirror->transposed = true;
    return u;
}

const Operator *unlaid_inverse(Unlaid *u, const Operator *inverse) {
    u->inverse = inverse, u->base.calls_host = inverse && inverse->calls_host;
    u->base.transposed = NULL;
    if (u->mirror && (!inverse || inverse->transposed)) {
        u->base.transposed = unlaid_inverse(u->mirror, inverse ? inverse->transposed : NULL);
        u->mirror->base.transposed = &u->base;
    }
    return &u->base;
}

#endif
