/* Times krysp inside PETSc beside PETSc's own icc and ilu.
 *
 *   petsc-bench [-problems diffusion3d:200,...] [-rows petsc,pc,ksp,host,...]      on the GPU
 *   [mpiexec -n N --bind-to none] petsc-bench -cpu [-problems ...]                 N ranks against N threads
 *
 * b is the problem's load and x starts at 0. A solve ends at |r| <= 1e-8 |b|. A time is that of KSPSetUp and
 * KSPSolve, the faster of two runs, or of one if it takes seconds. */
#include "io/io.h"
#include "krysp_petsc.h"
#include <math.h>
#include <omp.h>
#include <petsc/private/petscimpl.h>
#include <petsctime.h>
#include <string.h>

typedef struct {
    const char *name;
    bool from_host; /* the system is on the first rank's host, and the time includes any transfer */
    const char *symmetric, *general;
} Row;

#define PC_IC "-pc_type krysp -pc_krysp_type ic0"
#define PC_ILU "-pc_type krysp -pc_krysp_type ilu0"
#define KSP_IC "-ksp_type krysp -ksp_krysp_type cg " PC_IC
#define KSP_ILU "-ksp_type krysp -ksp_krysp_type bicgstab " PC_ILU

#define TEXTBOOK " -pc_krysp_device cpu -pc_krysp_ordering natural"
#define COLOURED " -pc_krysp_device cpu -pc_krysp_ordering color"

/* The first of a table is the one that the others are compared with. */
static const Row gpu_rows[] = {
    {"petsc", false, "-ksp_type cg -pc_type icc", "-ksp_type bcgs -pc_type ilu"},
    {"pc", false, "-ksp_type cg " PC_IC, "-ksp_type bcgs " PC_ILU},
    {"ksp", false, KSP_IC, KSP_ILU},
    {"host", true, KSP_IC, KSP_ILU},
    {"pc-auto", false, "-ksp_type cg -pc_type krysp", "-ksp_type bcgs -pc_type krysp"},
    {"ksp-auto", false, "-ksp_type krysp", "-ksp_type krysp"},
    {"host-auto", true, "-ksp_type krysp", "-ksp_type krysp"},
};
enum { MOST_ROWS = sizeof gpu_rows / sizeof *gpu_rows };

static const Row cpu_rows[] = {
    {"petsc", false, "-ksp_type cg -pc_type bjacobi -sub_pc_type icc",
     "-ksp_type gmres -pc_type bjacobi -sub_pc_type ilu"},
    {"ksp", true, KSP_IC TEXTBOOK, "-ksp_type krysp -ksp_krysp_type gmres " PC_ILU TEXTBOOK},
    {"ksp-color", true, KSP_IC COLOURED, "-ksp_type krysp -ksp_krysp_type gmres " PC_ILU COLOURED},
    {"pc", false, "-ksp_type cg " PC_IC TEXTBOOK, "-ksp_type gmres " PC_ILU TEXTBOOK},
};

typedef struct {
    bool cpu;
    int count;
    Row rows[MOST_ROWS];
    double gains[MOST_ROWS]; /* sums of the logarithms of the speed-ups */
} Table;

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
    PetscInt first, end;
    PetscScalar *b;
    PetscCall(MatCreateVecs(s->a, &s->x, &s->b));
    PetscCall(VecGetOwnershipRange(s->b, &first, &end));
    PetscCall(VecGetArrayWrite(s->b, &b));
    PetscCall(PetscArraycpy(b, load + first, end - first));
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
    PetscCall(KSPCreate(PetscObjectComm((PetscObject)s->a), &ksp));
    PetscCall(KSPSetOperators(ksp, s->a, s->a));
    PetscCall(KSPSetTolerances(ksp, 1e-8, 0, 1e30, 20000));
    PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
    PetscCall(KSPSetFromOptions(ksp));
    PetscCall(VecNorm(s->x, NORM_1, &norm));
    PetscCall(PetscTime(&start));
    PetscCall(KSPSetUp(ksp));
    PetscCall(KSPSetUpOnBlocks(ksp));
    PetscCall(PetscTime(&ready));
    PetscCall(KSPSolve(ksp, s->b, s->x));
    PetscCall(VecNorm(s->x, NORM_1, &norm));
    PetscCall(PetscTime(&end));
    t->setup = ready - start, t->solve = end - ready;
    PetscCallMPI(MPI_Bcast(&t->solve, 1, MPI_DOUBLE, 0, PetscObjectComm((PetscObject)ksp)));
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
    if (best->solve < 3) {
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

/* Ranks get whole nodes of up to three unknowns. */
static PetscErrorCode to_petsc(MPI_Comm comm, const HostMatrix *m, bool symmetric, Mat *a) {
    PetscMPIInt rank, size;
    PetscInt *start, *columns;
    PetscCallMPI(MPI_Comm_rank(comm, &rank));
    PetscCallMPI(MPI_Comm_size(comm, &size));
    const int64_t first = m->rows / 3 * rank / size * 3,
                  end = rank + 1 < size ? m->rows / 3 * (rank + 1) / size * 3 : m->rows;
    const int64_t offset = m->row_start[first], entries = m->row_start[end] - offset;
    const PetscInt rows = (PetscInt)(end - first);
    PetscCall(PetscMalloc2(rows + 1, &start, entries, &columns));
    for (int64_t i = 0; i <= rows; i++) start[i] = (PetscInt)(m->row_start[first + i] - offset);
    for (int64_t k = 0; k < entries; k++) columns[k] = m->column[offset + k];
    PetscCall(MatCreate(comm, a));
    PetscCall(MatSetSizes(*a, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE));
    PetscCall(MatSetType(*a, MATAIJ));
    PetscCall((size > 1 ? MatMPIAIJSetPreallocationCSR : MatSeqAIJSetPreallocationCSR)(*a, start, columns,
                                                                                       m->value + offset));
    PetscCall(PetscFree2(start, columns));
    if (!symmetric) return 0;
    PetscCall(MatSetOption(*a, MAT_SPD, PETSC_TRUE));
    return MatSetOption(*a, MAT_SPD_ETERNAL, PETSC_TRUE);
}

/* PETSc's own system is on the GPU, or on all ranks. */
static PetscErrorCode load(const char *name, bool cpu, System *host, System *own, bool *symmetric) {
    HostMatrix m;
    IoError error;
    double *b;
    PetscCheck(matrix_load(name, &m, &error), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "%s", error.text);
    *symmetric = matrix_is_symmetric(&m);
    PetscCall(PetscMalloc1(m.rows, &b));
    problem_load_vector(m.rows, b);
    if (PetscGlobalRank == 0) {
        PetscCall(to_petsc(PETSC_COMM_SELF, &m, *symmetric, &host->a));
        PetscCall(add_vectors(host, b));
    }
    PetscCall(cpu ? to_petsc(PETSC_COMM_WORLD, &m, *symmetric, &own->a)
                  : MatConvert(host->a, MATSEQAIJCUSPARSE, MAT_INITIAL_MATRIX, &own->a));
    PetscCall(add_vectors(own, b));
    matrix_free(&m);
    return PetscFree(b);
}

/* Leaves the cores to the first rank's threads. */
static PetscErrorCode sleep_until_all_arrive(void) {
#if !defined(PETSC_HAVE_MPIUNI)
    MPI_Request request;
    PetscCallMPI(MPI_Ibarrier(PETSC_COMM_WORLD, &request));
    for (int done = 0; !done;) {
        PetscCallMPI(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
        if (!done) PetscCall(PetscSleep(0.02));
    }
#endif
    return 0;
}

/* A wrong solve has no speed-up. Without `counts`, it only loads kernels, which no row should pay for. */
static PetscErrorCode run_problem(const char *name, Table *table, bool counts) {
    System host = {0}, own = {0};
    bool symmetric = false;
    double baseline = NAN;
    PetscCall(load(name, table->cpu, &host, &own, &symmetric));
    for (int k = 0; k < table->count; k++) {
        const Row *row = table->rows + k;
        const System *s = row->from_host ? &host : &own;
        Timing t = {0};
        if (table->cpu) omp_set_num_threads(row->from_host ? PetscGlobalSize : 1);
        if (s->a) PetscCall(measure(s, symmetric ? row->symmetric : row->general, &t));
        PetscCall(sleep_until_all_arrive());
        if (!counts) continue;
        const double total = t.residual < 2e-8 ? t.setup + t.solve : NAN;
        if (!strcmp(row->name, "petsc")) baseline = total;
        table->gains[k] += log(baseline / total);
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-18s %-10s %10d %10.1f %10.1f %9.1e %8.2f\n", name,
                              row->name, (int)t.iterations, 1e3 * t.setup, 1e3 * t.solve, t.residual,
                              baseline / total));
    }
    PetscCall(system_destroy(&host));
    return system_destroy(&own);
}

static PetscErrorCode choose_rows(Table *table) {
    const Row *rows = table->cpu ? cpu_rows : gpu_rows;
    const int all = table->cpu ? sizeof cpu_rows / sizeof *cpu_rows : MOST_ROWS;
    char *names[MOST_ROWS];
    PetscInt count = MOST_ROWS;
    PetscBool given;
    PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-rows", names, &count, &given));
    table->count = given ? (int)count : all;
    for (int n = 0; n < table->count; n++) {
        int k = given ? 0 : n;
        while (given && k < all && strcmp(rows[k].name, names[n]) != 0) k++;
        PetscCheck(k < all, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "There is no row %s", names[n]);
        table->rows[n] = rows[k];
        if (given) PetscCall(PetscFree(names[n]));
    }
    return 0;
}

int main(int argc, char **argv) {
    char problems[4096], *rest;
    PetscBool cpu = PETSC_FALSE;
    int count = 0;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(KryspRegister());
    PetscCall(PetscOptionsGetBool(NULL, NULL, "-cpu", &cpu, NULL));
    PetscCheck(cpu || PetscGlobalSize == 1, PETSC_COMM_WORLD, PETSC_ERR_SUP, "Several ranks need -cpu");
    snprintf(problems, sizeof problems, "%s",
             cpu ? "diffusion3d:100,elasticity3d:40,convection3d:80,tetrahedra3d:64,diffusion2d:500"
                 : "diffusion3d:200,elasticity3d:80,convection3d:160,tetrahedra3d:128,diffusion2d:2000");
    PetscCall(PetscOptionsGetString(NULL, NULL, "-problems", problems, sizeof problems, NULL));
    Table table = {.cpu = cpu};
    PetscCall(choose_rows(&table));
    PetscCall(run_problem("diffusion3d:30", &table, false));
    PetscCall(run_problem("convection3d:30", &table, false));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-18s %-10s %10s %10s %10s %9s %8s\n", "problem", "row",
                          "iterations", "set-up ms", "solve ms", "residual", "speed-up"));
    for (char *name = strtok_r(problems, ",", &rest); name; name = strtok_r(NULL, ",", &rest), count++)
        PetscCall(run_problem(name, &table, true));
    for (int k = 1; k < table.count; k++)
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-18s %-10s %51.2f\n", "geometric mean", table.rows[k].name,
                              exp(table.gains[k] / count)));
    PetscCall(PetscFinalize());
    return 0;
}
