/* -pc_type krysp */
#include "support.h"
#include <math.h>

typedef PetscErrorCode (*Apply)(PC, Vec, Vec);

static void expect_same_apply(Apply apply, System *ours, System *theirs) {
    OK(apply(ours->pc, ours->b, ours->x));
    OK(apply(theirs->pc, theirs->b, theirs->x));
    const double apart = distance(ours->x, theirs->x);
    EXPECT(apart < 1e-12, "%g from PETSc's result", apart);
}

DEVICE_TEST(pc_applies_the_factors_that_petsc_does) {
    System *ours = system_new(device, CONVECTION, OUR_ILU),
           *theirs = system_new(device, CONVECTION, PETSC_ILU);
    expect_same_apply(PCApply, ours, theirs);
    expect_same_apply(PCApplyTranspose, ours, theirs);
    expect_same_apply(PCApply, ours, theirs);
    system_free(ours), system_free(theirs);
}

DEVICE_TEST(pc_takes_as_many_iterations_as_petsc) {
    expect_same_solve_and_free(system_new(device, DIFFUSION, OUR_IC "-ksp_type cg"),
                               system_new(device, DIFFUSION, PETSC_IC "-ksp_type cg"));
    static const char *const methods[] = {"gmres", "gmres -ksp_pc_side right", "bicg", "bcgs"};
    for (int k = 0; k < 4; k++)
        expect_same_solve_and_free(system_new(device, CONVECTION, OUR_ILU "-ksp_type %s", methods[k]),
                                   system_new(device, CONVECTION, PETSC_ILU "-ksp_type %s", methods[k]));
}

DEVICE_TEST(pc_halves_multiply_to_the_whole) {
    static const char *const types[] = {"jacobi", "ic0"};
    for (int k = 0; k < 2; k++) {
        System *s = system_new(
            device, DIFFUSION,
            "-pc_type krysp -pc_krysp_type %s -pc_krysp_precision double -ksp_pc_side symmetric", types[k]);
        Vec half, whole;
        OK(VecDuplicate(s->b, &half));
        OK(VecDuplicate(s->b, &whole));
        OK(PCApplySymmetricLeft(s->pc, s->b, half));
        OK(PCApplySymmetricRight(s->pc, half, s->x));
        OK(PCApply(s->pc, s->b, whole));
        CHECK(distance(s->x, whole) < 1e-12);
        CHECK(solve(s).reason > 0 && residual(s->a, s->b, s->x) < 1e-6);
        OK(VecDestroy(&half));
        OK(VecDestroy(&whole));
        system_free(s);
    }
}

static Mat dense_columns(const System *s, PetscInt count, PetscInt gap) {
    Mat columns;
    PetscInt rows;
    PetscBool cuda;
    OK(VecGetLocalSize(s->b, &rows));
    OK(PetscObjectTypeCompareAny((PetscObject)s->b, &cuda, VECSEQCUDA, VECMPICUDA, ""));
    OK(MatCreate(PETSC_COMM_WORLD, &columns));
    OK(MatSetSizes(columns, rows, PETSC_DECIDE, PETSC_DETERMINE, count));
    OK(MatSetType(columns, cuda ? MATDENSECUDA : MATDENSE));
    if (ranks() == 1) OK(MatDenseSetLDA(columns, rows + gap));
    OK(MatSetUp(columns));
    OK(MatAssemblyBegin(columns, MAT_FINAL_ASSEMBLY));
    OK(MatAssemblyEnd(columns, MAT_FINAL_ASSEMBLY));
    return columns;
}

DEVICE_TEST(pc_applies_to_many_vectors) {
    enum { COUNT = 11 };
    System *s = system_new(device, CONVECTION, OUR_ILU);
    for (int gap = 0; gap <= 3; gap += 3) {
        Mat r = dense_columns(s, COUNT, gap), z = dense_columns(s, COUNT, 0);
        OK(MatSetRandom(r, NULL));
        OK(PCMatApply(s->pc, r, z));
        for (PetscInt k = 0; k < COUNT; k++) {
            Vec from, to;
            OK(MatDenseGetColumnVecRead(r, k, &from));
            OK(MatDenseGetColumnVecRead(z, k, &to));
            OK(PCApply(s->pc, from, s->x));
            CHECK(distance(s->x, to) < 1e-13);
            OK(MatDenseRestoreColumnVecRead(z, k, &to));
            OK(MatDenseRestoreColumnVecRead(r, k, &from));
        }
        OK(MatDestroy(&r));
        OK(MatDestroy(&z));
    }
    system_free(s);
}

DEVICE_TEST(pc_reads_a_block_column_by_column) {
    System *ours = system_new(device, TWO_FIELDS, OUR_ILU "-mat_type baij"),
           *theirs = system_new(device, TWO_FIELDS, PETSC_ILU "-mat_type aij");
    add_to_entry(ours->a, 2, 5, 0.75), add_to_entry(theirs->a, 2, 5, 0.75);
    expect_same_apply(PCApply, ours, theirs);
    system_free(ours), system_free(theirs);
}

DEVICE_TEST(pc_reads_every_stored_format) {
    static const char *const types[] = {MATBAIJ, MATSBAIJ, MATAIJPERM};
    for (int k = 0; k < 3; k++) {
        System *ours = system_new(device, TWO_FIELDS, OUR_IC "-mat_type %s", types[k]);
        System *theirs = system_new(device, TWO_FIELDS, PETSC_IC "-mat_type aij");
        expect_same_apply(PCApply, ours, theirs);
        OK(MatShift(ours->a, 3));
        OK(MatShift(theirs->a, 3));
        expect_same_apply(PCApply, ours, theirs);
        const int setups = event_count("KryspSetUp");
        expect_same_apply(PCApply, ours, theirs);
        CHECK(event_count("KryspSetUp") == setups);
        system_free(ours), system_free(theirs);
    }
}

/* A dense matrix's zeros are not stored, so its pattern changes without PETSc saying so. */
DEVICE_TEST(pc_follows_the_pattern_of_a_dense_matrix) {
    if (ranks() > 1) return;
    System *ours = system_new(device, CONVECTION, OUR_ILU "-mat_type dense");
    OK(PCSetUp(ours->pc));
    add_to_entry(ours->a, 3, 50, -0.5);
    System *fresh = system_new(device, CONVECTION, OUR_ILU "-mat_type dense");
    add_to_entry(fresh->a, 3, 50, -0.5);
    expect_same_apply(PCApply, ours, fresh);
    system_free(ours), system_free(fresh);
}

DEVICE_TEST(pc_analyses_a_pattern_once) {
    System *ours = system_new(device, CONVECTION, OUR_ILU),
           *theirs = system_new(device, CONVECTION, PETSC_ILU);
    expect_same_apply(PCApply, ours, theirs);
    const int matrices = event_count("KryspMatrix"), values = event_count("KryspValues");
    OK(MatShift(ours->a, 2));
    OK(MatShift(theirs->a, 2));
    expect_same_apply(PCApply, ours, theirs);
    expect_same_apply(PCApply, ours, theirs);
    CHECK(event_count("KryspMatrix") == matrices && event_count("KryspValues") == values + 1);
    add_to_entry(ours->a, 3, 50, -0.5);
    add_to_entry(theirs->a, 3, 50, -0.5);
    expect_same_apply(PCApply, ours, theirs);
    CHECK(event_count("KryspMatrix") == matrices + 1);
    system_free(ours), system_free(theirs);
}

DEVICE_TEST(pc_takes_another_matrix_and_another_size) {
    System *ours = system_new(device, DIFFUSION, OUR_ILU),
           *theirs = system_new(device, CONVECTION, PETSC_ILU);
    OK(PCSetUp(ours->pc));
    OK(KSPSetOperators(ours->ksp, theirs->a, theirs->a));
    expect_same_apply(PCApply, ours, theirs);
    system_free(theirs);

    theirs = system_new(device, TWO_FIELDS, PETSC_ILU);
    Vec z;
    OK(VecDuplicate(theirs->b, &z));
    OK(KSPReset(ours->ksp));
    OK(KSPSetOperators(ours->ksp, theirs->a, theirs->a));
    OK(PCApply(ours->pc, theirs->b, z));
    OK(PCApply(theirs->pc, theirs->b, theirs->x));
    CHECK(distance(z, theirs->x) < 1e-12);
    OK(VecDestroy(&z));
    system_free(ours), system_free(theirs);
}

DEVICE_TEST(pc_options_take_a_prefix_and_may_change) {
    System *ours = system_new(
        device, DIFFUSION,
        "-my_pc_type krysp -my_pc_krysp_type jacobi -my_pc_krysp_precision double -pc_krysp_type ic0");
    OK(KSPSetOptionsPrefix(ours->ksp, "my_"));
    OK(KSPSetFromOptions(ours->ksp));
    System *theirs = system_new(device, DIFFUSION, "-pc_type jacobi");
    expect_same_apply(PCApply, ours, theirs);
    CHECK(view_says(ours, "preconditioner jacobi"));
    system_free(theirs);

    OK(PCKryspSetOption(ours->pc, "type", "ic0"));
    OK(PCKryspSetOption(ours->pc, "ordering", "natural"));
    theirs = system_new(device, DIFFUSION, PETSC_IC);
    expect_same_apply(PCApply, ours, theirs);
    REFUSED(PCKryspSetOption(ours->pc, "type", "nonsense"), "-pc_krysp_type");
    REFUSED(PCKryspSetOption(ours->pc, "rtol", "1e-3"), "no option -pc_krysp_rtol");
    expect_same_apply(PCApply, ours, theirs);
    OK(PCSetType(ours->pc, PCJACOBI));
    OK(PCKryspSetOption(ours->pc, "type", "ilu0"));
    CHECK(solve(ours).reason > 0);
    system_free(ours), system_free(theirs);
}

DEVICE_TEST(pc_refuses_what_it_cannot_do) {
    System *s = system_new(device, CONVECTION, OUR_ILU);
    REFUSED(PCApplySymmetricLeft(s->pc, s->b, s->x), "krysp");
    system_free(s);

    Mat shell;
    s = system_new(device, CONVECTION, OUR_ILU);
    OK(MatCreateShell(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, 9, 9, NULL, &shell));
    OK(KSPSetOperators(s->ksp, shell, shell));
    REFUSED(PCSetUp(s->pc), "type shell");
    OK(MatDestroy(&shell));
    system_free(s);
}

/* Only the last rank's block is bad, and only the preconditioning matrix. */
DEVICE_TEST(pc_failure_reaches_every_rank_and_passes) {
    static const char *const options[] = {"-ksp_type gmres -pc_type krysp", "-ksp_type bicg -pc_type krysp",
                                          "-ksp_type cg -pc_type krysp", "-ksp_type krysp",
                                          "-ksp_type gmres -pc_type bjacobi -sub_pc_type krysp"};
    for (int k = 0; k < 5; k++) {
        System *s = system_new(device, DIFFUSION, "%s", options[k]);
        Mat p = grid_matrix(DIFFUSION);
        PCFailedReason reason;
        add_to_entry(p, GRID * GRID - 1, GRID * GRID - 1, NAN);
        OK(KSPSetOperators(s->ksp, s->a, p));
        const Outcome failed = solve(s);
        EXPECT(failed.reason == KSP_DIVERGED_PC_FAILED, "%s: %s", options[k],
               KSPConvergedReasons[failed.reason]);
        OK(PCGetFailedReason(s->pc, &reason));
        CHECK(reason > 0);
        if (k < 4) { /* PETSc's bjacobi never forgets a failure */
            CHECK(view_says(s, "set-up failed"));
            OK(MatCopy(s->a, p, SAME_NONZERO_PATTERN));
            OK(KSPSetOperators(s->ksp, s->a, p));
            CHECK(solve(s).reason > 0 && residual(s->a, s->b, s->x) < 1e-6);
        }
        OK(MatDestroy(&p));
        system_free(s);
    }
}

DEVICE_TEST(pc_failure_is_an_error_on_request) {
    System *s = system_new(device, CONVECTION, OUR_IC);
    OK(PCSetErrorIfFailure(s->pc, PETSC_TRUE));
    REFUSED(PCSetUp(s->pc), "symmetric");
    system_free(s);
}

DEVICE_TEST(pc_allows_a_rank_without_rows) {
    if (ranks() == 1) return;
    System *s = system_new(device, DIFFUSION, OUR_IC "-ksp_type cg -first_rank_rows 0 -other_rank_rows %d",
                           GRID * GRID / (ranks() - 1));
    CHECK(solve(s).reason > 0 && residual(s->a, s->b, s->x) < 1e-6);
    CHECK(view_says(s, "block Jacobi"));
    system_free(s);
}

DEVICE_TEST(pc_works_on_petsc_s_blocks) {
    static const char *const outer[] = {"bjacobi -pc_bjacobi_blocks 4",
                                        "asm -pc_asm_blocks 4 -mat_partitioning_type average"};
    for (int k = 0; k < 2; k++)
        expect_same_solve_and_free(system_new(device, CONVECTION,
                                              "-pc_type %s -sub_pc_type krysp -sub_pc_krysp_type ilu0 "
                                              "-sub_pc_krysp_ordering natural -sub_pc_krysp_precision double",
                                              outer[k]),
                                   system_new(device, CONVECTION, "-pc_type %s -sub_pc_type ilu", outer[k]));
}

DEVICE_TEST(pc_works_on_fields_and_as_a_smoother) {
    static const char *const options[] = {
        "-pc_type fieldsplit -fieldsplit_0_pc_type krysp -fieldsplit_1_ksp_type krysp -ksp_type fgmres",
        "-pc_type gamg -mg_levels_pc_type krysp -mg_levels_pc_krysp_type ic0 -ksp_type cg",
        "-pc_type gamg -mg_levels_ksp_type krysp -mg_levels_pc_type krysp -ksp_type fgmres"};
    for (int k = 0; k < 3; k++) {
        const int before = event_count("KryspSetUp");
        System *s = system_new(device, k == 0 ? TWO_FIELDS : DIFFUSION, "%s", options[k]);
        const Outcome outcome = solve(s);
        CHECK(outcome.reason > 0 && residual(s->a, s->b, s->x) < 1e-6);
        CHECK(event_count("KryspSetUp") > before);
        EXPECT(k == 0 || outcome.iterations < 15, "%d iterations of multigrid", outcome.iterations);
        system_free(s);
    }
}

DEVICE_TEST(pc_of_every_type_serves_both_loops) {
    static const char *const types[] = {"auto", "none", "jacobi", "block-jacobi", "chebyshev", "gauss-seidel",
                                        "ssor", "dilu", "ilu0",   "ic0",          "iluk",      "ick",
                                        "ilut", "fsai", "amg",    "lu",           "cholesky",  "sparse-lu"};
    for (size_t k = 0; k < 2 * sizeof types / sizeof *types; k++) {
        System *s =
            system_new(device, DIFFUSION, "-ksp_type %s -ksp_pc_side right -pc_type krysp -pc_krysp_type %s",
                       k % 2 ? "krysp" : "gmres", types[k / 2]);
        test_describe(types[k / 2]);
        for (int solves = 0; solves < 2; solves++) {
            CHECK(solve(s).reason == KSP_CONVERGED_RTOL && residual(s->a, s->b, s->x) < 2e-8);
            OK(MatShift(s->a, 0.5));
        }
        system_free(s);
    }
}

/* Coordinates give the same modes in another basis, and so nearly the same preconditioner. */
DEVICE_TEST(pc_hands_multigrid_its_modes) {
    enum { NONE, COORDINATES, NEAR_NULL_SPACE };
    System *s[3];
    PetscInt first, end;
    Vec points;
    PetscScalar *xy;
    MatNullSpace rigid;
    for (int k = 0; k < 3; k++)
        s[k] = system_new(device, TWO_FIELDS, "-pc_type krysp -pc_krysp_type amg -pc_krysp_amg_coarsest 40");
    OK(VecDuplicate(s[0]->b, &points));
    OK(VecGetOwnershipRange(points, &first, &end));
    OK(VecGetArray(points, &xy));
    for (PetscInt i = first; i < end; i++)
        xy[i - first] = (double)(PetscInt)(i % 2 ? i / 2 / GRID : i / 2 % GRID);
    OK(PCSetCoordinates(s[COORDINATES]->pc, 2, (end - first) / 2, xy));
    OK(VecRestoreArray(points, &xy));
    OK(MatNullSpaceCreateRigidBody(points, &rigid));
    OK(MatSetNearNullSpace(s[NEAR_NULL_SPACE]->a, rigid));
    for (int k = 0; k < 3; k++) OK(PCApply(s[k]->pc, s[k]->b, s[k]->x));
    const double without = distance(s[NONE]->x, s[NEAR_NULL_SPACE]->x),
                 with = distance(s[COORDINATES]->x, s[NEAR_NULL_SPACE]->x);
    EXPECT(without > 1e-3 && with < without / 2, "%g with coordinates, %g without", with, without);
    OK(MatNullSpaceDestroy(&rigid));
    OK(VecDestroy(&points));
    for (int k = 0; k < 3; k++) system_free(s[k]);
}
