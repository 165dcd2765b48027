/* krysp: preconditioned Krylov solvers for real sparse systems, on an NVIDIA GPU or the CPU.
 *
 * Ownership: every array is copied or read during the call and never changed, apart from outputs.
 * Memory: each array may be in host memory or, if the solver is on a GPU, in device memory.
 * Synchronisation: a call's work follows what is queued on the solver's stream (unless one is set: on the
 *   legacy default stream). It returns when its results are complete and its arguments may be reused.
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
    KRYSP_DEVICE_ERROR = 4,
    KRYSP_CALLBACK_ERROR = 5 /* a plugged-in operator or preconditioner reported a failure */
} krysp_status;

krysp_status krysp_create(krysp_solver **solver);
void krysp_destroy(krysp_solver *solver);

/* Why the last call did not return KRYSP_OK. Valid until the next call. */
const char *krysp_message(const krysp_solver *solver);

/* KRYSP_VERSION of the library that is running. */
const char *krysp_version(void);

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

/* Orders the solver's work on a cudaStream_t of the caller's, which must last until the solver is given
 * another or destroyed. */
krysp_status krysp_set_stream(krysp_solver *solver, void *stream);

/* ---- The matrix ---- */

/* A triangle stands for the symmetric matrix. Of a diagonal block only that triangle is read. */
typedef enum { KRYSP_ALL_STORED = 0, KRYSP_UPPER_STORED, KRYSP_LOWER_STORED } krysp_storage;

/* A square matrix in compressed rows (CSR), or as coordinates (COO) if `row_indices` is given instead of
 * `row_start`. Entries may come in any order; repeated ones are summed. A field left 0 has its default. */
typedef struct {
    int64_t rows;          /* of blocks */
    const void *row_start; /* CSR: rows + 1 offsets */
    const void *columns;
    const double *values;
    int row_start_bytes, column_bytes; /* of one index: 4 (the default) or 8 */
    int base;                          /* of the indices: 0 or 1 */
    krysp_storage storage;
    int block;               /* each entry is block x block values; the default is 1 */
    int column_major;        /* a block's values come column by column, not row by row */
    int64_t entries;         /* COO: how many */
    const void *row_indices; /* COO: of column_bytes each */
} krysp_matrix;

/* Starts on a new system: all that was given for the old matrix goes with it, while options, plugged-in
 * preconditioners and methods, and monitors stay. On an error the old matrix stays. */
krysp_status krysp_set_matrix(krysp_solver *solver, const krysp_matrix *matrix);

/* The same for 32-bit indices from 0. */
krysp_status krysp_set_csr(krysp_solver *solver, int32_t rows, const int32_t *row_start,
                           const int32_t *columns, const double *values);

/* A matrix that is the sum of dense element matrices. Unknown k of node j is row j * block + k. */
typedef struct {
    int64_t nodes, elements;
    int element_nodes;        /* a negative node is left out, which pads a smaller element */
    int block;                /* unknowns a node; the default is 1 */
    const void *connectivity; /* elements x element_nodes */
    const double *matrices;   /* each (element_nodes * block)^2; NULL leaves them to krysp_set_values */
    int index_bytes;          /* 4 (the default) or 8 */
    int base;                 /* of the nodes: 0 or 1 */
    int column_major;         /* an element matrix comes column by column, not row by row */
} krysp_elements;

/* As krysp_set_matrix. The sums are taken on the device, in the order of the elements. */
krysp_status krysp_set_elements(krysp_solver *solver, const krysp_elements *elements);

/* b = the sum of the element vectors, each of element_nodes * block values. */
krysp_status krysp_assemble_vector(krysp_solver *solver, const double *element_vectors, double *b);

/* New values or element matrices, laid out as the first ones were. The analysis of the pattern is kept,
 * and under the option "keep-preconditioner" the preconditioner too. On bad input the old values stay. */
krysp_status krysp_set_values(krysp_solver *solver, const double *values);

/* The next matrix of a sequence. With the same pattern this is krysp_set_values. With the same size, what
 * was given for the old matrix stays, and "keep-preconditioner" holds. Otherwise it is krysp_set_matrix. */
krysp_status krysp_update_matrix(krysp_solver *solver, const krysp_matrix *matrix);

/* Builds the preconditioner from another matrix of the same size; NULL goes back to the matrix itself. */
krysp_status krysp_set_preconditioning_matrix(krysp_solver *solver, const krysp_matrix *matrix);
krysp_status krysp_set_preconditioning_values(krysp_solver *solver, const double *values);
krysp_status krysp_update_preconditioning_matrix(krysp_solver *solver, const krysp_matrix *matrix);

/* y = A x, for the matrix as it was given: Dirichlet values play no part. y may be x. */
krysp_status krysp_multiply(krysp_solver *solver, const double *x, double *y);

/* ---- More about the system: give these after the matrix. A count of 0 takes them back. ---- */

/* Fixes x[rows[k]] = values[k] by symmetric elimination; NULL values are zeros. Rows are in the matrix's
 * base; the last value of a repeated row counts. b is ignored in those rows, and the residual is that of
 * the other unknowns' system. New values for the same rows cost no set-up. */
krysp_status krysp_set_dirichlet(krysp_solver *solver, int32_t count, const int32_t *rows,
                                 const double *values);

/* Independent vectors with A v = 0, one after another. Solutions are orthogonal to them. */
krysp_status krysp_set_null_space(krysp_solver *solver, int count, const double *vectors);

/* Independent vectors with A^T v = 0. The part of b along them, which no x can match, is dropped. */
krysp_status krysp_set_left_null_space(krysp_solver *solver, int count, const double *vectors);

/* Vectors that the matrix nearly annihilates, such as rigid-body modes. Multigrid uses them. */
krysp_status krysp_set_near_null_space(krysp_solver *solver, int count, const double *vectors);

/* Makes the rigid-body modes the near-null space, for a matrix with one displacement for each of the 2 or 3
 * dimensions at each node. `xyz` holds one node's coordinates after another. */
krysp_status krysp_set_coordinates(krysp_solver *solver, int dimensions, int64_t nodes, const double *xyz);

/* ---- Solving ---- */

/* Builds what a solve needs. Optional: a solve does it when it is due. */
krysp_status krysp_setup(krysp_solver *solver);

/* Solves A x = b. KRYSP_OK means that the recomputed residual meets the tolerance.
 * x is read only under the option "initial-guess". */
krysp_status krysp_solve(krysp_solver *solver, const double *b, double *x);

/* The same for `count` right-hand sides, stored one after another. The report is of the worst. */
krysp_status krysp_solve_many(krysp_solver *solver, int count, const double *b, double *x);

/* The same for A^T x = b. Unknowns with Dirichlet values are 0, as in an adjoint problem. */
krysp_status krysp_solve_transposed(krysp_solver *solver, int count, const double *b, double *x);

/* ---- The parts alone ---- */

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

/* ---- Plug-ins. They run on the calling thread, and may not call their own solver. ---- */

/* y = A x, in the caller's numbering. A result other than 0 ends the call with KRYSP_CALLBACK_ERROR. */
typedef int (*krysp_apply)(void *context, const double *x, double *y, void *stream);

typedef enum { KRYSP_GENERAL = 0, KRYSP_SYMMETRIC, KRYSP_POSITIVE_DEFINITE } krysp_kind;

typedef struct {
    krysp_apply apply;
    krysp_apply apply_transposed; /* for bicg and transposed solves of a general kind; or NULL */
    void *context;
    krysp_kind kind; /* guides the automatic choice of method */
    int on_device;   /* x and y are in GPU memory, and the work is to be queued on `stream` */
    int base;        /* for krysp_set_operator: 0 or 1, the first row in Dirichlet lists and messages */
} krysp_operator;

/* As krysp_set_matrix, for a matrix that is known only by its product. */
krysp_status krysp_set_operator(krysp_solver *solver, int64_t rows, const krysp_operator *a);

/* Uses y = M^-1 x as the preconditioner, whatever the option "pc" says; NULL goes back to that. */
krysp_status krysp_set_preconditioner(krysp_solver *solver, const krysp_operator *inverse);

/* A plugged-in Krylov method works on numbered vectors, which stay on the device in the library's own order
 * and scale. Its work vectors follow these two. */
typedef struct krysp_space krysp_space;
enum { KRYSP_X, KRYSP_R, KRYSP_WORK };

typedef struct {
    const char *name;
    int work_vectors;
    /* One iteration on A x = r: updates x, and returns the norm of the new residual, or NaN for a breakdown.
     * At `first`, r is the right-hand side and all else is 0. The library stops, checks and restarts. */
    double (*iterate)(void *context, krysp_space *space, int first);
    void *context;
    int needs_transpose;
} krysp_method;

/* Uses this method, whatever the option "ksp" says; NULL goes back to that. */
krysp_status krysp_set_method(krysp_solver *solver, const krysp_method *method);

/* For `iterate`. After a failure these do nothing, and the solve reports it when `iterate` returns. */
void krysp_space_multiply(krysp_space *space, int transposed, int u, int v);     /* v = A u */
void krysp_space_precondition(krysp_space *space, int transposed, int u, int v); /* v = M^-1 u */
void krysp_space_combine(krysp_space *space, double a, int u, double b, int v);  /* v = a u + b v */
double krysp_space_dot(krysp_space *space, int u, int v);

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
    double inconsistency;    /* the share of |b| that lay along the left null space */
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
