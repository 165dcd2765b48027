#include "measure.h"
#include "gpu.h"
#include "krysp.h"
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    RUNS = 3,
    LONG_MS = 1000,       /* a solve this long is run once, and a set-up twice */
    VERY_LONG_MS = 10000, /* after a solve this long, the baseline's slower factors are not tried */
    MAX_ITERATIONS = 20000,
    PROBE_ITERATIONS = 16
};

#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%s", text)

bool timing_solved(const Timing *timing) {
    return timing->ran && timing->converged && timing->residual < 2 * BASELINE_RTOL;
}

double timing_total_ms(const Timing *timing) {
    return timing->ran ? timing->setup_ms + timing->solve_ms : INFINITY;
}

Timing timing_better(Timing a, Timing b) {
    if (timing_solved(&a) != timing_solved(&b)) return timing_solved(&a) ? a : b;
    return timing_total_ms(&a) <= timing_total_ms(&b) ? a : b;
}

static bool solve_is_due(const Timing *timing, int run) { return run == 0 || timing->solve_ms < LONG_MS; }

static krysp_status time_setup(krysp_solver *solver, const GpuMatrix *a, Timing *timing) {
    const double start = gpu_clock_ms();
    krysp_status status = krysp_set_csr(solver, a->rows, a->row_start, a->column, a->value);
    if (status == KRYSP_OK) status = krysp_setup(solver);
    if (status == KRYSP_OK) timing->setup_ms = fmin(timing->setup_ms, gpu_clock_ms() - start);
    return status;
}

/* A solve that does not converge is a result, not an error. */
static krysp_status time_solve(krysp_solver *solver, const System *system, Timing *timing) {
    system_clear_solution(system);
    const double start = gpu_clock_ms();
    const krysp_status status = system->loads == 1
                                    ? krysp_solve(solver, system->gpu_b, system->gpu_x)
                                    : krysp_solve_many(solver, system->loads, system->gpu_b, system->gpu_x);
    if (status != KRYSP_OK && status != KRYSP_NOT_CONVERGED) return status;
    timing->solve_ms = fmin(timing->solve_ms, gpu_clock_ms() - start);

    const krysp_report *report = krysp_get_report(solver);
    timing->converged = status == KRYSP_OK;
    timing->iterations = report->iterations;
    SET_TEXT(timing->ksp, report->ksp);
    SET_TEXT(timing->pc, report->pc);
    SET_TEXT(timing->ordering, report->ordering);
    if (!timing->converged)
        SET_TEXT(timing->message, krysp_reason_name(report->reason));
    else if (strcmp(report->device, "cpu") == 0)
        SET_TEXT(timing->message, "on the CPU");
    return KRYSP_OK;
}

/* Each solve follows a set-up from nothing, so work that is put off until the first solve is counted. */
Timing measure_krysp(const System *system, const char *options) {
    krysp_solver *solver;
    if (krysp_create(&solver) != KRYSP_OK) return (Timing){.message = "krysp_create failed"};
    Timing timing = {.setup_ms = INFINITY, .solve_ms = INFINITY};
    krysp_status status = krysp_set_options(solver, options);
    for (int run = 0; status == KRYSP_OK && run < (timing.setup_ms < LONG_MS ? RUNS : 2); run++) {
        status = time_setup(solver, &system->gpu_a, &timing);
        if (status == KRYSP_OK && solve_is_due(&timing, run)) status = time_solve(solver, system, &timing);
    }
    timing.ran = status == KRYSP_OK;
    if (timing.ran)
        timing.residual = system_residual(system);
    else
        SET_TEXT(timing.message, krysp_message(solver));
    krysp_destroy(solver);
    return timing;
}

/* Solves the first `loads` right-hand sides one after another. */
static double baseline_solve_ms(Baseline *baseline, const System *system, int loads, int limit,
                                int *iterations) {
    const int64_t n = system->a.rows;
    *iterations = 0;
    system_clear_solution(system);
    const double start = gpu_clock_ms();
    for (int load = 0; load < loads; load++) {
        const int taken = baseline_solve(baseline, system->gpu_b + load * n, system->gpu_x + load * n, limit);
        if (taken > *iterations) *iterations = taken;
    }
    return gpu_clock_ms() - start;
}

/* A baseline ready to be timed. */
typedef struct {
    Baseline *baseline;
    const char *pc;
    double iteration_ms;
} Candidate;

/* The first short solve takes the libraries' start-up out of all later times. */
static Candidate prepare(const System *system, BaselinePc pc, const GpuMatrix *source) {
    static const char *const names[] = {
        [BASELINE_JACOBI] = "jacobi", [BASELINE_ILU0] = "ilu0", [BASELINE_IC0] = "ic0"};
    Baseline *baseline = baseline_create(&system->gpu_a, system->symmetric, pc, source);
    int iterations;
    baseline_solve_ms(baseline, system, 1, 1, &iterations);
    const double ms = baseline_solve_ms(baseline, system, 1, PROBE_ITERATIONS, &iterations);
    return (Candidate){baseline, names[pc], ms / iterations};
}

static Timing time_candidate(const Candidate *candidate, const System *system) {
    Timing timing = {.ran = true,
                     .converged = true,
                     .setup_ms = baseline_setup_ms(candidate->baseline),
                     .solve_ms = INFINITY};
    for (int run = 0; run < RUNS && solve_is_due(&timing, run); run++) {
        const double ms =
            baseline_solve_ms(candidate->baseline, system, system->loads, MAX_ITERATIONS, &timing.iterations);
        timing.solve_ms = fmin(timing.solve_ms, ms);
    }
    timing.residual = system_residual(system);
    SET_TEXT(timing.ksp, system->symmetric ? "cg" : "bicgstab");
    SET_TEXT(timing.pc, candidate->pc);
    SET_TEXT(timing.ordering, "natural");
    return timing;
}

static Timing time_alone(const System *system, BaselinePc pc) {
    const Candidate candidate = prepare(system, pc, &system->gpu_a);
    const Timing timing = time_candidate(&candidate, system);
    baseline_destroy(candidate.baseline);
    return timing;
}

/* On a symmetric matrix IC0 and ILU0 are one operator up to rounding, and take the same iterations. */
static Timing time_factors(const System *system) {
    if (!system->symmetric) return time_alone(system, BASELINE_ILU0);
    GpuMatrix lower = system_lower_triangle(system);
    const Candidate ilu0 = prepare(system, BASELINE_ILU0, &system->gpu_a),
                    ic0 = prepare(system, BASELINE_IC0, &lower);
    const bool ic0_first = ic0.iteration_ms < ilu0.iteration_ms;
    Timing best = time_candidate(ic0_first ? &ic0 : &ilu0, system);
    if (best.solve_ms < VERY_LONG_MS || !timing_solved(&best))
        best = timing_better(best, time_candidate(ic0_first ? &ilu0 : &ic0, system));
    baseline_destroy(ilu0.baseline);
    baseline_destroy(ic0.baseline);
    gpu_matrix_free(&lower);
    return best;
}

/* The baseline gets its colouring and its lower triangle for free. */
Timing measure_baseline(const System *system, Variant variant) {
    if (variant == JACOBI) return time_alone(system, BASELINE_JACOBI);
    if (variant == NATURAL_FACTORS) return time_factors(system);
    System coloured = system_by_colour(system);
    Timing timing = time_factors(&coloured);
    SET_TEXT(timing.ordering, "color");
    system_free(&coloured);
    return timing;
}
