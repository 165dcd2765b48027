/* The C API: the matrices, and the lifetime of all that depends on them. */
#include "setup.h"
#include "transposed.h"

void solver_forget_triangles(krysp_solver *solver) {
    memset((void *)solver->triangle, 0, sizeof solver->triangle);
    arena_release(&solver->triangle_arena);
}

void solver_release_unused(krysp_solver *solver) {
    for (Arena *arena = solver->matrix_arenas; arena < solver->matrix_arenas + MATRIX_ARENAS; arena++)
        if (!(solver->a && solver->a->arena == arena) &&
            !(solver->preconditioning && solver->preconditioning->arena == arena))
            arena_release(arena);
}

static void forget_preconditioning_matrix(krysp_solver *solver) {
    solver->preconditioning = NULL;
    solver_release_unused(solver);
}

void solver_forget_setups(krysp_solver *solver) {
    transposed_forget(solver);
    setup_discard(solver);
    if (solver->preconditioning && solver->preconditioning->superseded) forget_preconditioning_matrix(solver);
}

/* All that points into A, apart from the set-up. */
static void forget_uses_of_a(krysp_solver *solver) {
    transposed_forget(solver);
    solver_forget_triangles(solver);
    solver->refinement = NULL;
    arena_release(&solver->refinement_arena);
}

void solver_forget_system(krysp_solver *solver) {
    solver_forget_setups(solver);
    forget_uses_of_a(solver);
    solver->staging = NULL, solver->modes = (Modes){0};
    arena_release(&solver->staging_arena), arena_release(&solver->modes_arena);
    dirichlet_forget(&solver->dirichlet);
    null_space_forget(&solver->null_space), null_space_forget(&solver->left_null_space);
    solver->a = NULL;
    forget_preconditioning_matrix(solver);
}

/* A failure on the way leaves the matrix unsettled, and the next call tries again. */
static void settle(krysp_solver *solver, Imported *m) {
    if (!m || m->settled) return;
    const bool in_use = m == solver->a || m == solver->preconditioning;
    if (dirichlet_make_room(&solver->dirichlet, m) && in_use) setup_discard(solver), forget_uses_of_a(solver);
    if (in_use) setup_values_changed(solver, m), transposed_values_changed(solver);
    if (m == solver->a) solver_forget_triangles(solver);
    dirichlet_eliminate(&solver->dirichlet, m);
    m->settled = true;
}

Index solver_require_pattern(krysp_solver *solver) {
    if (!solver->a) device_fail(&solver->device, KRYSP_BAD_INPUT, "there is no matrix yet");
    return solver->a->matrix.pattern.rows;
}

void solver_require_matrix(krysp_solver *solver) {
    solver_require_pattern(solver);
    if (solver->a->awaits_values)
        device_fail(&solver->device, KRYSP_BAD_INPUT, "the elements have no matrices yet");
    if (solver->preconditioning && solver->preconditioning->superseded &&
        !solver->options.keep_preconditioner)
        solver_forget_setups(solver);
    if (solver->a->settled && preconditioning_matrix(solver)->settled) return;
    const double start = wall_seconds();
    settle(solver, solver->a), settle(solver, solver->preconditioning);
    solver->report.setup_seconds += wall_seconds() - start;
    solver->report.symmetric = solver->a->survey.symmetric, solver->report.block = solver->a->block;
}

/* ---- Matrices ---- */

static Arena *free_arena(krysp_solver *solver) {
    Arena *arena = solver->matrix_arenas;
    while (arena->newest) arena++;
    return arena;
}

static Imported *import_whole(krysp_solver *solver, const krysp_matrix *given) {
    Imported *m = import_pattern(free_arena(solver), given);
    import_values(m, &m->recipe, given->values);
    return m;
}

static void note_import(krysp_solver *solver, Imported *m, double start) {
    krysp_report *report = &solver->report;
    const double seconds = wall_seconds() - start - m->recipe.upload_seconds;
    report->setup_seconds = seconds + (m == solver->a ? 0 : report->setup_seconds);
    report->symmetric = solver->a->survey.symmetric, report->block = solver->a->block;
    m->recipe.upload_seconds = 0;
}

/* Returns the time. The old set-up makes way for the import. */
static double begin_system(krysp_solver *solver) {
    solver_open_device(solver);
    solver_forget_setups(solver);
    return wall_seconds();
}

static void adopt_system(krysp_solver *solver, Imported *a, double start) {
    if (!a->settled) dirichlet_eliminate(&(Dirichlet){0}, a), a->settled = true;
    Arena spared = {&solver->device, NULL};
    arena_move(&spared, a->arena);
    solver_forget_system(solver);
    arena_move(a->arena, &spared), solver->a = a;
    solver->device.peak_bytes = solver->device.bytes;
    note_import(solver, a, start);
}

static void set_matrix(krysp_solver *solver, const void *matrix) {
    const double start = begin_system(solver);
    adopt_system(solver, import_whole(solver, matrix), start);
}

krysp_status krysp_set_matrix(krysp_solver *solver, const krysp_matrix *matrix) {
    return solver_call(solver, set_matrix, matrix);
}

krysp_status krysp_set_csr(krysp_solver *solver, int32_t rows, const int32_t *row_start,
                           const int32_t *columns, const double *values) {
    return krysp_set_matrix(
        solver, &(krysp_matrix){.rows = rows, .row_start = row_start, .columns = columns, .values = values});
}

static void set_elements(krysp_solver *solver, const void *given) {
    const krysp_elements *elements = given;
    const double start = begin_system(solver);
    Imported *a = import_elements(free_arena(solver), elements);
    import_values(a, &a->recipe, elements->matrices);
    adopt_system(solver, a, start);
}

krysp_status krysp_set_elements(krysp_solver *solver, const krysp_elements *elements) {
    return solver_call(solver, set_elements, elements);
}

typedef struct {
    int64_t rows;
    const krysp_operator *a;
} MatrixFree;

static void set_operator(krysp_solver *solver, const void *arguments) {
    const MatrixFree *given = arguments;
    callback_check(&solver->device, given->a, "operator");
    require_base(&solver->device, given->a->base);
    const double start = begin_system(solver);
    Imported *a = import_identity(free_arena(solver), given->rows, given->a->kind);
    a->base = given->a->base;
    a->callback = callback_create(a->arena, given->a, "operator", (Index)given->rows);
    a->given_op = plugged_operator(plugged_create(a->arena, a->callback), (View){0});
    a->op = plugged_operator(plugged_create(a->arena, a->callback), (View){.dirichlet = &solver->dirichlet});
    adopt_system(solver, a, start);
}

krysp_status krysp_set_operator(krysp_solver *solver, int64_t rows, const krysp_operator *a) {
    return solver_call(solver, set_operator, &(MatrixFree){rows, a});
}

static void replace_values(krysp_solver *solver, Imported *m, Recipe *recipe, const double *values,
                           double start) {
    if (m->op) device_fail(&solver->device, KRYSP_BAD_INPUT, "an operator has no values");
    import_values(m, recipe, values);
    settle(solver, m);
    note_import(solver, m, start);
}

static void set_values(krysp_solver *solver, const void *values) {
    solver_require_pattern(solver);
    replace_values(solver, solver->a, &solver->a->recipe, values, wall_seconds());
}

krysp_status krysp_set_values(krysp_solver *solver, const double *values) {
    return solver_call(solver, set_values, values);
}

/* If `old` has the given pattern, it takes the given values and the result is NULL. Otherwise the result is
 * the new matrix. */
static Imported *import_next(krysp_solver *solver, Imported *old, const krysp_matrix *given, double start) {
    Imported *m = import_pattern(free_arena(solver), given);
    if (old && !old->op && !old->superseded && old->base == m->base &&
        same_pattern(&solver->device, old->given.pattern, m->given.pattern)) {
        replace_values(solver, old, &m->recipe, given->values, start);
        solver_release_unused(solver);
        return NULL;
    }
    import_values(m, &m->recipe, given->values);
    return m;
}

static void update_matrix(krysp_solver *solver, const void *matrix) {
    solver_open_device(solver);
    const double start = wall_seconds();
    Imported *old = solver->a, *a = import_next(solver, old, matrix, start);
    if (!a) return;
    if (!old || old->matrix.pattern.rows != a->matrix.pattern.rows) {
        adopt_system(solver, a, start);
        return;
    }
    settle(solver, a);
    forget_uses_of_a(solver);
    const bool keeps = solver->options.keep_preconditioner && !old->op &&
                       preconditioning_matrix(solver)->survey.symmetric == a->survey.symmetric;
    const bool own_source = solver->preconditioning && !solver->preconditioning->superseded;
    if (!(keeps || own_source) || !setup_release_product(solver, a->block))
        setup_discard(solver), solver->preconditioning = own_source ? solver->preconditioning : NULL;
    else if (!solver->preconditioning)
        solver->preconditioning = old, old->superseded = true;
    solver->a = a;
    solver_release_unused(solver);
    note_import(solver, a, start);
}

krysp_status krysp_update_matrix(krysp_solver *solver, const krysp_matrix *matrix) {
    return solver_call(solver, update_matrix, matrix);
}

static void adopt_preconditioning_matrix(krysp_solver *solver, Imported *p, double start) {
    const Index rows = solver->a->matrix.pattern.rows;
    if (p->matrix.pattern.rows != rows)
        device_fail(&solver->device, KRYSP_BAD_INPUT,
                    "the preconditioning matrix has %d rows, but the matrix has %d", p->matrix.pattern.rows,
                    rows);
    settle(solver, p);
    transposed_forget(solver), setup_discard(solver);
    solver->preconditioning = p;
    solver_release_unused(solver);
    note_import(solver, p, start);
}

static void set_preconditioning_matrix(krysp_solver *solver, const void *matrix) {
    solver_require_pattern(solver);
    const double start = wall_seconds();
    if (matrix)
        adopt_preconditioning_matrix(solver, import_whole(solver, matrix), start);
    else if (solver->preconditioning && !solver->preconditioning->superseded)
        solver_forget_setups(solver), forget_preconditioning_matrix(solver);
}

krysp_status krysp_set_preconditioning_matrix(krysp_solver *solver, const krysp_matrix *matrix) {
    return solver_call(solver, set_preconditioning_matrix, matrix);
}

static void update_preconditioning_matrix(krysp_solver *solver, const void *matrix) {
    solver_require_pattern(solver);
    const double start = wall_seconds();
    Imported *p = import_next(solver, solver->preconditioning, matrix, start);
    if (p) adopt_preconditioning_matrix(solver, p, start);
}

krysp_status krysp_update_preconditioning_matrix(krysp_solver *solver, const krysp_matrix *matrix) {
    return solver_call(solver, matrix ? update_preconditioning_matrix : set_preconditioning_matrix, matrix);
}

static void set_preconditioning_values(krysp_solver *solver, const void *values) {
    Imported *p = solver->preconditioning;
    if (!p || p->superseded)
        device_fail(&solver->device, KRYSP_BAD_INPUT, "there is no preconditioning matrix yet");
    replace_values(solver, p, &p->recipe, values, wall_seconds());
}

krysp_status krysp_set_preconditioning_values(krysp_solver *solver, const double *values) {
    return solver_call(solver, set_preconditioning_values, values);
}
