/* The C API: the handle, its options and its plug-ins. */
#include "plugged.h"
#include "transposed.h"
#include <stdlib.h>

krysp_status krysp_create(krysp_solver **solver) {
    if (!solver) return KRYSP_BAD_INPUT;
    krysp_solver *s = *solver = calloc(1, sizeof *s);
    if (!s) return KRYSP_OUT_OF_MEMORY;
    device_init(&s->device);
    options_init(&s->options);
    const Arena empty = {&s->device, NULL};
    for (int k = 0; k < MATRIX_ARENAS; k++) s->matrix_arenas[k] = empty;
    s->modes_arena = s->dirichlet.arena = s->null_space.arena = s->left_null_space.arena = empty;
    s->setup_arena = s->refinement_arena = s->triangle_arena = s->transposed_arena = s->staging_arena = empty;
    s->report = (krysp_report){.ksp = "",
                               .pc = "",
                               .ordering = "",
                               .device = "",
                               .tried = s->tried,
                               .hardware = s->device.hardware,
                               .failing_row = -1};
    return KRYSP_OK;
}

void krysp_destroy(krysp_solver *solver) {
    if (!solver) return;
    device_enter(&solver->device);
    solver_forget_system(solver);
    device_close(&solver->device);
    device_leave(&solver->device);
    free(solver);
}

const char *krysp_message(const krysp_solver *solver) {
    return solver ? solver->device.message : "the solver is NULL";
}

const char *krysp_version(void) { return KRYSP_VERSION; }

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
        transposed_leave(solver);
        if (device->status != KRYSP_BAD_INPUT) solver_forget_setups(solver), solver_forget_triangles(solver);
        solver_release_unused(solver);
    }
    arena_release(&device->scratch);
    if (device->status == KRYSP_OK) device->message[0] = 0; /* a callback's own call may have been refused */
    device_leave(device);
    solver->in_call = false;
    solver->report.failing_row = device->failing_row, solver->report.peak_bytes = (int64_t)device->peak_bytes;
    return device->status;
}

/* ---- Options ---- */

static void adopt_options(krysp_solver *solver, const Options *options) {
    const bool moves = options->device != solver->options.device || options->gpu != solver->options.gpu;
    if (moves && solver->a)
        device_fail(&solver->device, KRYSP_BAD_INPUT, "the device must be chosen before the matrix is given");
    if (options->pc.sweeps != solver->options.pc.sweeps) solver_forget_triangles(solver);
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

void solver_open_device(krysp_solver *solver) {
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

/* ---- Plug-ins ---- */

static void set_preconditioner(krysp_solver *solver, const void *given) {
    const krysp_operator *inverse = given;
    if (inverse) callback_check(&solver->device, inverse, "preconditioner");
    solver_forget_setups(solver);
    solver->plugged_preconditioner = inverse ? *inverse : (krysp_operator){0};
}

krysp_status krysp_set_preconditioner(krysp_solver *solver, const krysp_operator *inverse) {
    return solver_call(solver, set_preconditioner, inverse);
}

krysp_status krysp_set_monitor(krysp_solver *solver, krysp_monitor monitor, void *context) {
    if (solver) solver->monitor = monitor, solver->monitor_context = context;
    return solver ? KRYSP_OK : KRYSP_BAD_INPUT;
}

krysp_status krysp_set_progress(krysp_solver *solver, krysp_monitor progress, void *context) {
    if (solver) solver->progress = progress, solver->progress_context = context;
    return solver ? KRYSP_OK : KRYSP_BAD_INPUT;
}
