/* Times krysp inside PETSc beside PETSc's own icc and ilu, on matrices that start on the GPU.
 *
 *   petsc-bench [-problems diffusion3d:200,...] [-rows petsc,pc,ksp,host,...] [-mat_type aijcusparse]
 *
 * b is the problem's load and x starts at 0. A solve ends at |r| <= 1e-8 |b|. A time is that of KSPSetUp and
 * KSPSolve, the faster of two runs, or of one if it takes seconds. */
#include "io/io.h"
#include "krysp_petsc.h"
#include <math.h>
#include <petsctime.h>
#include <string.h>

typedef struct {
    const char *name;
    bool from_host; /* the matrix and vectors start on the host, and the time includes their transfer */
    const char *symmetric, *general;
} Row;

#define PC_IC "-pc_type krysp -pc_krysp_type ic0"
#define PC_ILU "-pc_type krysp -pc_krysp_type ilu0"
#define KSP_IC "-ksp_type krysp -ksp_krysp_type cg " PC_IC
#define KSP_ILU "-ksp_type krysp -ksp_krysp_type bicgstab " PC_ILU

/* The first is the one that the others are compared with. */
static const Row rows[] = {
    {"petsc", false, "-ksp_type cg -pc_type icc", "-ksp_type bcgs -pc_type ilu"},
    {"pc", false, "-ksp_type cg " PC_IC, "-ksp_type bcgs " PC_ILU},
    {"ksp", false, KSP_IC, KSP_ILU},
    {"host", true, KSP_IC, KSP_ILU},
    {"pc-auto", false, "-ksp_type cg -pc_type krysp", "-ksp_type bcgs -pc_type krysp"},
    {"ksp-auto", false, "-ksp_type krysp", "-ksp_type krysp"},
    {"host-auto", true, "-ksp_type krysp", "-ksp_type krysp"},
};
enum { ROWS = sizeof rows / sizeof *rows };

typedef struct {
    Mat a;
    Vec b, x;
} System;

typedef struct {
    PetscLogDouble setup, solve;
    PetscInt iterations;
    PetscReal residual;
} Timing;

static PetscErrorCode add_vectors(System *s, const double *load) {
    PetscInt n;
    PetscScalar *b;
    PetscCall(MatCreateVecs(s->a, &s->x, &s->b));
    PetscCall(VecGetSize(s->b, &n));
    PetscCall(VecGetArrayWrite(s->b, &b));
    PetscCall(PetscArraycpy(b, load, n));
    PetscCall(VecRestoreArrayWrite(s->b, &b));
    return MatMult(s->a, s->b, s->x); /* which moves all three to where they live */
}

static PetscErrorCode system_destroy(System *s) {
    PetscCall(MatDestroy(&s->a));
    PetscCall(VecDestroy(&s->b));
    return VecDestroy(&s->x);
}

/* Reading a norm waits for the GPU. The clock stops after it, so it counts against every row alike. */
static PetscErrorCode time_once(const System *s, const char *options, Timing *t) {
    KSP ksp;
    PetscLogDouble start, ready, end;
    PetscReal norm;
    PetscCall(PetscOptionsInsertString(NULL, options));
    PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
    PetscCall(KSPSetOperators(ksp, s->a, s->a));
    PetscCall(KSPSetTolerances(ksp, 1e-8, 0, 1e30, 20000));
    PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
    PetscCall(KSPSetFromOptions(ksp));
    PetscCall(VecNorm(s->x, NORM_1, &norm));
    PetscCall(PetscTime(&start));
    PetscCall(KSPSetUp(ksp));
    PetscCall(PetscTime(&ready));
    PetscCall(KSPSolve(ksp, s->b, s->x));
    PetscCall(VecNorm(s->x, NORM_1, &norm));
    PetscCall(PetscTime(&end));
    t->setup = ready - start, t->solve = end - ready;
    PetscCall(KSPGetIterationNumber(ksp, &t->iterations));
    PetscCall(KSPDestroy(&ksp));
    static const char *const used[] = {"-ksp_type", "-pc_type", "-ksp_krysp_type", "-pc_krysp_type"};
    for (int k = 0; k < 4; k++) PetscCall(PetscOptionsClearValue(NULL, used[k]));
    return 0;
}

static PetscErrorCode measure(const System *s, const char *options, Timing *best) {
    Timing again;
    Vec r;
    PetscReal of_b;
    PetscCall(time_once(s, options, best));
    if (best->setup + best->solve < 3) {
        PetscCall(time_once(s, options, &again));
        if (again.setup + again.solve < best->setup + best->solve) *best = again;
    }
    PetscCall(VecDuplicate(s->b, &r));
    PetscCall(MatResidual(s->a, s->b, s->x, r));
    PetscCall(VecNorm(r, NORM_2, &best->residual));
    PetscCall(VecNorm(s->b, NORM_2, &of_b));
    best->residual /= of_b;
    return VecDestroy(&r);
}

static PetscErrorCode to_petsc(const HostMatrix *m, Mat *a) {
    PetscInt *start, *columns;
    const int64_t entries = m->row_start[m->rows];
    PetscCall(PetscMalloc2(m->rows + 1, &start, entries, &columns));
    for (int64_t i = 0; i <= m->rows; i++) start[i] = (PetscInt)m->row_start[i];
    for (int64_t k = 0; k < entries; k++) columns[k] = m->column[k];
    Mat borrowed;
    PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, (PetscInt)m->rows, (PetscInt)m->rows, start, columns,
                                        m->value, &borrowed));
    PetscCall(MatDuplicate(borrowed, MAT_COPY_VALUES, a));
    PetscCall(MatDestroy(&borrowed));
    PetscCall(PetscFree2(start, columns));
    return 0;
}

static PetscErrorCode load(const char *name, MatType type, System *host, System *gpu, bool *symmetric) {
    HostMatrix m;
    IoError error;
    double *b;
    PetscCheck(matrix_load(name, &m, &error), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "%s", error.text);
    *symmetric = matrix_is_symmetric(&m);
    PetscCall(to_petsc(&m, &host->a));
    if (*symmetric) {
        PetscCall(MatSetOption(host->a, MAT_SPD, PETSC_TRUE));
        PetscCall(MatSetOption(host->a, MAT_SPD_ETERNAL, PETSC_TRUE));
    }
    PetscCall(MatConvert(host->a, type, MAT_INITIAL_MATRIX, &gpu->a));
    PetscCall(PetscMalloc1(m.rows, &b));
    problem_load_vector(m.rows, b);
    matrix_free(&m);
    PetscCall(add_vectors(host, b));
    PetscCall(add_vectors(gpu, b));
    PetscCall(PetscFree(b));
    return 0;
}

/* Adds the logarithm of each row's speed-up to `gains`. A wrong solve has none. */
static PetscErrorCode run_problem(const char *name, MatType type, const bool *wanted, double *gains) {
    System host, gpu;
    bool symmetric = false;
    double baseline = NAN;
    PetscCall(load(name, type, &host, &gpu, &symmetric));
    for (int k = 0; k < ROWS; k++) {
        Timing t = {0};
        if (!wanted[k]) continue;
        PetscCall(
            measure(rows[k].from_host ? &host : &gpu, symmetric ? rows[k].symmetric : rows[k].general, &t));
        const double total = t.residual < 2e-8 ? t.setup + t.solve : NAN;
        if (k == 0) baseline = total;
        gains[k] += log(baseline / total);
        printf("%-18s %-10s %10d %10.1f %10.1f %9.1e %8.2f\n", name, rows[k].name, (int)t.iterations,
               1e3 * t.setup, 1e3 * t.solve, t.residual, baseline / total);
        fflush(stdout);
    }
    PetscCall(system_destroy(&host));
    return system_destroy(&gpu);
}

/* Loads the libraries' kernels, which no row should pay for. */
static PetscErrorCode warm_up(const char *name, MatType type) {
    System host, gpu;
    Timing t;
    bool symmetric = false;
    PetscCall(load(name, type, &host, &gpu, &symmetric));
    for (int k = 0; k < ROWS; k++)
        PetscCall(time_once(&gpu, symmetric ? rows[k].symmetric : rows[k].general, &t));
    PetscCall(system_destroy(&host));
    return system_destroy(&gpu);
}

static PetscErrorCode choose_rows(bool *wanted) {
    char *names[ROWS];
    PetscInt count = ROWS;
    PetscBool given;
    PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-rows", names, &count, &given));
    for (int k = 0; k < ROWS; k++) wanted[k] = !given;
    for (PetscInt n = 0; given && n < count; n++) {
        int k = 0;
        while (k < ROWS && strcmp(rows[k].name, names[n]) != 0) k++;
        PetscCheck(k < ROWS, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "There is no row %s", names[n]);
        wanted[k] = true;
        PetscCall(PetscFree(names[n]));
    }
    return 0;
}

int main(int argc, char **argv) {
    char type[64] = MATSEQAIJCUSPARSE, *rest;
    char problems[4096] =
        "diffusion3d:200,elasticity3d:80,convection3d:160,tetrahedra3d:128,diffusion2d:2000";
    bool wanted[ROWS];
    double gains[ROWS] = {0};
    int count = 0;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(KryspRegister());
    PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_type", type, sizeof type, NULL));
    PetscCall(PetscOptionsGetString(NULL, NULL, "-problems", problems, sizeof problems, NULL));
    PetscCall(choose_rows(wanted));
    PetscCall(warm_up("diffusion3d:30", type));
    PetscCall(warm_up("convection3d:30", type));
    printf("%-18s %-10s %10s %10s %10s %9s %8s\n", "problem", "row", "iterations", "set-up ms", "solve ms",
           "residual", "speed-up");
    for (char *name = strtok_r(problems, ",", &rest); name; name = strtok_r(NULL, ",", &rest), count++)
        PetscCall(run_problem(name, type, wanted, gains));
    for (int k = 1; k < ROWS; k++)
        if (wanted[0] && wanted[k])
            printf("%-18s %-10s %51.2f\n", "geometric mean", rows[k].name, exp(gains[k] / count));
    PetscCall(PetscFinalize());
    return 0;
}
