/* krysp: preconditioned Krylov solvers for real sparse systems, on an NVIDIA GPU or the CPU.
 *
 * Ownership: every array is copied or read during the call and never changed, apart from outputs.
 * Memory: an array may be in host or device memory; the library tells which.
 * Synchronisation: a call returns when its results are complete.
 * Threads: solvers are independent. One solver serves one thread at a time.
 * Errors: the library never prints or exits. A failed call leaves a message and a usable solver. */
#ifndef KRYSP_H
#define KRYSP_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KRYSP_VERSION "0.1.0"

typedef struct krysp_solver krysp_solver;

typedef enum {
    KRYSP_OK = 0,
    KRYSP_NOT_CONVERGED = 1, /* x holds the last finite iterate; the report has the reason */
    KRYSP_BAD_INPUT = 2,
    KRYSP_OUT_OF_MEMORY = 3,
    KRYSP_DEVICE_ERROR = 4
} krysp_status;

krysp_status krysp_create(krysp_solver **solver);
void krysp_destroy(krysp_solver *solver);

/* Why the last call did not return KRYSP_OK. Valid until the next call. */
const char *krysp_message(const krysp_solver *solver);

/* How many GPUs there are. It starts none of them. */
int krysp_gpu_count(void);

/* ---- Options ---- */

typedef enum { KRYSP_FOR_DEVICE, KRYSP_FOR_PRECONDITIONER, KRYSP_FOR_METHOD, KRYSP_FOR_SOLVE } krysp_scope;

typedef struct {
    const char *name;    /* "max-iterations" */
    const char *initial; /* the default, as text */
    const char *help;
    krysp_scope scope;
} krysp_option;

/* The options table, row by row; NULL past its end. */
const krysp_option *krysp_option_at(int index);

/* The names that an option accepts, one by one; NULL past the last, and for a numeric option. */
const char *krysp_option_choice(const char *name, int index);

/* krysp_set_option(solver, "pc", "ic0"). Set "device" before the matrix. */
krysp_status krysp_set_option(krysp_solver *solver, const char *name, const char *value);

/* krysp_set_options(solver, "--pc ic0 --rtol 1e-6"). On an error no option changes. */
krysp_status krysp_set_options(krysp_solver *solver, const char *words);

/* Orders the solver's work on a cudaStream_t of the caller's. Call it before the matrix. */
krysp_status krysp_set_stream(krysp_solver *solver, void *stream);

/* ---- The matrix ---- */

/* A square matrix in compressed rows. Columns may come in any order; repeated entries are summed. */
typedef struct {
    int64_t rows;
    const void *row_start; /* rows + 1 offsets */
    const void *columns;
    const double *values;
    int row_start_bytes, column_bytes; /* of one index: 4 or 8; 0 means 4 */
    int base;                          /* of the indices: 0 or 1 */
} krysp_matrix;

/* Replaces the matrix and discards the set-up. On an error the old matrix stays. */
krysp_status krysp_set_matrix(krysp_solver *solver, const krysp_matrix *matrix);

/* The same for 32-bit indices from 0. */
krysp_status krysp_set_csr(krysp_solver *solver, int32_t rows, const int32_t *row_start,
                           const int32_t *columns, const double *values);

/* New values, in the order that the matrix's were given. The analysis of the pattern is kept. */
krysp_status krysp_set_values(krysp_solver *solver, const double *values);

/* Builds the preconditioner from another matrix of the same size; NULL goes back to the matrix itself. */
krysp_status krysp_set_preconditioning_matrix(krysp_solver *solver, const krysp_matrix *matrix);
krysp_status krysp_set_preconditioning_values(krysp_solver *solver, const double *values);

/* Vectors that the matrix nearly annihilates, such as rigid-body modes, one after another. Multigrid
 * uses them. Give them after the matrix. */
krysp_status krysp_set_near_null_space(krysp_solver *solver, int count, const double *vectors);

/* ---- Solving ---- */

/* Builds what a solve needs. Optional: a solve does it when it is due. */
krysp_status krysp_setup(krysp_solver *solver);

/* Solves A x = b. KRYSP_OK means that the recomputed residual meets the tolerance.
 * x is read only under the option "initial-guess". */
krysp_status krysp_solve(krysp_solver *solver, const double *b, double *x);

/* The same for `count` right-hand sides, stored one after another. The report is of the worst. */
krysp_status krysp_solve_many(krysp_solver *solver, int count, const double *b, double *x);

typedef enum {
    KRYSP_INVERSE = 0,   /* M^-1 */
    KRYSP_TRANSPOSE,     /* M^-T */
    KRYSP_ROOT,          /* S, where M^-1 = S^T S: for jacobi, ic0 and fsai */
    KRYSP_ROOT_TRANSPOSE /* S^T */
} krysp_part;

/* Applies the preconditioner M alone to `count` vectors r, stored one after another. With none, it
 * only builds M. */
krysp_status krysp_precondition(krysp_solver *solver, krysp_part part, int count, const double *r, double *z);

enum { KRYSP_LOWER = 0, KRYSP_UPPER = 1, KRYSP_UNIT_DIAGONAL = 2, KRYSP_TRANSPOSED = 4, KRYSP_ONCE = 8 };

/* Solves with one triangle of the matrix; `how` is a sum of the flags above. The first call with those
 * flags analyses the triangle for the later ones, unless KRYSP_ONCE says that none will come. */
krysp_status krysp_solve_triangular(krysp_solver *solver, int how, const double *b, double *x);

/* Sees the method's own estimate of |b - A x| / |b|. A result other than 0 ends the solve. */
typedef int (*krysp_monitor)(void *context, int iteration, double residual);

/* Calls `monitor` after every iteration, which costs a wait for the device each time. */
krysp_status krysp_set_monitor(krysp_solver *solver, krysp_monitor monitor, void *context);

/* Calls `progress` about ten times a second, at no cost to the solve. */
krysp_status krysp_set_progress(krysp_solver *solver, krysp_monitor progress, void *context);

/* Inside a monitor: the iterate whose residual it has been shown. */
krysp_status krysp_get_iterate(krysp_solver *solver, double *x);

/* ---- The report ---- */

typedef enum {
    KRYSP_UNSOLVED = 0,
    KRYSP_CONVERGED,
    KRYSP_ITERATION_LIMIT,
    KRYSP_BREAKDOWN,  /* the method would divide by zero */
    KRYSP_DIVERGED,   /* the residual grew past all accuracy */
    KRYSP_STAGNATED,  /* restarts no longer lower the residual */
    KRYSP_INTERRUPTED /* by a monitor */
} krysp_reason;

/* "converged", "iteration-limit", ... */
const char *krysp_reason_name(krysp_reason reason);

typedef struct {
    krysp_reason reason;
    int iterations;
    double residual;  /* |b - A x| / |b|, recomputed from the caller's matrix */
    double reference; /* the norm of b that the tolerance and the monitor's estimates are relative to */
    double setup_seconds, solve_seconds;
    const char *ksp, *pc, *ordering, *device; /* what was used */
    const char *tried;                        /* the automatic choices that came first and failed, or "" */
    const char *hardware;                     /* "NVIDIA H100 80GB HBM3", "16 threads" */
    int symmetric;
    int block;               /* unknowns a node, as found in the pattern */
    int levels;              /* of the triangular solves or the multigrid hierarchy; 0 without */
    double shift;            /* the diagonal was multiplied by 1 + shift to keep pivots positive */
    int64_t repaired_pivots; /* zero or tiny pivots that were replaced */
    int64_t failing_row;     /* the row that a message names, in the caller's base; or -1 */
    int64_t peak_bytes;      /* of device memory */
} krysp_report;

/* Of the last set-up and solve. Valid as long as the solver. */
const krysp_report *krysp_get_report(const krysp_solver *solver);

/* Writes the estimates of |b - A x| / |b| after iterations 0, 1, ... of the last solve (of its last
 * right-hand side), at most `capacity` of them, and their number to `count`. */
krysp_status krysp_get_history(krysp_solver *solver, int capacity, double *residuals, int *count);

#ifdef __cplusplus
}
#endif
#endif
