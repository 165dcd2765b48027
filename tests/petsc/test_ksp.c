/* -ksp_type krysp. On one rank the library's loop runs; on two, PETSc's does. */
#include "support.h"
#include <math.h>

#define OUR_CG "-ksp_type krysp -ksp_krysp_type cg " OUR_IC
#define OUR_GMRES "-ksp_type krysp -ksp_krysp_type gmres " OUR_ILU
#define PETSC_CG "-ksp_type cg " PETSC_IC
#define PETSC_GMRES "-ksp_type gmres " PETSC_ILU

static PetscErrorCode count_calls(PETSC_UNUSED KSP ksp, PetscInt iteration, PETSC_UNUSED PetscReal norm,
                                  void *calls) {
    return iteration == (*(int *)calls)++ ? 0 : PETSC_ERR_PLIB;
}

/* With and without a monitor, since that decides who tests for convergence. */
static Outcome compare(const char *device, Kind kind, const char *ours, const char *theirs,
                       const char *common) {
    Outcome outcome;
    for (int watched = 0; watched < 2; watched++) {
        System *a = system_new(device, kind, "%s %s", ours, common),
               *b = system_new(device, kind, "%s %s", theirs, common);
        int calls = 0;
        const int applies = event_count("KryspApply");
        if (watched && ranks() == 1) OK(KSPMonitorSet(a->ksp, count_calls, &calls, NULL));
        outcome = expect_same_solve(a, b);
        if (ranks() == 1) {
            CHECK(view_says(a, "in krysp's own loop"));
            CHECK(watched ? calls == outcome.iterations + 1 : event_count("KryspApply") == applies);
        } else
            CHECK(view_says(a, "because the system is distributed"));
        system_free(a), system_free(b);
    }
    return outcome;
}

DEVICE_TEST(ksp_honours_norm_side_and_guess) {
    static const char *const cg[] = {"", "-ksp_norm_type unpreconditioned", "-ksp_norm_type natural"};
    for (int guess = 0; guess < 2; guess++) {
        char common[128];
        for (int k = 0; k < 3; k++) {
            snprintf(common, sizeof common, "%s -ksp_initial_guess_nonzero %d", cg[k], guess);
            CHECK(compare(device, DIFFUSION, OUR_CG, PETSC_CG, common).reason == KSP_CONVERGED_RTOL);
        }
        for (int k = 0; k < 2; k++) {
            snprintf(common, sizeof common, "%s -ksp_initial_guess_nonzero %d", cg[k], guess);
            compare(device, CONVECTION, OUR_GMRES, PETSC_GMRES, common);
            compare(device, CONVECTION, OUR_GMRES "-ksp_krysp_type bicg", PETSC_GMRES "-ksp_type bicg",
                    common);
            compare(device, CONVECTION, OUR_GMRES "-ksp_krysp_type bicgstab", PETSC_GMRES "-ksp_type bcgs",
                    common);
        }
    }
    compare(device, CONVECTION, OUR_GMRES "-ksp_krysp_type fgmres", PETSC_GMRES "-ksp_type fgmres", "");
    compare(device, CONVECTION, OUR_GMRES "-ksp_krysp_type richardson -ksp_krysp_damping 0.9",
            PETSC_GMRES "-ksp_type richardson -ksp_richardson_scale 0.9", "");
    compare(device, CONVECTION, OUR_GMRES "-ksp_krysp_restart 7", PETSC_GMRES "-ksp_gmres_restart 7", "");
}

DEVICE_TEST(ksp_stops_where_petsc_does) {
    static const struct {
        const char *options;
        KSPConvergedReason reason;
    } cases[] = {
        {"-ksp_rtol 1e-30 -ksp_atol 1e-7", KSP_CONVERGED_ATOL},
        {"-ksp_max_it 4", KSP_DIVERGED_ITS},
        {"-ksp_max_it 4 -ksp_converged_maxits", KSP_CONVERGED_ITS},
        {"-ksp_max_it 40 -ksp_rtol 1e-2 -ksp_convergence_test skip", KSP_CONVERGED_ITS},
        {"-ksp_max_it 3 -ksp_norm_type none -ksp_convergence_test skip", KSP_CONVERGED_ITS},
        {"-ksp_norm_type unpreconditioned -ksp_divtol 1.01", KSP_DIVERGED_DTOL},
        {"-ksp_initial_guess_nonzero -ksp_converged_use_initial_residual_norm", KSP_CONVERGED_RTOL},
        {"-ksp_initial_guess_nonzero -ksp_atol 1e9", KSP_CONVERGED_ATOL},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        const KSPConvergedReason reason =
            compare(device, DIFFUSION, OUR_CG, PETSC_CG, cases[k].options).reason;
        EXPECT(reason == cases[k].reason, "%s: %s", cases[k].options, KSPConvergedReasons[reason]);
    }
}

/* Stops on the true residual, which must be the norm that it is given. */
static PetscErrorCode test_true_residual(KSP ksp, PETSC_UNUSED PetscInt iteration, PetscReal norm,
                                         KSPConvergedReason *reason, PETSC_UNUSED void *context) {
    Vec r;
    PetscReal true_norm;
    PetscCall(KSPBuildResidual(ksp, NULL, NULL, &r));
    PetscCall(VecNorm(r, NORM_2, &true_norm));
    PetscCall(VecDestroy(&r));
    PetscCheck(fabs(true_norm - norm) < 1e-6 * norm, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%g is not %g", norm,
               true_norm);
    *reason = true_norm < 1e-3 ? KSP_CONVERGED_ITS : KSP_CONVERGED_ITERATING;
    return 0;
}

DEVICE_TEST(ksp_shows_its_iterate_to_a_test_of_the_user_s) {
    static const char *const methods[][2] = {
        {"cg", "cg"}, {"gmres -ksp_krysp_restart 5", "gmres -ksp_gmres_restart 5"}, {"bicgstab", "bcgs"}};
    for (int k = 0; k < 3; k++) {
        System *ours = system_new(device, DIFFUSION,
                                  OUR_CG "-ksp_norm_type unpreconditioned -ksp_krysp_type %s", methods[k][0]);
        System *theirs = system_new(device, DIFFUSION,
                                    PETSC_CG "-ksp_norm_type unpreconditioned -ksp_type %s", methods[k][1]);
        OK(KSPSetConvergenceTest(ours->ksp, test_true_residual, NULL, NULL));
        OK(KSPSetConvergenceTest(theirs->ksp, test_true_residual, NULL, NULL));
        CHECK(expect_same_solve_and_free(ours, theirs).reason == KSP_CONVERGED_ITS);
    }
}

static PetscErrorCode fail_at_three(PETSC_UNUSED KSP ksp, PetscInt iteration, PETSC_UNUSED PetscReal norm,
                                    PETSC_UNUSED void *context) {
    PetscCheck(iteration < 3, PETSC_COMM_SELF, PETSC_ERR_USER, "the monitor's own error");
    return 0;
}

DEVICE_TEST(ksp_passes_on_a_monitor_s_error) {
    System *s = system_new(device, DIFFUSION, OUR_CG);
    OK(KSPMonitorSet(s->ksp, fail_at_three, NULL, NULL));
    REFUSED(KSPSolve(s->ksp, s->b, s->x), "the monitor's own error");
    system_free(s);
}

DEVICE_TEST(ksp_removes_the_null_space) {
    const char *jacobi = "-pc_krysp_type jacobi -sub_pc_type jacobi";
    CHECK(compare(device, SINGULAR, OUR_CG, PETSC_CG, jacobi).reason > 0);
    CHECK(compare(device, SINGULAR, OUR_GMRES "-ksp_krysp_restart 200", PETSC_GMRES "-ksp_gmres_restart 200",
                  jacobi)
              .reason > 0);
    CHECK(compare(device, SINGULAR, OUR_CG, PETSC_CG, "").reason > 0);
}

DEVICE_TEST(ksp_solves_with_the_transpose) {
    System *ours = system_new(device, CONVECTION, OUR_GMRES),
           *theirs = system_new(device, CONVECTION, PETSC_GMRES);
    expect_same_solve(ours, theirs);
    OK(KSPSolveTranspose(ours->ksp, ours->b, ours->x));
    OK(KSPSolveTranspose(theirs->ksp, theirs->b, theirs->x));
    expect_same_outcome(ours, theirs);
    expect_same_solve_and_free(ours, theirs);
}

static void shift_both(Mat a, Mat b, double shift) {
    OK(MatShift(a, shift));
    OK(MatShift(b, shift));
}

DEVICE_TEST(ksp_follows_operator_and_preconditioning_matrix_apart) {
    System *ours = system_new(device, CONVECTION, OUR_GMRES),
           *theirs = system_new(device, CONVECTION, PETSC_GMRES);
    Mat p = grid_matrix(DIFFUSION);
    OK(KSPSetOperators(ours->ksp, ours->a, p));
    OK(KSPSetOperators(theirs->ksp, theirs->a, p));
    expect_same_solve(ours, theirs);
    const int matrices = event_count("KryspMatrix"), setups = event_count("KryspSetUp");
    shift_both(ours->a, theirs->a, 1);
    expect_same_solve(ours, theirs);
    CHECK(event_count("KryspSetUp") == setups);
    OK(MatShift(p, 5));
    expect_same_solve(ours, theirs);
    CHECK(event_count("KryspMatrix") == matrices);
    add_to_entry(ours->a, 3, 50, -0.5), add_to_entry(theirs->a, 3, 50, -0.5);
    expect_same_solve(ours, theirs);
    OK(KSPSetOperators(ours->ksp, ours->a, ours->a));
    OK(KSPSetOperators(theirs->ksp, theirs->a, theirs->a));
    expect_same_solve(ours, theirs);
    CHECK(ranks() > 1 || view_says(ours, "own loop"));
    OK(MatDestroy(&p));
    system_free(ours), system_free(theirs);
}

DEVICE_TEST(ksp_keeps_the_preconditioner_on_request) {
    System *ours = system_new(device, DIFFUSION, OUR_GMRES),
           *theirs = system_new(device, DIFFUSION, "-ksp_type gmres " OUR_ILU);
    expect_same_solve(ours, theirs);
    for (int step = 0; step < 4; step++) {
        const PetscBool reuse = step % 2 == 0;
        OK(KSPSetReusePreconditioner(ours->ksp, reuse));
        OK(KSPSetReusePreconditioner(theirs->ksp, reuse));
        if (step == 0) shift_both(ours->a, theirs->a, 4);
        for (int k = 0; step == 2 && k < 4; k++)
            add_to_entry((k < 2 ? ours : theirs)->a, k % 2 ? 3 : 50, k % 2 ? 50 : 3, -1);
        expect_same_solve(ours, theirs);
        CHECK(ranks() > 1 || view_says(ours, "own loop"));
    }
    system_free(ours), system_free(theirs);
}

DEVICE_TEST(ksp_uses_our_preconditioner_unless_told_otherwise) {
    System *s = system_new(device, DIFFUSION, "-ksp_type krysp -pc_krysp_type jacobi");
    CHECK(solve(s).reason > 0 && view_says(s, "preconditioner jacobi"));
    system_free(s);
    for (Kind kind = DIFFUSION; kind <= CONVECTION; kind++) {
        s = system_new(device, kind, "-ksp_type krysp");
        CHECK(solve(s).reason > 0 && residual(s->a, s->b, s->x) < 1e-6);
        system_free(s);
    }
    static const char *const theirs[] = {"sor", "eisenstat"};
    for (int k = 0; k < (ranks() == 1 ? 2 : 1); k++) { /* PETSc's eisenstat needs one rank */
        s = system_new(device, DIFFUSION, "-mat_type aij -ksp_type krysp -ksp_krysp_type cg -pc_type %s",
                       theirs[k]);
        System *other = system_new(device, DIFFUSION, "-mat_type aij -ksp_type cg -pc_type %s", theirs[k]);
        expect_same_solve(s, other);
        CHECK(view_says(s, "runs PETSc's cg, because"));
        system_free(s), system_free(other);
    }
}

DEVICE_TEST(ksp_takes_an_operator_without_entries) {
    System *ours = system_new(device, CONVECTION, OUR_GMRES),
           *theirs = system_new(device, CONVECTION, PETSC_GMRES);
    Mat product;
    OK(MatCreateComposite(PETSC_COMM_WORLD, 1, &ours->a, &product));
    OK(KSPSetOperators(ours->ksp, product, ours->a));
    expect_same_solve(ours, theirs);
    CHECK(view_says(ours, "runs PETSc's gmres"));
    OK(MatDestroy(&product));
    system_free(ours), system_free(theirs);
}

DEVICE_TEST(ksp_estimates_singular_values) {
    System *both[2] = {system_new(device, DIFFUSION, OUR_CG),
                       system_new(device, DIFFUSION, "-ksp_type cg " OUR_IC)};
    PetscReal largest[2], smallest[2];
    for (int k = 0; k < 2; k++) {
        OK(KSPSetComputeSingularValues(both[k]->ksp, PETSC_TRUE));
        solve(both[k]);
        OK(KSPComputeExtremeSingularValues(both[k]->ksp, &largest[k], &smallest[k]));
        system_free(both[k]);
    }
    CHECK(smallest[0] > 0 && fabs(largest[0] / largest[1] - 1) < 1e-6 &&
          fabs(smallest[0] / smallest[1] - 1) < 1e-6);
}

DEVICE_TEST(ksp_gives_reasons_for_odd_input) {
    System *s = system_new(device, DIFFUSION, OUR_CG);
    PetscReal norm;
    OK(VecSet(s->b, 0));
    const Outcome outcome = solve(s);
    OK(VecNorm(s->x, NORM_2, &norm));
    CHECK(outcome.reason == KSP_CONVERGED_ATOL && outcome.iterations == 0 && norm == 0);
    OK(VecSet(s->b, INFINITY));
    CHECK(solve(s).reason == KSP_DIVERGED_NANORINF);
    OK(VecSet(s->b, 1));
    CHECK(solve(s).reason > 0 && residual(s->a, s->b, s->x) < 1e-6);
    REFUSED(KSPKryspSetOption(s->ksp, "type", "nonsense"), "-ksp_krysp_type");
    system_free(s);
}

/* MatZeroRows leaves a matrix that is not symmetric, and yet PETSc's CG solves it from a fitting guess. */
DEVICE_TEST(ksp_leaves_to_petsc_what_its_method_refuses) {
    const char *common = "-ksp_initial_guess_nonzero -pc_krysp_type jacobi -sub_pc_type jacobi";
    System *both[2] = {system_new(device, DIFFUSION, OUR_CG "%s", common),
                       system_new(device, DIFFUSION, PETSC_CG "%s", common)};
    const PetscInt row = 30;
    for (int k = 0; k < 2; k++) OK(MatZeroRows(both[k]->a, my_rank() == 0, &row, 1, both[k]->x, both[k]->b));
    CHECK(expect_same_solve(both[0], both[1]).reason == KSP_CONVERGED_RTOL);
    CHECK(ranks() > 1 || view_says(both[0], "needs a symmetric matrix"));
    system_free(both[0]), system_free(both[1]);
}

DEVICE_TEST(ksp_keeps_pmat_when_amat_alone_is_replaced) {
    System *ours = system_new(device, DIFFUSION, OUR_GMRES),
           *theirs = system_new(device, DIFFUSION, PETSC_GMRES);
    Mat a = grid_matrix(CONVECTION);
    expect_same_solve(ours, theirs);
    OK(KSPSetOperators(ours->ksp, a, ours->a));
    OK(KSPSetOperators(theirs->ksp, a, theirs->a));
    expect_same_solve(ours, theirs);
    CHECK(residual(a, ours->b, ours->x) < 1e-6);
    OK(MatDestroy(&a));
    system_free(ours), system_free(theirs);
}

static double recomputed_norm(const System *s) {
    KSPNormType type;
    Vec r, z;
    PetscScalar square;
    OK(KSPGetNormType(s->ksp, &type));
    OK(VecDuplicate(s->b, &r));
    OK(VecDuplicate(s->b, &z));
    OK(MatResidual(s->a, s->b, s->x, r));
    OK(PCApply(s->pc, r, z));
    OK(VecDot(type == KSP_NORM_PRECONDITIONED ? z : r, type == KSP_NORM_UNPRECONDITIONED ? r : z, &square));
    OK(VecDestroy(&r));
    OK(VecDestroy(&z));
    return sqrt(square);
}

DEVICE_TEST(ksp_reports_the_norm_that_was_asked_for) {
    static const char *const methods[] = {
        "auto", "auto -ksp_pc_side left", "cg", "minres", "bicg", "bicgstab", "gmres", "richardson"};
    static const char *const norms[] = {"preconditioned", "unpreconditioned", "natural"};
    for (int k = 0; k < 8 && ranks() == 1; k++)
        for (int norm = 0; norm < (k < 3 ? 3 : 2); norm++) {
            /* MINRES only estimates the preconditioned norm, the one that older versions offer for it. */
            if (k == 3 && (norm == 0 || PETSC_VERSION_LT(3, 26, 0))) continue;
            const Kind kind = k == 2 || k == 3 || norm == 2 ? DIFFUSION : CONVECTION;
            System *s = system_new(device, kind,
                                   "-ksp_type krysp -ksp_rtol 1e-5 -ksp_krysp_type %s -ksp_norm_type %s %s",
                                   methods[k], norms[norm], kind == DIFFUSION ? OUR_IC : OUR_ILU);
            const Outcome outcome = solve(s);
            const double norm_now = recomputed_norm(s);
            EXPECT(outcome.reason > 0 && fabs(outcome.norm / norm_now - 1) < 1e-5, "%s, %s: %g, not %g",
                   methods[k], norms[norm], outcome.norm, norm_now);
            system_free(s);
        }
}
