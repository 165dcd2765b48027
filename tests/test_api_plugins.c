/* The caller's own operators, preconditioners and methods. */
#include "api_support.h"
#include <stdlib.h>

DEVICE_TEST(api_an_operator_iterates_like_its_matrix) {
    static const char *const methods[] = {"bicg", "bicgstab", "gmres", "fgmres", "cg", "minres"};
    for (int k = 0; k < 6; k++)
        for (int preconditioned = 0; preconditioned < 2; preconditioned++) {
            const HostMatrix a = random_matrix(&(Random){k}, 30, 3, 5, k >= 4);
            const krysp_operator op = operator_of(&a, k >= 4 ? KRYSP_SYMMETRIC : KRYSP_GENERAL);
            const krysp_matrix view = matrix_view(&a);
            krysp_solver *solver = solver_with(device, &a, "--ksp %s --pc %s --ordering color", methods[k],
                                               preconditioned ? "ssor" : "none");
            expect_solves(solver, &a, false);
            const int stored = iterations_of(solver);
            SUCCEEDS(solver, krysp_set_operator(solver, a.rows, &op));
            if (preconditioned) SUCCEEDS(solver, krysp_set_preconditioning_matrix(solver, &view));
            expect_solves(solver, &a, false);
            CHECK(abs(iterations_of(solver) - stored) <= 1);
            expect_solves(solver, &a, true);
        }
}

DEVICE_TEST(api_an_operators_kind_picks_the_method) {
    const HostMatrix a = chain_matrix(40, -1);
    static const char *const methods[] = {"bicgstab", "minres", "cg"};
    krysp_solver *solver = solver_with(device, NULL, "--pc auto");
    for (krysp_kind kind = KRYSP_GENERAL; kind <= KRYSP_POSITIVE_DEFINITE; kind++) {
        const krysp_operator op = operator_of(&a, kind);
        SUCCEEDS(solver, krysp_set_operator(solver, a.rows, &op));
        expect_solves(solver, &a, false);
        CHECK(!strcmp(krysp_get_report(solver)->ksp, methods[kind]) &&
              !strcmp(krysp_get_report(solver)->pc, "none"));
    }
}

static int apply_inverse(void *other, const double *r, double *z, void *stream UNUSED) {
    return (int)krysp_precondition(other, KRYSP_INVERSE, 1, r, z);
}

static int apply_inverse_transposed(void *other, const double *r, double *z, void *stream UNUSED) {
    return (int)krysp_precondition(other, KRYSP_TRANSPOSE, 1, r, z);
}

/* The plugged-in preconditioner is another solver's. Negative matrices and penalty rows make the layout's
 * scaling matter. */
DEVICE_TEST(api_a_plugged_in_preconditioner_iterates_like_a_built_in_one) {
    static const char *const methods[] = {"bicg",       "bicgstab", "gmres", "gmres --side left",
                                          "richardson", "cg"};
    for (int k = 0; k < 12; k++) {
        const HostMatrix a = random_matrix(&(Random){k}, 70, 1, 6, k % 6 == 5);
        for (int64_t e = 0; e < a.row_start[a.rows]; e++) a.value[e] *= k < 6 ? 1e9 : -1e-9;
        a.value[matrix_entry(&a, 9, 9) - a.value] *= 1e5;
        krysp_solver *other = solver_with(device, &a, "--pc ilu0 --ordering natural"),
                     *solver =
                         solver_with(device, &a, "--ksp %s --pc ilu0 --ordering natural", methods[k % 6]);
        const krysp_operator m = {apply_inverse, apply_inverse_transposed, other, KRYSP_GENERAL, 0, 0};
        int built_in[2];
        for (int turned = 0; turned < 2; turned++)
            expect_solves(solver, &a, turned), built_in[turned] = iterations_of(solver);
        SUCCEEDS(solver, krysp_set_options(solver, "--pc none --ordering rcm"));
        SUCCEEDS(solver, krysp_set_preconditioner(solver, &m));
        for (int turned = 0; turned < 2; turned++) {
            expect_solves(solver, &a, turned);
            CHECK(abs(iterations_of(solver) - built_in[turned]) <= 1 &&
                  !strcmp(krysp_get_report(solver)->pc, "user"));
        }
    }
}

static int solve_roughly(void *other, const double *r, double *z, void *stream UNUSED) {
    return krysp_solve(other, r, z) > KRYSP_NOT_CONVERGED;
}

DEVICE_TEST(api_a_preconditioner_may_vary) {
    const HostMatrix a = generated_matrix("diffusion2d:12");
    krysp_solver *inner = solver_with(device, &a, "--pc jacobi --rtol 0.1"),
                 *solver = solver_with(device, &a, "--ksp auto");
    SUCCEEDS(solver,
             krysp_set_preconditioner(solver, &(krysp_operator){.apply = solve_roughly, .context = inner}));
    expect_solves(solver, &a, false);
    CHECK(!strcmp(krysp_get_report(solver)->ksp, "fgmres") && iterations_of(solver) <= 8);
    SUCCEEDS(solver, krysp_set_preconditioner(solver, NULL));
    expect_solves(solver, &a, false);
    CHECK(!strcmp(krysp_get_report(solver)->ksp, "cg"));
}

typedef struct {
    const HostMatrix *a;
    int calls_left;
    bool gives_nan;
} Failing;

static int apply_until_failure(void *context, const double *x, double *y, void *stream) {
    Failing *f = context;
    apply_host_matrix((void *)f->a, x, y, stream);
    if (f->calls_left-- > 0) return 0;
    y[0] = NAN;
    return f->gives_nan ? 0 : 42;
}

DEVICE_TEST(api_a_failing_operator_leaves_a_usable_solver) {
    const HostMatrix a = random_matrix(&(Random){1}, 30, 1, 4, false);
    Failing failing = {&a, 3, false};
    krysp_operator op = {.apply = apply_until_failure, .context = &failing};
    double *b = random_vector(&(Random){1}, 30), *x = zero_vector(30);
    krysp_solver *s = solver_with(device, NULL, "--ksp gmres");
    SUCCEEDS(s, krysp_set_operator(s, 30, &op));
    CHECK(krysp_solve(s, b, x) == KRYSP_CALLBACK_ERROR &&
          strstr(krysp_message(s), "operator failed with 42"));
    failing = (Failing){&a, 3, true};
    CHECK(krysp_solve(s, b, x) == KRYSP_NOT_CONVERGED && isfinite(host_dot(30, x, x)));
    failing.calls_left = INT32_MAX;

    REFUSES(s, krysp_solve_transposed(s, 1, b, x), "apply_transposed");
    REFUSES(s, krysp_set_values(s, b), "no values");
    REFUSES(s, krysp_solve_triangular(s, KRYSP_LOWER, b, x), "no triangles");
    REFUSES(s, krysp_set_operator(s, 0, &op), "rows");
    REFUSES(s, krysp_set_operator(s, 30, NULL), "NULL");
    REFUSES(s, krysp_set_preconditioner(s, &(krysp_operator){0}), "NULL");
    op.on_device = 1;
    if (!strcmp(device, "cpu")) REFUSES(s, krysp_set_operator(s, 30, &op), "on the CPU");
    SUCCEEDS(s, krysp_set_options(s, "--ksp cg"));
    REFUSES(s, krysp_solve(s, b, x), "symmetric kind");
    SUCCEEDS(s, krysp_set_options(s, "--ksp gmres --pc ilu0"));
    REFUSES(s, krysp_solve(s, b, x), "needs entries");
    SUCCEEDS(s, krysp_set_options(s, "--pc none"));
    expect_solves(s, &a, false);
}

enum { X = KRYSP_X, R = KRYSP_R, P = KRYSP_WORK, Q, SHADOW_R, SHADOW_P, SHADOW_Q, END };

/* On a symmetric matrix it is CG. */
static double bicg(void *context, krysp_space *s, int first) {
    double *rho = context;
    if (first) krysp_space_combine(s, 1, R, 0, SHADOW_R);
    krysp_space_precondition(s, 0, R, Q), krysp_space_precondition(s, 1, SHADOW_R, SHADOW_Q);
    const double next = krysp_space_dot(s, SHADOW_R, Q), beta = first ? 0 : next / *rho;
    krysp_space_combine(s, 1, Q, beta, P), krysp_space_combine(s, 1, SHADOW_Q, beta, SHADOW_P);
    krysp_space_multiply(s, 0, P, Q), krysp_space_multiply(s, 1, SHADOW_P, SHADOW_Q);
    const double alpha = (*rho = next) / krysp_space_dot(s, SHADOW_P, Q);
    krysp_space_combine(s, alpha, P, 1, X);
    krysp_space_combine(s, -alpha, Q, 1, R), krysp_space_combine(s, -alpha, SHADOW_Q, 1, SHADOW_R);
    return sqrt(krysp_space_dot(s, R, R));
}

DEVICE_TEST(api_a_plugged_in_method_iterates_like_a_built_in_one) {
    static const char *const preconditioners[] = {"none", "jacobi", "ilu0", "fsai"};
    double rho = 0;
    const krysp_method method = {"mine", END - KRYSP_WORK, bicg, &rho, 1};
    for (int k = 0; k < 8; k++) {
        const HostMatrix a = generated_matrix(k < 4 ? "diffusion2d:9" : "convection3d:4");
        krysp_solver *solver =
            solver_with(device, &a, "--ksp %s --pc %s", k < 4 ? "cg" : "bicg", preconditioners[k % 4]);
        expect_solves(solver, &a, false);
        const int built_in = iterations_of(solver);
        SUCCEEDS(solver, krysp_set_method(solver, &method));
        expect_solves(solver, &a, false);
        CHECK(abs(iterations_of(solver) - built_in) <= (k < 4 ? 1 : 3) &&
              !strcmp(krysp_get_report(solver)->ksp, "mine"));
        const double *b = random_vector(&(Random){1}, 3 * a.rows);
        double *x = zero_vector(3 * a.rows);
        SUCCEEDS(solver, krysp_solve_many(solver, 3, b, x));
        CHECK(host_residual(&a, b + 2 * a.rows, x + 2 * a.rows) <= 1e-8);
    }
}

static double claim(void *norm, krysp_space *s UNUSED, int first UNUSED) { return *(double *)norm; }

DEVICE_TEST(api_a_faulty_method_is_found_out) {
    const HostMatrix a = chain_matrix(10, -1);
    double *b = random_vector(&(Random){1}, 10), *x = zero_vector(10), norm = 0;
    krysp_solver *s = solver_with(device, &a, "--pc jacobi");
    SUCCEEDS(s, krysp_set_method(s, &(krysp_method){.iterate = claim, .context = &norm}));
    CHECK(krysp_solve(s, b, x) == KRYSP_NOT_CONVERGED && krysp_get_report(s)->residual == 1);
    norm = NAN;
    CHECK(krysp_solve(s, b, x) == KRYSP_NOT_CONVERGED && krysp_get_report(s)->reason == KRYSP_BREAKDOWN);
    SUCCEEDS(s, krysp_set_method(s, &(krysp_method){NULL, 2, bicg, &norm, 1}));
    REFUSES(s, krysp_solve(s, b, x), "no vector 4");
    SUCCEEDS(s, krysp_set_method(s, &(krysp_method){NULL, END, bicg, &norm, 0}));
    REFUSES(s, krysp_solve(s, b, x), "needs_transpose");
    REFUSES(s, krysp_set_method(s, &(krysp_method){0}), "iterate");
    SUCCEEDS(s, krysp_set_method(s, NULL));
    expect_solves(s, &a, false);
}
