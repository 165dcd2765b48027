/* The baseline: Krylov solvers composed from cuSPARSE and cuBLAS calls, as an expert would. Scalars stay
 * on the device and each iteration is a replayed graph. Every pointer is to device memory. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BASELINE_RTOL 1e-8

/* Compressed rows with ascending columns. */
typedef struct {
    int32_t rows, nonzeros;
    int32_t *row_start, *column;
    double *value;
} GpuMatrix;

typedef enum { BASELINE_JACOBI, BASELINE_ILU0, BASELINE_IC0 } BaselinePc;
typedef struct Baseline Baseline;

/* CG if `symmetric`, else BiCGStab. The preconditioner is built from `source`, which is A itself or, for
 * IC0, its lower triangle. The arrays of both must outlive the result. */
Baseline *baseline_create(const GpuMatrix *a, bool symmetric, BaselinePc pc, const GpuMatrix *source);
void baseline_destroy(Baseline *baseline);

/* Factorisation and analyses: the fastest of two runs under each of cuSPARSE's policies. Jacobi is free. */
double baseline_setup_ms(const Baseline *baseline);

/* Iterates until the recurrence has |r| <= BASELINE_RTOL |b|, and returns the count. x must be zero. */
int baseline_solve(Baseline *baseline, const double *b, double *x, int max_iterations);

typedef struct {
    double spmv_ms, factor_ms, lower_analysis_ms, lower_solve_ms;
} BaselineKernels;

/* Times cuSPARSE's kernels one by one, on the vector b. With Jacobi all but the product are 0. */
BaselineKernels baseline_time_kernels(Baseline *baseline, const double *b);

#ifdef __cplusplus
}
#endif
