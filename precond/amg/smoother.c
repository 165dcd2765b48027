#include "smoother.h"
#include "matrix/multiply.h"
#include "matrix/spectrum.h"

/* Where an unknown's row begins once the blocks are written out. */
KERNEL Offset scalar_row_start(Matrix a, Offset node, int r) {
    return (a.pattern.start[node] * a.block + (r ? (Offset)r * row_length(a.pattern, node) : 0)) * a.block;
}

MAP_KERNEL(start_scalar_row, Matrix a, Offset *start) {
    start[i] = scalar_row_start(a, i / a.block, (int)(i % a.block));
}

MAP_KERNEL(write_out_block, Matrix a, Matrix scalars) {
    const int b = a.block, r = (int)(i / b % b), c = (int)(i % b);
    const Offset e = i / b / b, node = row_of(a.pattern, e);
    const Offset at = scalar_row_start(a, node, r) + (e - a.pattern.start[node]) * b + c;
    scalars.pattern.column[at] = a.pattern.column[e] * b + c, scalars.value[at] = a.value[i];
}

#if HOST_CODE

enum { POWER_STEPS = 12 };

/* The values go to scratch. Takes no mark. */
static Matrix as_scalars(Arena *arena, Smoother *s, const Matrix *a) {
    Device *device = arena->device;
    Pattern *p = &s->scalars;
    if (a->block == 1) return *a;
    if (!p->start) {
        p->rows = p->columns = a->pattern.rows * a->block, p->entries = matrix_values(a);
        p->start = DEVICE_NEW(arena, Offset, p->rows + 1LL), p->column = DEVICE_NEW(arena, Index, p->entries);
        MAP(device, start_scalar_row, p->rows + 1LL, *a, p->start);
        pattern_index(arena, p);
    }
    const Matrix scalars = matrix_new(&device->scratch, *p, 1);
    MAP(device, write_out_block, p->entries, *a, scalars);
    return scalars;
}

Smoothing smoother_compute(Arena *arena, Smoother *s, const PreconditionerType *type, const Subject *subject,
                           const Matrix *a, const Operator *product) {
    Device *device = arena->device;

    Holding *mark = scratch_mark(device);
    const Matrix scalars = as_scalars(arena, s, a);
    survey_matrix(arena, &scalars, &s->survey);
    s->survey.symmetric = subject->symmetric;
    if (!s->m) {
        Needs needs = subject->needs;
        needs.with_transpose |= subject->symmetric;
        s->m = preconditioner_lay_out(arena, type, subject->options, needs, &scalars, &s->survey, a->block);
        s->unlaid = unlaid_create(arena, &s->m->layout, needs.log2_width, needs.with_transpose);
    }
    preconditioner_scale(s->m, &scalars, (Scaling){subject->symmetric, true});
    preconditioner_compute(s->m);
    scratch_release(device, mark);

    /* Steps diverge where omega M A exceeds 2. The estimate is from below. */
    const Operator *m = unlaid_inverse(s->unlaid, s->m->inverse);
    const double omega = fmin(1, 1.5 / spectral_radius(device, m, product, POWER_STEPS));
    return (Smoothing){m, subject->symmetric ? m->transposed : m, omega};
}

#endif
