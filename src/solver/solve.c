/* The C API: solves, and their report. */
#include "columns.h"
#include "refine.h"
#include "strategy.h"
#include <stdio.h>

typedef struct {
    int count;
    const double *b;
    double *x;
} Loads;

const char *krysp_reason_name(krysp_reason reason) {
    static const char *const names[] = {"unsolved", "converged", "iteration-limit", "breakdown",
                                        "diverged", "stagnated", "interrupted"};
    return (size_t)reason < sizeof names / sizeof names[0] ? names[reason] : "unknown";
}

const krysp_report *krysp_get_report(const krysp_solver *solver) { return solver ? &solver->report : NULL; }

static void set_up(krysp_solver *solver, const void *arguments UNUSED) {
    solver_require_matrix(solver);
    Choice choice;
    strategy_choose(solver, 0, &choice);
    setup_for(solver, &choice, (Needs){0});
}

krysp_status krysp_setup(krysp_solver *solver) { return solver_call(solver, set_up, NULL); }

static void explain_failure(krysp_solver *solver) {
    static const char *const causes[] = {
        [KRYSP_ITERATION_LIMIT] = "reached the iteration limit",
        [KRYSP_BREAKDOWN] = "broke down",
        [KRYSP_DIVERGED] = "diverged",
        [KRYSP_STAGNATED] = "stagnated (the tolerance may be out of reach, or the system have no solution)",
        [KRYSP_INTERRUPTED] = "was interrupted"};
    Device *device = &solver->device;
    const krysp_report *report = &solver->report;
    const int used =
        snprintf(device->message, sizeof device->message,
                 "%s with %s %s after %d iterations, at a relative residual of %.3g", report->ksp, report->pc,
                 causes[report->reason], report->iterations, report->residual);
    device->status = KRYSP_NOT_CONVERGED;
    if (solver->a->survey.empty_row < 0) return;
    device->failing_row = solver->a->survey.empty_row + device->first_row;
    snprintf(device->message + used, sizeof device->message - used, "; row %lld of the matrix is empty",
             (long long)device->failing_row);
}

static bool is_worse(const Verdict *v, const Verdict *than) {
    const bool fails = v->reason != KRYSP_CONVERGED, other_fails = than->reason != KRYSP_CONVERGED;
    return !than->reason || (fails != other_fails ? fails : !(v->residual <= than->residual));
}

static void solve(krysp_solver *solver, const void *arguments) {
    const Loads *loads = arguments;
    krysp_report *report = &solver->report;
    solver_require_matrix(solver);
    if (loads->count < 1 || !loads->b || !loads->x)
        device_fail(&solver->device, KRYSP_BAD_INPUT, "b or x is NULL, or there is no right-hand side");
    const double start = wall_seconds(), setup_before = report->setup_seconds;
    const Offset rows = solver->a->matrix.pattern.rows;
    const int width = solver->monitor ? 1 : MAX_WIDTH;
    report->reason = KRYSP_UNSOLVED, solver->tried[0] = 0;
    Verdict worst = {0};
    int iterations = 0;
    for (int first = 0; first < loads->count; first += width) {
        const Refinement *f = refine(solver, MIN(width, loads->count - first), loads->b + first * rows,
                                     loads->x + first * rows);
        for (const Verdict *v = f->verdict; v < f->verdict + f->count; v++) {
            iterations = MAX(iterations, v->iterations);
            if (is_worse(v, &worst)) worst = *v;
        }
    }
    device_wait(&solver->device);
    report->reason = worst.reason, report->iterations = iterations, report->residual = worst.residual,
    report->reference = worst.reference;
    report->solve_seconds = wall_seconds() - start - (report->setup_seconds - setup_before);
    if (worst.reason != KRYSP_CONVERGED) explain_failure(solver);
}

krysp_status krysp_solve_many(krysp_solver *solver, int count, const double *b, double *x) {
    return solver_call(solver, solve, &(Loads){count, b, x});
}

krysp_status krysp_solve(krysp_solver *solver, const double *b, double *x) {
    return krysp_solve_many(solver, 1, b, x);
}

/* The one call that runs inside another, so it keeps that one's way out. */
krysp_status krysp_get_iterate(krysp_solver *solver, double *x) {
    if (!solver) return KRYSP_BAD_INPUT;
    Device *device = &solver->device;
    if (!solver->in_call || !solver->refinement || !solver->refinement->watching || !x) {
        strcpy(device->message, "the iterate can be had only inside a monitor");
        return KRYSP_BAD_INPUT;
    }
    jmp_buf on_failure, *outer = device->on_failure;
    device->on_failure = &on_failure;
    if (setjmp(on_failure) == 0) refine_show_iterate(solver->refinement, x), device_wait(device);
    const krysp_status status = device->status;
    device->on_failure = outer, device->status = KRYSP_OK;
    return status;
}

typedef struct {
    int capacity;
    double *residuals;
    int *count;
} History;

static void get_history(krysp_solver *solver, const void *arguments) {
    const History *h = arguments;
    const Refinement *f = solver->refinement;
    if (!h->count || (h->capacity > 0 && !h->residuals))
        device_fail(&solver->device, KRYSP_BAD_INPUT, "the count or the residuals are NULL");
    *h->count =
        f && solver->report.reason
            ? MAX(0,
                  MIN(h->capacity - 1, MIN(f->verdict[f->count - 1].iterations, f->history_length - 1)) + 1)
            : 0;
    if (*h->count == 0) return;
    device_copy(&solver->device, f->history, &f->first_estimate, sizeof(double));
    device_fetch(&solver->device, h->residuals, f->history, *h->count * sizeof(double));
}

krysp_status krysp_get_history(krysp_solver *solver, int capacity, double *residuals, int *count) {
    return solver_call(solver, get_history, &(History){capacity, residuals, count});
}
