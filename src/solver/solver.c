/* The C API: the handle, its options and its matrices. */
#include "setup.h"
#include <stdlib.h>

krysp_status krysp_create(krysp_solver **solver) {
    if (!solver) return KRYSP_BAD_INPUT;
    krysp_solver *s = *solver = calloc(1, sizeof *s);
    if (!s) return KRYSP_OUT_OF_MEMORY;
    device_init(&s->device);
    options_init(&s->options);
    const Arena empty = {&s->device, NULL};
    s->matrix_arenas[0] = s->matrix_arenas[1] = s->preconditioning_arenas[0] = s->preconditioning_arenas[1] =
        empty;
    s->modes_arena = s->setup_arena = s->refinement_arena = s->triangle_arena = empty;
    s->report = (krysp_report){.ksp = "",
                               .pc = "",
                               .ordering = "",
                               .device = "",
                               .tried = s->tried,
                               .hardware = s->device.hardware,
                               .failing_row = -1};
    return KRYSP_OK;
}

static void forget_triangles(krysp_solver *solver) {
    memset((void *)solver->triangle, 0, sizeof solver->triangle);
    arena_release(&solver->triangle_arena);
}

static void forget_preconditioning_matrix(krysp_solver *solver) {
    setup_discard(solver);
    if (solver->preconditioning) arena_release(solver->preconditioning->arena);
    solver->preconditioning = NULL;
}

static void forget_modes(krysp_solver *solver) {
    setup_discard(solver);
    solver->modes = (Modes){0};
    arena_release(&solver->modes_arena);
}

static void forget_matrix(krysp_solver *solver) {
    forget_preconditioning_matrix(solver);
    forget_modes(solver);
    forget_triangles(solver);
    arena_release(&solver->refinement_arena);
    if (solver->a) arena_release(solver->a->arena);
    solver->a = NULL, solver->refinement = NULL;
}

/* What a failed import has left. */
static void release_unused_matrices(krysp_solver *solver) {
    for (int k = 0; k < 2; k++) {
        if (!solver->a || solver->a->arena != solver->matrix_arenas + k)
            arena_release(solver->matrix_arenas + k);
        if (!solver->preconditioning || solver->preconditioning->arena != solver->preconditioning_arenas + k)
            arena_release(solver->preconditioning_arenas + k);
    }
}

void krysp_destroy(krysp_solver *solver) {
    if (!solver) return;
    device_enter(&solver->device);
    forget_matrix(solver);
    device_close(&solver->device);
    device_leave(&solver->device);
    free(solver);
}

const char *krysp_message(const krysp_solver *solver) {
    return solver ? solver->device.message : "the solver is NULL";
}

int krysp_gpu_count(void) { return device_gpu_count(); }

krysp_status solver_call(krysp_solver *solver, void (*work)(krysp_solver *, const void *),
                         const void *arguments) {
    if (!solver) return KRYSP_BAD_INPUT;
    Device *device = &solver->device;
    if (solver->in_call) {
        strcpy(device->message, "a callback may not call its own solver");
        return KRYSP_BAD_INPUT;
    }
    jmp_buf on_failure;
    device->on_failure = &on_failure, device->status = KRYSP_OK, device->message[0] = 0,
    device->failing_row = -1;
    device->first_row = solver->a ? solver->a->base : 0;
    solver->in_call = true;
    device_enter(device);
    if (setjmp(on_failure) == 0) {
        work(solver, arguments);
    } else {
        device_abandon(device);
        if (device->status != KRYSP_BAD_INPUT) setup_discard(solver), forget_triangles(solver);
        release_unused_matrices(solver);
    }
    arena_release(&device->scratch);
    device_leave(device);
    solver->in_call = false;
    solver->report.failing_row = device->failing_row, solver->report.peak_bytes = (int64_t)device->peak_bytes;
    return device->status;
}

void solver_require_matrix(krysp_solver *solver) {
    if (!solver->a) device_fail(&solver->device, KRYSP_BAD_INPUT, "there is no matrix yet");
}

/* ---- Options ---- */

static void adopt_options(krysp_solver *solver, const Options *options) {
    const bool moves = options->device != solver->options.device || options->gpu != solver->options.gpu;
    if (moves && solver->a)
        device_fail(&solver->device, KRYSP_BAD_INPUT, "the device must be chosen before the matrix is given");
    if (options->pc.sweeps != solver->options.pc.sweeps) forget_triangles(solver);
    solver->options = *options;
}

static void set_option(krysp_solver *solver, const void *name_and_value) {
    const char *const *word = name_and_value;
    Options options = solver->options;
    options_set(&solver->device, &options, word[0], word[1]);
    adopt_options(solver, &options);
}

krysp_status krysp_set_option(krysp_solver *solver, const char *name, const char *value) {
    return solver_call(solver, set_option, (const char *[]){name, value});
}

static void set_options(krysp_solver *solver, const void *words) {
    Options options = solver->options;
    options_parse(&solver->device, &options, words ? words : "");
    adopt_options(solver, &options);
}

krysp_status krysp_set_options(krysp_solver *solver, const char *words) {
    return solver_call(solver, set_options, words);
}

static void set_stream(krysp_solver *solver, const void *stream) {
    solver->stream = *(void *const *)stream, solver->has_stream = true;
    device_set_stream(&solver->device, solver->stream);
}

krysp_status krysp_set_stream(krysp_solver *solver, void *stream) {
    return solver_call(solver, set_stream, (const void *)&stream);
}

krysp_status krysp_set_monitor(krysp_solver *solver, krysp_monitor monitor, void *context) {
    if (solver) solver->monitor = monitor, solver->monitor_context = context;
    return solver ? KRYSP_OK : KRYSP_BAD_INPUT;
}

krysp_status krysp_set_progress(krysp_solver *solver, krysp_monitor progress, void *context) {
    if (solver) solver->progress = progress, solver->progress_context = context;
    return solver ? KRYSP_OK : KRYSP_BAD_INPUT;
}

/* ---- Matrices ---- */

static void open_device(krysp_solver *solver) {
    Device *device = &solver->device;
    const Options *options = &solver->options;
    if (solver->a) return;
    device_close(device);
    const char *why =
        options->device == DEVICE_CPU
            ? ""
            : device_open_gpu(device, options->gpu, solver->has_stream ? &solver->stream : NULL);
    if (why && (options->device == DEVICE_CUDA || (options->device == DEVICE_AUTO && options->gpu > 0)))
        device_fail(device, KRYSP_DEVICE_ERROR, "no GPU can be used: %s", why);
    if (why) device_open_cpu(device);
    solver->report.device = why ? "cpu" : "cuda";
}

static Imported *import_beside(const Imported *old, Arena *arenas, const krysp_matrix *matrix) {
    return import_matrix(arenas + (old && old->arena == arenas), matrix);
}

static void note_import(krysp_solver *solver, const Imported *imported, double start) {
    const double seconds = wall_seconds() - start - imported->upload_seconds;
    krysp_report *report = &solver->report;
    report->setup_seconds = seconds + (imported == solver->a ? 0 : report->setup_seconds);
    report->symmetric = solver->a->survey.symmetric, report->block = solver->a->block;
}

static void set_matrix(krysp_solver *solver, const void *matrix) {
    open_device(solver);
    const double start = wall_seconds();
    setup_discard(solver);
    Imported *a = import_beside(solver->a, solver->matrix_arenas, matrix);
    forget_matrix(solver);
    solver->a = a;
    solver->device.peak_bytes = solver->device.bytes;
    note_import(solver, a, start);
}

krysp_status krysp_set_matrix(krysp_solver *solver, const krysp_matrix *matrix) {
    return solver_call(solver, set_matrix, matrix);
}

krysp_status krysp_set_csr(krysp_solver *solver, int32_t rows, const int32_t *row_start,
                           const int32_t *columns, const double *values) {
    return krysp_set_matrix(
        solver, &(krysp_matrix){.rows = rows, .row_start = row_start, .columns = columns, .values = values});
}

static void replace_values(krysp_solver *solver, Imported *imported, const double *values) {
    const double start = wall_seconds();
    import_values(imported, values);
    setup_values_changed(solver, imported);
    note_import(solver, imported, start);
}

static void set_values(krysp_solver *solver, const void *values) {
    solver_require_matrix(solver);
    forget_triangles(solver);
    replace_values(solver, solver->a, values);
}

krysp_status krysp_set_values(krysp_solver *solver, const double *values) {
    return solver_call(solver, set_values, values);
}

static void set_preconditioning_matrix(krysp_solver *solver, const void *given) {
    const krysp_matrix *matrix = given;
    solver_require_matrix(solver);
    if (!matrix && !solver->preconditioning) return;
    const Index rows = solver->a->matrix.pattern.rows;
    if (matrix && matrix->rows != rows)
        device_fail(&solver->device, KRYSP_BAD_INPUT,
                    "the preconditioning matrix has %lld rows, but the matrix has %d",
                    (long long)matrix->rows, rows);
    const double start = wall_seconds();
    Imported *p =
        matrix ? import_beside(solver->preconditioning, solver->preconditioning_arenas, matrix) : NULL;
    forget_preconditioning_matrix(solver);
    solver->preconditioning = p;
    if (p) note_import(solver, p, start);
}

krysp_status krysp_set_preconditioning_matrix(krysp_solver *solver, const krysp_matrix *matrix) {
    return solver_call(solver, set_preconditioning_matrix, matrix);
}

static void set_preconditioning_values(krysp_solver *solver, const void *values) {
    if (!solver->preconditioning)
        device_fail(&solver->device, KRYSP_BAD_INPUT, "there is no preconditioning matrix yet");
    replace_values(solver, solver->preconditioning, values);
}

krysp_status krysp_set_preconditioning_values(krysp_solver *solver, const double *values) {
    return solver_call(solver, set_preconditioning_values, values);
}

static void set_near_null_space(krysp_solver *solver, const void *given) {
    const Modes *modes = given;
    solver_require_matrix(solver);
    if (modes->count < 0 || (modes->count && !modes->vectors))
        device_fail(&solver->device, KRYSP_BAD_INPUT, "the vectors are NULL, or their count is negative");
    forget_modes(solver);
    const Offset values = (Offset)modes->count * solver->a->matrix.pattern.rows;
    double *copy = DEVICE_NEW(&solver->modes_arena, double, values);
    device_fetch(&solver->device, copy, modes->vectors, values * sizeof *copy);
    solver->modes = (Modes){modes->count, copy};
}

krysp_status krysp_set_near_null_space(krysp_solver *solver, int count, const double *vectors) {
    return solver_call(solver, set_near_null_space, &(Modes){count, vectors});
}
