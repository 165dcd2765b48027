/* The table of preconditioners, and the steps that set one up. */
#include "precond.h"
#include "matrix/padded.h"

#define PRECONDITIONERS(X)                                                                                   \
    X(none)                                                                                                  \
    X(jacobi) X(block_jacobi) X(chebyshev) X(gauss_seidel) X(ssor) X(dilu) X(ilu0) X(ic0) X(iluk) X(ick)     \
        X(ilut) X(fsai) X(amg) X(lu) X(cholesky) X(sparse_lu)

#define DECLARE(name) extern const PreconditionerType name##_preconditioner __attribute__((weak));
#define ADDRESS(name) &name##_preconditioner,
PRECONDITIONERS(DECLARE)
static const PreconditionerType *const table[] = {PRECONDITIONERS(ADDRESS)};

const PreconditionerType *preconditioner_at(int index) {
    for (size_t k = 0; k < sizeof table / sizeof table[0]; k++)
        if (table[k] && index-- == 0) return table[k];
    return NULL;
}

const PreconditionerType *preconditioner_named(const char *name) {
    int index = 0;
    while (preconditioner_at(index) && strcmp(preconditioner_at(index)->name, name) != 0) index++;
    return preconditioner_at(index);
}

Preconditioner *preconditioner_lay_out(Arena *arena, const PreconditionerType *type,
                                       const PreconditionerOptions *options, Needs needs, const Matrix *a,
                                       const Survey *survey, int block) {
    Preconditioner *m = HOST_NEW(arena, Preconditioner, 1);
    m->type = type;
    m->subject = (Subject){.arena = arena,
                           .options = options,
                           .needs = needs,
                           .layout = &m->layout,
                           .survey = survey,
                           .notes = &m->notes};
    const bool seeks_nodes = type->needs_nodes && block == 1;
    if (seeks_nodes) block = pattern_padded_block(arena->device, a->pattern);
    const LayoutRequest request = {.block = type->blocks && !(type->sweeps && needs.positive) ? block : 1,
                                   .padded = seeks_nodes && block > 1,
                                   .sweeps = type->sweeps,
                                   .numbering_matters = type->numbering_matters,
                                   .mirrored = type->mirrored || type->needs_symmetry,
                                   .ordering = options->ordering,
                                   .sweep_kind = options->sweeps};
    layout_create(arena, &m->layout, &m->subject.laid, a, survey, request);
    return m;
}

void preconditioner_scale(Preconditioner *m, const Matrix *a, Scaling scaling) {
    Subject *subject = &m->subject;
    scaling.by_diagonal &= m->type->scalable;
    subject->unit_diagonal = layout_scale(subject->arena, &m->layout, subject->survey, scaling);
    subject->symmetric = subject->survey->symmetric && scaling.symmetric;
    layout_values(subject->arena->device, &m->layout, a, &subject->laid);
}

void preconditioner_compute(Preconditioner *m) {
    m->notes.shift = 0, m->notes.repaired_pivots = 0;
    if (!m->analysed && m->type->analyse) m->state = m->type->analyse(&m->subject);
    m->analysed = true;
    m->inverse = m->type->compute(m->state, &m->subject);
    device_settle(m->subject.arena->device);
}

/* A smaller matrix stays in cache, where the bytes cost nothing. */
enum { FEWEST_VALUES_FOR_SINGLE = 2000000 };

bool wants_single(const Subject *subject) {
    const Precision asked = subject->options->precision;
    return asked == PRECISION_AUTO ? matrix_values(&subject->laid.matrix) >= FEWEST_VALUES_FOR_SINGLE
                                   : asked == PRECISION_SINGLE;
}
