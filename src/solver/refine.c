#include "refine.h"
#include "columns.h"
#include "strategy.h"
#include <stdio.h>

enum { LONGEST_HISTORY = 1 << 20 };

static Refinement *refinement_for(krysp_solver *solver, int log2_width) {
    Refinement *f = solver->refinement;
    const int history_length = MIN(solver->options.max_iterations, LONGEST_HISTORY) + 1;
    if (f && f->system.batch.log2_width == log2_width && f->history_length >= history_length) return f;
    Arena *arena = &solver->refinement_arena;
    const Index rows = solver->a->matrix.pattern.rows;
    solver->refinement = NULL;
    arena_release(arena);
    f = HOST_NEW(arena, Refinement, 1);
    f->solver = solver;
    const Batch batch = {arena->device, log2_width, (char *)DEVICE_NEW(arena, Gauge, MAX_WIDTH),
                         sizeof(Gauge)};
    f->system = (System){.batch = batch, .a = solver->a->matrix, .survey = &solver->a->survey};
    f->system.x = vector_new(arena, rows, log2_width), f->system.r = vector_new(arena, rows, log2_width);
    f->history = DEVICE_NEW(arena, double, history_length), f->history_length = history_length;
    return solver->refinement = f;
}

static double *lazy_vector(Refinement *f, double **vector) {
    if (!*vector)
        *vector =
            vector_new(&f->solver->refinement_arena, f->system.a.pattern.rows, f->system.batch.log2_width);
    return *vector;
}

static void send_gauges(Refinement *f) {
    device_copy(&f->solver->device, f->system.batch.scalars, f->gauge, sizeof f->gauge);
}
static void fetch_gauges(Refinement *f) {
    device_fetch(&f->solver->device, f->gauge, f->system.batch.scalars, sizeof f->gauge);
}

static bool tests_penalties(const Refinement *f) {
    const Options *options = &f->solver->options;
    return f->system.survey->penalty_rows && options->verify && options->norm == NORM_RESIDUAL;
}

/* Sets `measured`, where the options ask for another norm than the plain one. */
static void measure_preconditioned(Refinement *f, const double *v) {
    const Operator *m = setup_inverse(f->solver->setup);
    if (m) apply(m, &f->system.batch, v, lazy_vector(f, &f->spare), NULL);
    const double *z = m ? f->spare : v;
    if (f->solver->options.norm == NORM_NATURAL)
        measure_product(&f->system, v, z);
    else
        measure_norm(&f->system, z);
}

static void measure(Refinement *f, bool x_is_zero) {
    const Options *options = &f->solver->options;
    const bool plain = options->norm == NORM_RESIDUAL;
    measure_residual(&f->system, x_is_zero, tests_penalties(f));
    if (!plain) measure_preconditioned(f, f->system.r);
    fetch_gauges(f);
    for (int column = 0; column < f->count; column++) {
        const Gauge *gauge = f->gauge + column;
        if (gauge->halt.halt) continue;
        if (plain) f->verdict[column].reference = gauge->b;
        verdict_measure(f->verdict + column, options, gauge, plain ? gauge->r : gauge->measured,
                        tests_penalties(f));
    }
}

/* Halts the columns that have a verdict; false if all have. */
static bool choose_live_columns(Refinement *f) {
    bool any = false;
    for (int column = 0; column < MAX_WIDTH; column++) {
        Gauge *gauge = f->gauge + column;
        gauge->halt.halt = column >= f->count || f->verdict[column].reason;
        gauge->scale = exp2(-fmin(fmax(logb(gauge->weighted), -1000), 1000));
        any |= !gauge->halt.halt;
    }
    if (any) send_gauges(f);
    return any;
}

static bool tell_callers(void *refinement, const Progress *columns, int width) {
    Refinement *f = refinement;
    krysp_solver *solver = f->solver;
    Progress worst = {0};
    for (int column = 0; column < width; column++)
        if (columns[column].stop != STOP_IDLE && columns[column].estimate >= worst.estimate)
            worst = columns[column];
    if (worst.iterations <= solver->report.iterations) return false;
    solver->report.iterations = worst.iterations;
    f->watching = solver->monitor;
    const bool ends = solver->monitor
                          ? solver->monitor(solver->monitor_context, worst.iterations, worst.estimate)
                          : solver->progress(solver->progress_context, worst.iterations, worst.estimate);
    f->watching = false;
    device_settle(&solver->device);
    return ends;
}

static void run_once(Refinement *f, int limit) {
    krysp_solver *solver = f->solver;
    const Setup *setup = solver->setup;
    const Krylov *k = &setup->iteration->krylov;
    const Layout *layout = &setup->m->layout;
    Progress run[MAX_WIDTH];
    for (int column = 0; column < MAX_WIDTH; column++)
        run[column] = column < f->count ? verdict_goal(f->verdict + column, &solver->options, limit)
                                        : (Progress){.stop = STOP_IDLE};
    run[f->count - 1].history = f->history, run[f->count - 1].history_length = f->history_length;

    residual_enter(&f->system, layout, setup->left ? k->x : k->r);
    if (setup->left) apply(setup->m->inverse, &f->system.batch, k->x, k->r, NULL);
    const Watcher watcher = {tell_callers, f, solver->monitor};
    iteration_run(setup->iteration, run, solver->monitor || solver->progress ? &watcher : NULL);
    step_leave(&f->system, layout, k->x, f->system.x);
    measure(f, false);
    for (int column = 0; column < f->count; column++)
        if (!f->verdict[column].reason)
            verdict_judge(f->verdict + column, &solver->options, run + column,
                          f->gauge[column].step_is_finite, limit);
}

void refine_show_iterate(Refinement *f, double *x) {
    const Setup *setup = f->solver->setup;
    iteration_catch_up(setup->iteration);
    step_leave(&f->system, &setup->m->layout, setup->iteration->krylov.x, lazy_vector(f, &f->spare));
    columns_out(&f->system.batch, f->system.a.pattern.rows, 1, f->spare, x, NULL);
}

/* Puts the initial guess, or 0, in the live columns. */
static void load_guess(Refinement *f, const double *x) {
    const System *y = &f->system;
    const Index rows = y->a.pattern.rows;
    if (!f->solver->options.initial_guess) {
        vector_clear(&y->batch, rows, y->x);
        return;
    }
    vector_copy(&y->batch, rows, columns_in(&y->batch, rows, f->count, x, lazy_vector(f, &f->spare), y->r),
                y->x);
}

static void refuse_not_finite(Refinement *f, const double *v, double norm, const char *cause) {
    if (isfinite(norm)) return;
    Device *device = &f->solver->device;
    const Offset count = (Offset)f->system.a.pattern.rows << f->system.batch.log2_width;
    double *values = HOST_NEW(&device->scratch, double, count);
    device_fetch(device, values, v, count * sizeof *values);
    for (Offset i = 0; i < count; i++)
        if (!isfinite(values[i])) device_fail_in_row(device, i >> f->system.batch.log2_width, cause);
    device_fail(device, KRYSP_BAD_INPUT,
                "the norm of b, or of the first residual, is past the range of doubles");
}

/* The first residual of a choice. A column that the last choice made worse starts again. */
static void begin_choice(Refinement *f, const double *x, bool first, int limit) {
    const Options *options = &f->solver->options;
    for (int column = 0; column < MAX_WIDTH; column++) {
        const Verdict *v = f->verdict + column;
        f->gauge[column].halt.halt = !first && (column >= f->count || v->reason == KRYSP_CONVERGED ||
                                                v->estimate <= v->first_estimate);
    }
    send_gauges(f);
    load_guess(f, x);
    for (int column = 0; column < f->count && !first; column++)
        f->gauge[column].halt.halt = f->verdict[column].reason == KRYSP_CONVERGED;
    if (first)
        measure_right_hand_side(&f->system, tests_penalties(f));
    else
        send_gauges(f);
    if (options->norm != NORM_RESIDUAL) {
        measure_preconditioned(f, f->system.b);
        fetch_gauges(f);
        for (int column = 0; column < f->count; column++)
            f->verdict[column].reference = f->gauge[column].measured;
    }
    measure(f, first && !options->initial_guess);
    for (int column = 0; column < f->count; column++) {
        if (first)
            refuse_not_finite(f, f->system.b, f->gauge[column].b, "the right-hand side is NaN or infinite");
        if (first)
            refuse_not_finite(f, f->system.x, f->gauge[column].r, "the initial guess is NaN or infinite");
        if (!f->gauge[column].halt.halt) verdict_begin(f->verdict + column, limit);
    }
    if (first) f->first_estimate = f->verdict[f->count - 1].estimate;
    f->solver->report.reference = f->verdict[0].reference;
}

/* With b = 0 a tolerance that is relative can only be met by x = 0. */
static void answer_zero_loads(Refinement *f) {
    bool any = false;
    for (int column = 0; column < f->count; column++) {
        const bool zero = f->gauge[column].b == 0 && f->verdict[column].reason != KRYSP_CONVERGED &&
                          f->solver->options.verify;
        if (zero) f->verdict[column] = (Verdict){.reason = KRYSP_CONVERGED};
        f->gauge[column].halt.halt = !zero, any |= zero;
    }
    if (any) send_gauges(f), vector_clear(&f->system.batch, f->system.a.pattern.rows, f->system.x);
}

/* The failure that another choice might mend, if any. */
static const Verdict *failure(const Refinement *f, int *iterations) {
    const Verdict *failed = NULL;
    for (const Verdict *v = f->verdict; v < f->verdict + f->count; v++) {
        if (v->reason == KRYSP_INTERRUPTED) return NULL;
        if (v->reason != KRYSP_CONVERGED) failed = v, *iterations = MAX(*iterations, v->iterations);
    }
    return *iterations < f->solver->options.max_iterations && f->solver->options.verify ? failed : NULL;
}

static void note_failure(krysp_solver *solver, const Verdict *failed) {
    const size_t used = strlen(solver->tried);
    snprintf(solver->tried + used, sizeof solver->tried - used, "%s%s with %s: %s at iteration %d",
             used ? "; " : "", solver->report.ksp, solver->report.pc, krysp_reason_name(failed->reason),
             failed->iterations);
}

const Refinement *refine(krysp_solver *solver, int count, const double *b, double *x) {
    const Needs needs = {.log2_width = log2_width_for(count)};
    const Index rows = solver->a->matrix.pattern.rows;
    Choice choice;
    strategy_choose(solver, 0, &choice);
    setup_for(solver, &choice, needs);

    Refinement *f = refinement_for(solver, needs.log2_width);
    System *y = &f->system;
    f->count = count, f->watching = false;
    memset(f->verdict, 0, sizeof f->verdict);
    solver->report.iterations = 0;
    const bool b_in_place = !needs.log2_width && device_holds(&solver->device, b);
    y->b = columns_in(&y->batch, rows, count, b, b_in_place ? NULL : lazy_vector(f, &f->own_b), y->r);

    for (int attempt = 0, spent = 0;; attempt++) {
        const int limit = spent + MIN(choice.iterations, solver->options.max_iterations - spent);
        begin_choice(f, x, attempt == 0, limit);
        if (attempt == 0) answer_zero_loads(f);
        while (choose_live_columns(f)) run_once(f, limit);
        const Verdict *failed = failure(f, &spent);
        if (!failed || !strategy_choose(solver, attempt + 1, &choice)) break;
        note_failure(solver, failed);
        setup_for(solver, &choice, needs);
    }
    columns_out(&y->batch, rows, count, y->x, x, y->r);
    return f;
}
