#include "kernels.h"
#include "gpu.h"
#include "solver/setup.h"
#include <stdio.h>
#include <stdlib.h>

enum { RUNS = 3, REPEATS = 20 };

typedef struct {
    const Operator *op;
    const System *system;
    double *ms;
} Trial;

static void time_applications(krysp_solver *solver, const void *arguments) {
    const Trial *trial = arguments;
    const Batch batch = batch_plain(&solver->device, 0);
    for (int run = 0; run < RUNS; run++) {
        const double start = gpu_clock_ms();
        for (int k = 0; k < REPEATS; k++)
            apply(trial->op, &batch, trial->system->gpu_b, trial->system->gpu_x, NULL);
        *trial->ms = fmin(*trial->ms, (gpu_clock_ms() - start) / REPEATS);
    }
}

/* A with its rows divided by their absolute sums, so that a solve with its unit triangle cannot overflow. */
static double *tamed_values(const HostMatrix *a) {
    double *value = host_allocate(a->row_start[a->rows], sizeof *value);
    for (int64_t i = 0; i < a->rows; i++) {
        double sum = DBL_MIN;
        for (int64_t e = a->row_start[i]; e < a->row_start[i + 1]; e++) sum += fabs(a->value[e]);
        for (int64_t e = a->row_start[i]; e < a->row_start[i + 1]; e++) value[e] = a->value[e] / sum;
    }
    return value;
}

static bool solves_unit_triangle(const System *system, const double *value) {
    const HostMatrix *a = &system->a;
    double *x = host_allocate(a->rows, sizeof *x);
    gpu_download(x, system->gpu_x, a->rows * sizeof *x);
    bool right = true;
    for (int64_t i = 0; i < a->rows; i++) {
        double sum = x[i] - system->b[i], size = fabs(x[i]) + fabs(system->b[i]);
        for (int64_t e = a->row_start[i]; e < a->row_start[i + 1] && a->column[e] < i; e++)
            sum += value[e] * x[a->column[e]], size += fabs(value[e] * x[a->column[e]]);
        right &= fabs(sum) <= 1e-12 * size;
    }
    free(x);
    return right;
}

static bool time_lower_solve(krysp_solver *solver, const System *system, double *ms) {
    const GpuMatrix *a = &system->gpu_a;
    double *tamed = tamed_values(&system->a), *value = gpu_upload(tamed, a->nonzeros * sizeof *tamed);
    bool ran = true;
    for (int run = 0; ran && run < RUNS; run++) {
        ran = krysp_set_csr(solver, a->rows, a->row_start, a->column, value) == KRYSP_OK;
        const double before = krysp_get_report(solver)->setup_seconds;
        ran = ran &&
              krysp_solve_triangular(solver, KRYSP_UNIT_DIAGONAL, system->gpu_b, system->gpu_x) == KRYSP_OK;
        ms[ANALYSIS] = fmin(ms[ANALYSIS], 1e3 * (krysp_get_report(solver)->setup_seconds - before));
    }
    const Trial trial = {solver->triangle[KRYSP_UNIT_DIAGONAL], system, ms + LOWER_SOLVE};
    ran = ran && solver_call(solver, time_applications, &trial) == KRYSP_OK &&
          solves_unit_triangle(system, tamed);
    gpu_free(value), free(tamed);
    return ran;
}

static bool time_product(krysp_solver *solver, const System *system, double *ms) {
    const GpuMatrix *a = &system->gpu_a;
    return krysp_set_options(solver, "--ksp bicgstab --pc none") == KRYSP_OK &&
           krysp_set_csr(solver, a->rows, a->row_start, a->column, a->value) == KRYSP_OK &&
           krysp_setup(solver) == KRYSP_OK &&
           solver_call(solver, time_applications, &(Trial){solver->setup->a, system, ms + PRODUCT}) ==
               KRYSP_OK;
}

/* Lowers `ms` to the times that this factorisation gives. */
static void time_vendor(const System *system, BaselinePc pc, const GpuMatrix *source, double *ms) {
    Baseline *baseline = baseline_create(&system->gpu_a, system->symmetric, pc, source);
    const BaselineKernels times = baseline_time_kernels(baseline, system->gpu_b);
    ms[PRODUCT] = fmin(ms[PRODUCT], times.spmv_ms);
    ms[LOWER_SOLVE] = fmin(ms[LOWER_SOLVE], times.lower_solve_ms);
    ms[ANALYSIS] = fmin(ms[ANALYSIS], times.lower_analysis_ms);
    baseline_destroy(baseline);
}

static const char *const names[KERNELS] = {"product", "lower", "analysis"};

bool kernels_row(const char *problem, const System *system, Mean ratios[KERNELS]) {
    double ours[KERNELS] = {INFINITY, INFINITY, INFINITY}, theirs[KERNELS] = {INFINITY, INFINITY, INFINITY};
    krysp_solver *solver = NULL;
    table_start_row(problem, "kernels");
    const bool right = krysp_create(&solver) == KRYSP_OK && time_lower_solve(solver, system, ours) &&
                       time_product(solver, system, ours);
    if (!right) table_end_row(NAN, *krysp_message(solver) ? krysp_message(solver) : "wrong result");
    krysp_destroy(solver);
    if (!right) return false;

    time_vendor(system, BASELINE_ILU0, &system->gpu_a, theirs);
    if (system->symmetric) {
        GpuMatrix lower = system_lower_triangle(system);
        time_vendor(system, BASELINE_IC0, &lower, theirs);
        gpu_matrix_free(&lower);
    }
    for (int k = 0; k < KERNELS; k++) {
        printf(" | %s %7.4f ms, cuSPARSE %7.4f, ratio %5.2f", names[k], ours[k], theirs[k],
               theirs[k] / ours[k]);
        mean_add(ratios + k, theirs[k] / ours[k]);
    }
    table_end_row(NAN, "");
    return true;
}

void kernels_summary(const Mean ratios[KERNELS]) {
    table_start_row("all", "kernels");
    for (int k = 0; k < KERNELS; k++)
        printf(" | %s ratio %.2f over %d", names[k], exp(ratios[k].log_sum / ratios[k].count),
               ratios[k].count);
    table_end_row(NAN, "");
}
