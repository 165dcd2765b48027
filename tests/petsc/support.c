#include "support.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

static char default_type[64] = MATAIJ, last_error[1024];

int ranks(void) {
    int size;
    MPI_Comm_size(PETSC_COMM_WORLD, &size);
    return size;
}

int my_rank(void) {
    int rank;
    MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
    return rank;
}

static PetscErrorCode remember_error(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line,
                                     PETSC_UNUSED const char *function, PETSC_UNUSED const char *file,
                                     PetscErrorCode error, PetscErrorType type, const char *message,
                                     PETSC_UNUSED void *context) {
    if (type == PETSC_ERROR_INITIAL) snprintf(last_error, sizeof last_error, "%s", message);
    return error;
}

void trap_errors(void) {
    last_error[0] = 0;
    OK(PetscPushErrorHandler(remember_error, NULL));
}

void expect_error(PetscErrorCode error, const char *words, const char *file, int line) {
    OK(PetscPopErrorHandler());
    if (!error || !strstr(last_error, words))
        test_fail(file, line, "expected an error with \"%s\", got %d \"%s\"", words, (int)error, last_error);
}

/* ---- Systems ---- */

static double noise(PetscInt k) { return (double)((k + 1) * 7919 % 101) / 101; }

static void assemble(Mat a) {
    OK(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    OK(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
}

/* Five points with varying conductances. Two fields are coupled by the block (2 1; 1 2). */
static void add_node(Mat a, Kind kind, PetscInt node) {
    static const int steps[4][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
    for (int k = 0; k < 4; k++) {
        const PetscInt i = node % GRID + steps[k][0], j = node / GRID + steps[k][1];
        const PetscInt other = i >= 0 && i < GRID && j >= 0 && j < GRID ? j * GRID + i : -1;
        if (other < 0 && kind == SINGULAR) continue;
        const double w = 1 + 3 * noise(node + other) + (kind == CONVECTION && k % 2 == 0 ? 2 : 0);
        const PetscInt columns[2] = {node, other};
        const PetscScalar one_field[2] = {w, -w},
                          two_fields[8] = {2 * w, w, -2 * w, -w, w, 2 * w, -w, -2 * w};
        OK(kind == TWO_FIELDS ? MatSetValuesBlocked(a, 1, &node, 2, columns, two_fields, ADD_VALUES)
                              : MatSetValues(a, 1, &node, 2, columns, one_field, ADD_VALUES));
    }
}

Mat grid_matrix(Kind kind) {
    const PetscInt block = kind == TWO_FIELDS ? 2 : 1;
    PetscInt first, end, mine = PETSC_DECIDE, lengths[GRID * GRID];
    Mat a;
    OK(PetscOptionsGetInt(NULL, NULL, my_rank() == 0 ? "-first_rank_rows" : "-other_rank_rows", &mine, NULL));
    for (int k = 0; k < GRID * GRID; k++) lengths[k] = 5;
    OK(MatCreate(PETSC_COMM_WORLD, &a));
    OK(MatSetSizes(a, mine, mine, block * GRID * GRID, block * GRID * GRID));
    OK(MatSetBlockSize(a, block));
    OK(MatSetType(a, default_type));
    OK(MatSetFromOptions(a));
    OK(MatXAIJSetPreallocation(a, block, lengths, lengths, lengths, lengths));
    OK(MatSetUp(a));
    OK(MatSetOption(a, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    OK(MatGetOwnershipRange(a, &first, &end));
    for (PetscInt node = first / block; node < end / block; node++) add_node(a, kind, node);
    assemble(a);
    if (kind == SINGULAR) {
        MatNullSpace constants;
        OK(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
        OK(MatSetNullSpace(a, constants));
        OK(MatSetTransposeNullSpace(a, constants));
        OK(MatNullSpaceDestroy(&constants));
    }
    return a;
}

static void replace_options(const char *device, const char *options) {
    static const char *const prefixes[] = {"", "sub_", "mg_levels_", "fieldsplit_0_", "fieldsplit_1_", "my_"};
    OK(PetscOptionsClear(NULL));
    for (size_t k = 0; k < sizeof prefixes / sizeof *prefixes; k++) {
        char name[64];
        snprintf(name, sizeof name, "-%spc_krysp_device", prefixes[k]);
        OK(PetscOptionsSetValue(NULL, name, device));
    }
    OK(PetscOptionsInsertString(NULL, "-ksp_rtol 1e-8 -ksp_max_it 1000 -mat_ignore_lower_triangular"));
    OK(PetscOptionsInsertString(NULL, options));
}

System *system_new(const char *device, Kind kind, const char *options, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, options);
    vsnprintf(text, sizeof text, options, arguments);
    va_end(arguments);
    replace_options(device, text);

    System *s;
    PetscInt first, end;
    PetscScalar *b;
    OK(PetscNew(&s));
    s->a = grid_matrix(kind);
    OK(MatCreateVecs(s->a, &s->x, &s->b));
    OK(VecGetOwnershipRange(s->b, &first, &end));
    OK(VecGetArrayWrite(s->b, &b));
    for (PetscInt i = first; i < end; i++) b[i - first] = noise(3 * i);
    OK(VecRestoreArrayWrite(s->b, &b));
    OK(VecSet(s->x, 0.25));
    OK(KSPCreate(PETSC_COMM_WORLD, &s->ksp));
    OK(KSPSetOperators(s->ksp, s->a, s->a));
    OK(KSPSetResidualHistory(s->ksp, s->history, MOST_ITERATIONS + 1, PETSC_TRUE));
    OK(KSPSetFromOptions(s->ksp));
    OK(KSPGetPC(s->ksp, &s->pc));
    /* PETSc's blocks read their options at set-up, by when another system has replaced them. */
    if (strstr(text, "-sub_")) OK(KSPSetUp(s->ksp));
    return s;
}

void system_free(System *s) {
    OK(KSPDestroy(&s->ksp));
    OK(VecDestroy(&s->x));
    OK(VecDestroy(&s->b));
    OK(MatDestroy(&s->a));
    OK(PetscFree(s));
}

void add_to_entry(Mat a, PetscInt row, PetscInt column, PetscScalar value) {
    if (my_rank() == 0) OK(MatSetValue(a, row, column, value, ADD_VALUES));
    assemble(a);
}

/* ---- Solving and comparing ---- */

static Outcome outcome_of(const System *s) {
    Outcome outcome;
    PetscInt iterations;
    OK(KSPGetConvergedReason(s->ksp, &outcome.reason));
    OK(KSPGetIterationNumber(s->ksp, &iterations));
    OK(KSPGetResidualNorm(s->ksp, &outcome.norm));
    outcome.iterations = (int)iterations;
    return outcome;
}

Outcome solve(System *s) {
    OK(KSPSolve(s->ksp, s->b, s->x));
    return outcome_of(s);
}

double distance(Vec x, Vec y) {
    Vec difference;
    PetscReal of_difference, of_y;
    OK(VecDuplicate(x, &difference));
    OK(VecWAXPY(difference, -1, y, x));
    OK(VecNorm(difference, NORM_2, &of_difference));
    OK(VecNorm(y, NORM_2, &of_y));
    OK(VecDestroy(&difference));
    return of_difference / of_y;
}

double residual(Mat a, Vec b, Vec x) {
    Vec product;
    OK(VecDuplicate(b, &product));
    OK(MatMult(a, x, product));
    const double result = distance(product, b);
    OK(VecDestroy(&product));
    return result;
}

void expect_same_outcome(const System *ours, const System *theirs) {
    const Outcome a = outcome_of(ours), b = outcome_of(theirs);
    EXPECT(a.reason == b.reason && abs(a.iterations - b.iterations) <= (b.reason == KSP_CONVERGED_RTOL),
           "%s after %d iterations, but PETSc has %s after %d", KSPConvergedReasons[a.reason], a.iterations,
           KSPConvergedReasons[b.reason], b.iterations);
    /* Rounding errors grow along a history, so only its start is compared. */
    for (int k = 0; k <= PetscMin(5, PetscMin(a.iterations, b.iterations)); k++)
        EXPECT(fabs(ours->history[k] - theirs->history[k]) <= 1e-8 * theirs->history[0],
               "norm %d is %.12g, but PETSc has %.12g", k, ours->history[k], theirs->history[k]);
    const double apart = distance(ours->x, theirs->x);
    EXPECT(apart < 1e-6, "the solution is %g from PETSc's", apart);
}

Outcome expect_same_solve(System *ours, System *theirs) {
    const Outcome outcome = solve(ours);
    solve(theirs);
    expect_same_outcome(ours, theirs);
    return outcome;
}

Outcome expect_same_solve_and_free(System *ours, System *theirs) {
    const Outcome outcome = expect_same_solve(ours, theirs);
    system_free(ours), system_free(theirs);
    return outcome;
}

/* ---- What PETSc reports ---- */

bool view_says(const System *s, const char *words) {
    char *text = NULL;
    size_t length;
    PetscViewer viewer;
    FILE *file = open_memstream(&text, &length);
    CHECK(file);
    OK(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, file, &viewer));
    OK(KSPView(s->ksp, viewer));
    OK(PetscViewerDestroy(&viewer));
    fclose(file);
    int found = strstr(text, words) != NULL;
    free(text);
    MPI_Bcast(&found, 1, MPI_INT, 0, PETSC_COMM_WORLD);
    return found;
}

int event_count(const char *name) {
    PetscLogEvent event;
    PetscEventPerfInfo info;
    OK(PetscLogEventGetId(name, &event));
    OK(PetscLogEventGetPerfInfo(0, event, &info));
    return info.count;
}

/* ---- Starting and ending ---- */

/* The harness's main, under the name that the build gives it. */
int run_tests(int argc, char **argv);

int main(int argc, char **argv) {
    PetscCall(PetscInitializeNoArguments());
    PetscCall(KryspRegister());
    PetscCall(PetscLogDefaultBegin());
    PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_type", default_type, sizeof default_type, NULL));
    const int result = run_tests(argc, argv);
    PetscCall(PetscOptionsClear(NULL));
    PetscCall(PetscFinalize());
    return result;
}
