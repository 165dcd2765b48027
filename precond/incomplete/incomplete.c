/* The preconditioners that are triangular factors on the matrix's own pattern:
 * ILU0, IC0 (as L D L^T), DILU, SSOR and Gauss-Seidel. See Saad (2003), chapter 10. */
#include "eliminate.h"
#include "precond/precond.h"
#include "precond/sptrsv/factors.h"

MAP_KERNEL(take_diagonal, Matrix f, double *blocks) {
    const Offset area = (Offset)f.block * f.block;
    blocks[i] = f.value[diagonal_entry(f.pattern, i / area) * area + i % area];
}

MAP_KERNEL(adjust_diagonal, double factor, bool absolute, double *blocks) {
    blocks[i] = factor * (absolute ? fabs(blocks[i]) : blocks[i]);
}

MAP_KERNEL(root_of_diagonal, const double *inverse, double *root) { root[i] = sqrt(fabs(inverse[i])); }

MAP_KERNEL(transpose_blocks, int b, const double *from, double *to) {
    WITH_BLOCK(b, block_transpose, from + i * b * b, to + i * b * b);
}

#if HOST_CODE

enum { LONGEST_STENCIL = 9 };

/* The factors of a matrix, or of its transpose. */
typedef struct {
    Factors *factors;
    double *inverse_diagonal;
    Reduction *reduction;
} Side;

/* |D|^-1/2 (I + L)^-1 and its transpose. */
typedef struct {
    double *values, *between;
    Diagonal diagonal;
    Composed forward;
    Factors *lower, *upper;
} Root;

typedef struct {
    Elimination how;
    FactorsForm form;
    Plan plan;
    Transpose transpose;
    Side direct, transposed;
    Root root;
} Incomplete;

static Side side_create(const Subject *s, Pattern p, FactorsForm form) {
    const int block = s->layout->block, share = s->needs.with_transpose ? 2 : 1;
    return (Side){
        .factors = factors_create(s->arena, s->layout->schedule, p, block, form, s->needs.log2_width, share),
        .inverse_diagonal = DEVICE_NEW(s->arena, double, (Offset)p.rows *block *block)};
}

static void *analyse(const Subject *s, Elimination how, FactorsForm form) {
    const Pattern p = s->laid.matrix.pattern;
    Incomplete *m = HOST_NEW(s->arena, Incomplete, 1);
    how.symmetric &= !s->layout->two_colours; /* a Reduction takes both triangles for the matrix's own */
    m->how = how, m->form = form;
    if (s->needs.with_transpose ||
        (!s->laid.symmetric_pattern && s->survey->longest_row > LONGEST_SEARCHED_ROW)) {
        m->transpose = pattern_transpose(s->arena, p, s->laid.symmetric_pattern);
        if (!m->transpose.pattern.below) pattern_find_diagonal(s->arena, &m->transpose.pattern);
    }
    if (how.updates == UPDATE_ALL && s->laid.symmetric_pattern &&
        s->survey->longest_row <= LONGEST_STENCIL * s->layout->block &&
        (s->layout->schedule->levels <= 2 || has_no_triangles(s->arena->device, p)))
        m->how.updates = UPDATE_DIAGONAL;
    m->plan = elimination_plan(s->arena, s->layout->schedule, &s->laid,
                               s->laid.symmetric_pattern ? p : m->transpose.pattern, m->how);
    m->direct = side_create(s, p, form);
    if (s->needs.with_transpose)
        m->transposed = side_create(s, m->transpose.pattern, form == FACTORS_LOWER ? FACTORS_UPPER : form);
    return m;
}

/* Makes unit factors of f's triangles, by dividing those that need it by D. A lone sweep divides its rows. */
static Operator *side_fill(const Incomplete *m, const Subject *s, const Side *side, const Matrix *f,
                           bool single) {
    const double *d = side->inverse_diagonal;
    const bool holds_l = m->how.updates == UPDATE_ALL, transposed = side == &m->transposed;
    const Multipliers lower = m->form != FACTORS_BOTH
                                  ? (Multipliers){.left = d}
                                  : (Multipliers){.right = holds_l && !transposed ? NULL : d};
    const Multipliers upper = {.left = holds_l && transposed ? NULL : d};
    Operator *op = factors_fill(side->factors, f, lower, upper, d, single);
    const double factor =
        m->how.updates == UPDATE_NONE && m->form == FACTORS_BOTH ? 2 - s->options->omega : 1;
    if (factor != 1 || s->needs.positive)
        MAP(s->arena->device, adjust_diagonal, (Offset)s->layout->rows * f->block, factor, s->needs.positive,
            side->inverse_diagonal);
    return op;
}

static const Operator *compute(void *state, const Subject *s) {
    Incomplete *m = state;
    Device *device = s->arena->device;
    Holding *mark = scratch_mark(device);
    Matrix f = s->laid.matrix;
    if (m->how.updates == UPDATE_ALL) f = matrix_new(&device->scratch, f.pattern, f.block);

    Elimination how = m->how;
    how.diagonal_scale = how.updates == UPDATE_NONE ? 1 / s->options->omega : 1;
    how.definite = how.definite && s->symmetric && diagonal_has_one_sign(s->survey, s->layout->rows);
    const bool all = how.updates == UPDATE_ALL;
    const Outcome outcome = eliminate(device, &m->plan, &s->laid.matrix, how,
                                      all ? f.value : m->direct.inverse_diagonal, &s->notes->shift);
    if (all) MAP(device, take_diagonal, (Offset)s->layout->rows * f.block, f, m->direct.inverse_diagonal);
    const bool single = !outcome.far_from_one && wants_single(s) && !s->layout->two_colours;
    s->notes->levels = s->layout->schedule->levels, s->notes->repaired_pivots = outcome.repaired;

    Operator *transposed = NULL;
    if (s->needs.with_transpose) {
        const Matrix t = matrix_transposed_by(&device->scratch, &f, &m->transpose);
        MAP(device, transpose_blocks, f.pattern.rows, f.block, m->direct.inverse_diagonal,
            m->transposed.inverse_diagonal);
        transposed = side_fill(m, s, &m->transposed, &t, single);
    }
    Operator *direct = side_fill(m, s, &m->direct, &f, single);
    direct->transposed = transposed;
    if (transposed) transposed->transposed = direct;
    scratch_release(device, mark);
    return direct;
}

/* A caller that wants the root asks for a positive preconditioner, so the blocks are scalars. */
static const Operator *cholesky_root(void *state, const Subject *s) {
    Incomplete *m = state;
    Root *root = &m->root;
    const Index rows = s->layout->rows;
    if (!root->values) root->values = DEVICE_NEW(s->arena, double, rows);
    if (!root->between) root->between = vector_new(s->arena, rows, s->needs.log2_width);
    MAP(s->arena->device, root_of_diagonal, rows, m->direct.inverse_diagonal, root->values);
    Operator *forward =
        composed_operator(&root->forward, diagonal_operator(&root->diagonal, rows, root->values),
                          factors_part(m->direct.factors, &root->lower, FACTORS_LOWER, NULL), root->between);
    forward->transposed = factors_part(m->direct.factors, &root->upper, FACTORS_UPPER, root->values);
    return forward;
}

/* A shift would reach the first colour's pivots, and so scale L and U. */
static const Reduction *reduction(void *state, const Subject *s) {
    Incomplete *m = state;
    if (!s->layout->two_colours || !s->unit_diagonal || s->notes->shift != 0) return NULL;
    if (!m->direct.reduction) m->direct.reduction = factors_reduction(m->direct.factors, s->needs.log2_width);
    if (s->needs.with_transpose && !m->transposed.reduction) {
        m->transposed.reduction = factors_reduction(m->transposed.factors, s->needs.log2_width);
        Reduction *direct = m->direct.reduction, *transposed = m->transposed.reduction;
        direct->base.transposed = &transposed->base, transposed->base.transposed = &direct->base;
    }
    return m->direct.reduction;
}

static void *analyse_ilu0(const Subject *s) {
    return analyse(s, (Elimination){.updates = UPDATE_ALL}, FACTORS_BOTH);
}

static void *analyse_ic0(const Subject *s) {
    return analyse(s, (Elimination){.updates = UPDATE_ALL, .symmetric = true, .definite = true},
                   FACTORS_BOTH);
}

static void *analyse_dilu(const Subject *s) {
    return analyse(s, (Elimination){.updates = UPDATE_DIAGONAL, .definite = true}, FACTORS_BOTH);
}

static void *analyse_ssor(const Subject *s) {
    return analyse(s, (Elimination){.updates = UPDATE_NONE}, FACTORS_BOTH);
}

static void *analyse_gauss_seidel(const Subject *s) {
    return analyse(s, (Elimination){.updates = UPDATE_NONE}, FACTORS_LOWER);
}

#define SWEEPING                                                                                             \
    .sweeps = true, .numbering_matters = true, .blocks = true, .scalable = true, .copies_values = true,      \
    .compute = compute

const PreconditionerType ilu0_preconditioner = {
    .name = "ilu0", SWEEPING, .analyse = analyse_ilu0, .reduction = reduction};
const PreconditionerType ic0_preconditioner = {.name = "ic0",
                                               SWEEPING,
                                               .keeps_symmetry = true,
                                               .needs_symmetry = true,
                                               .analyse = analyse_ic0,
                                               .root = cholesky_root,
                                               .reduction = reduction};
const PreconditionerType dilu_preconditioner = {
    .name = "dilu", SWEEPING, .analyse = analyse_dilu, .reduction = reduction};
const PreconditionerType ssor_preconditioner = {
    .name = "ssor", .relaxes = true, SWEEPING, .analyse = analyse_ssor};
const PreconditionerType gauss_seidel_preconditioner = {
    .name = "gauss-seidel", .relaxes = true, .one_sided = true, SWEEPING, .analyse = analyse_gauss_seidel};

#endif
