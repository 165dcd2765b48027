/* Dirichlet values, null spaces and the transposed solve. */
#include "api_support.h"

static const char *const general_choices[] = {"--pc auto",
                                              "--ksp bicg --pc ilu0",
                                              "--ksp bicgstab --pc jacobi",
                                              "--ksp gmres --pc fsai",
                                              "--ksp gmres --pc ssor --side left",
                                              "--ksp fgmres --pc none",
                                              "--pc amg --amg-coarsest 10"};
static const char *const symmetric_choices[] = {"--ksp cg --pc ic0 --ordering color", "--ksp cg --pc jacobi",
                                                "--ksp minres --pc none"};
enum { GENERAL_CHOICES = 7, ALL_CHOICES = 10 };

static const char *choice_at(int k) {
    return k < GENERAL_CHOICES ? general_choices[k] : symmetric_choices[k - GENERAL_CHOICES];
}

/* Fixes every `stride`th unknown at the values of a known x. b is NaN in those rows. */
static void expect_fixed_solution(krysp_solver *solver, const HostMatrix *a, int stride, int loads,
                                  uint64_t seed) {
    const int64_t n = a->rows;
    double *known = random_vector(&(Random){seed}, n * loads), *b = zero_vector(n * loads),
           *values = zero_vector(n);
    double *x = random_vector(&(Random){seed + 1}, n * loads);
    int32_t *rows = test_allocate(n, sizeof *rows), count = 0;
    for (int32_t i = 0; i < n; i += stride) rows[count] = i, values[count++] = known[i];
    for (int64_t load = 0; load < loads; load++) {
        for (int k = 0; k < count; k++) known[load * n + rows[k]] = values[k];
        memcpy(b + load * n, host_product(a, false, known + load * n), n * sizeof *b);
        for (int k = 0; k < count; k++) b[load * n + rows[k]] = NAN;
    }
    SUCCEEDS(solver, krysp_set_dirichlet(solver, count, rows, values));
    SUCCEEDS(solver, krysp_solve_many(solver, loads, b, x));
    EXPECT_NEAR(n * loads, x, known, 1e-6);
    for (int k = 0; k < count; k++) CHECK(x[(loads - 1) * n + rows[k]] == values[k]);
}

DEVICE_TEST(api_dirichlet_values_hold_exactly_and_may_change) {
    for (int symmetric = 0; symmetric < 2; symmetric++)
        for (int k = 0; k < (symmetric ? ALL_CHOICES : GENERAL_CHOICES); k++) {
            const HostMatrix a = random_matrix(&(Random){k}, 40, 1 + k % 3, 5, symmetric),
                             next = with_heavier_diagonal(&a, 2);
            krysp_solver *solver =
                solver_with(device, &a, "%s --initial-guess %s", choice_at(k), k % 2 ? "yes" : "no");
            expect_solves(solver, &a, false);
            expect_fixed_solution(solver, &a, 4, 1, 1);
            expect_fixed_solution(solver, &a, 4, 11, 2);
            expect_fixed_solution(solver, &a, 7, 1, 3);
            SUCCEEDS(solver, krysp_set_values(solver, next.value));
            expect_fixed_solution(solver, &next, 7, 2, 4);
            expect_fixed_solution(solver, &next, 1, 1, 5);
            SUCCEEDS(solver, krysp_set_dirichlet(solver, 0, NULL, NULL));
            expect_solves(solver, &next, false);
        }
}

DEVICE_TEST(api_dirichlet_rows_reach_operators_and_preconditioning_matrices) {
    const HostMatrix a = random_matrix(&(Random){1}, 60, 1, 5, true), p = with_heavier_diagonal(&a, 0.1);
    const krysp_operator op = operator_of(&a, KRYSP_POSITIVE_DEFINITE);
    const krysp_matrix view = matrix_view(&p);
    krysp_solver *solver = solver_with(device, NULL, "--ksp cg");
    SUCCEEDS(solver, krysp_set_operator(solver, a.rows, &op));
    expect_fixed_solution(solver, &a, 3, 3, 1);
    const int plain = iterations_of(solver);
    SUCCEEDS(solver, krysp_set_preconditioning_matrix(solver, &view));
    expect_fixed_solution(solver, &a, 3, 3, 1);
    CHECK(iterations_of(solver) < plain);
    expect_fixed_solution(solver, &a, 5, 1, 2);
}

/* A large value on the boundary must not loosen the test of the interior that it does not touch. */
DEVICE_TEST(api_fixed_rows_add_nothing_to_the_norm_of_b) {
    const HostMatrix grid = generated_matrix("diffusion2d:12");
    const int32_t n = (int32_t)grid.rows;
    int32_t *start = test_allocate(n + 2, sizeof *start);
    for (int i = 0; i <= n + 1; i++) start[i] = (int32_t)grid.row_start[MIN(i, n)];
    krysp_solver *solver = solver_with(device, NULL, "--pc jacobi");
    SUCCEEDS(solver, krysp_set_csr(solver, n + 1, start, grid.column, grid.value));
    SUCCEEDS(solver, krysp_set_dirichlet(solver, 2, (int32_t[]){n, n}, (double[]){5, 1e20}));
    double *b = random_vector(&(Random){1}, n + 1), *x = zero_vector(n + 1);
    SUCCEEDS(solver, krysp_solve(solver, b, x));
    CHECK(x[n] == 1e20 && host_residual(&grid, b, x) <= 1e-8);
    CHECK(fabs(krysp_get_report(solver)->residual - host_residual(&grid, b, x)) < 1e-13);
}

/* Two flows and two pressures, whose block is not stored; the pressures are known up to a constant. */
DEVICE_TEST(api_a_row_without_a_diagonal_can_be_fixed) {
    for (int exponent = -120; exponent <= 120; exponent += 120) {
        const double u = pow(10, exponent), values[] = {2 * u, u, -u, 3 * u, -u, u, u, -u, -u, u};
        const krysp_matrix a = {.rows = 4,
                                .row_start = (int32_t[]){1, 4, 7, 9, 11},
                                .columns = (int32_t[]){1, 3, 4, 2, 3, 4, 1, 2, 1, 2},
                                .values = values,
                                .base = 1};
        const double known[] = {1, 2, 3, 4}, b[] = {u, 7 * u, -u, u};
        double x[4], reaction[4];
        krysp_solver *solver = solver_with(device, NULL, "--rtol 1e-12");
        SUCCEEDS(solver, krysp_set_matrix(solver, &a));
        SUCCEEDS(solver, krysp_solve(solver, b, x));
        REFUSES(solver, krysp_set_dirichlet(solver, 1, (int32_t[]){0}, known), "row 0 has a Dirichlet value");
        SUCCEEDS(solver, krysp_set_dirichlet(solver, 1, (int32_t[]){4}, known + 3));
        REFUSES(solver, krysp_set_dirichlet(solver, 1, (int32_t[]){2}, (double[]){NAN}),
                "row 2: the Dirichlet");
        SUCCEEDS(solver, krysp_set_values(solver, values));
        SUCCEEDS(solver, krysp_solve(solver, b, x));
        EXPECT_NEAR(4, x, known, 1e-10);
        SUCCEEDS(solver, krysp_multiply(solver, x, reaction));
        EXPECT_NEAR(4, reaction, b, 1e-10);
    }
}

/* `parts` separate rings of uneven conductors, whose rows sum to 0. With `wind` the columns do not. */
static HostMatrix rings(int parts, int length, double wind) {
    HostMatrix a = matrix_begin((int64_t)parts * length, 3LL * parts * length);
    for (int i = 0; i < parts * length; i++) {
        const int first = i - i % length, before = first + (i + length - 1) % length,
                  after = first + (i + 1) % length;
        const double left = 1 + before % 4 + wind * (i % 3), right = 1 + i % 4;
        for (int j = first; j < first + length; j++)
            if (j == i || j == before || j == after)
                matrix_append(&a, i, j, j == i ? left + right : j == before ? -left : -right);
    }
    return a;
}

enum { PARTS = 5, LENGTH = 20, ROWS = PARTS * LENGTH };

/* Not orthogonal: vector k is 3 on the first k + 1 rings. */
static double *ring_basis(void) {
    double *basis = zero_vector((int64_t)PARTS * ROWS);
    for (int i = 0; i < PARTS * ROWS; i++) basis[i] = i % ROWS / LENGTH <= i / ROWS ? 3 : 0;
    return basis;
}

static double *with_zero_means(double *v, int count) {
    for (double *ring = v; ring < v + (int64_t)count * ROWS; ring += LENGTH) {
        double sum = 0;
        for (int i = 0; i < LENGTH; i++) sum += ring[i];
        for (int i = 0; i < LENGTH; i++) ring[i] -= sum / LENGTH;
    }
    return v;
}

DEVICE_TEST(api_solutions_are_orthogonal_to_the_null_space) {
    for (int wind = 0; wind < 2; wind++)
        for (int k = 0; k < (wind ? GENERAL_CHOICES : ALL_CHOICES); k++) {
            const HostMatrix a = rings(PARTS, LENGTH, wind);
            const double *known = with_zero_means(random_vector(&(Random){k}, 2L * ROWS), 2);
            double *b = zero_vector(2L * ROWS), *x = random_vector(&(Random){99}, 2L * ROWS);
            for (int64_t at = 0; at <= ROWS; at += ROWS)
                memcpy(b + at, host_product(&a, false, known + at), ROWS * sizeof *b);
            krysp_solver *solver =
                solver_with(device, &a, "%s --initial-guess %s", choice_at(k), k % 2 ? "yes" : "no");
            SUCCEEDS(solver, krysp_set_null_space(solver, PARTS, ring_basis()));
            SUCCEEDS(solver, krysp_solve_many(solver, 2, b, x));
            EXPECT_NEAR(2L * ROWS, x, known, 1e-5);
        }
}

DEVICE_TEST(api_only_a_left_null_space_changes_b) {
    const HostMatrix a = rings(PARTS, LENGTH, 0);
    const double *b = random_vector(&(Random){1}, ROWS), *consistent = with_zero_means(copy_of(ROWS, b), 1);
    double *x = zero_vector(ROWS), *basis = ring_basis();
    krysp_solver *solver = solver_with(device, &a, "--pc ic0");
    SUCCEEDS(solver, krysp_set_null_space(solver, PARTS, basis));
    CHECK(krysp_solve(solver, b, x) == KRYSP_NOT_CONVERGED);
    SUCCEEDS(solver, krysp_set_left_null_space(solver, PARTS, basis));
    SUCCEEDS(solver, krysp_solve(solver, b, x));
    CHECK(host_residual(&a, consistent, x) <= 1e-8);
    CHECK(fabs(krysp_get_report(solver)->inconsistency - relative_distance(ROWS, consistent, b)) < 1e-12);

    memcpy(basis + 2L * ROWS, basis, ROWS * sizeof *basis);
    REFUSES(solver, krysp_set_left_null_space(solver, PARTS, basis),
            "null vector 2 is zero, not finite, or a comb");
    SUCCEEDS(solver, krysp_solve(solver, basis, x));
    CHECK(host_dot(ROWS, x, x) < 1e-20 && krysp_get_report(solver)->inconsistency > 1 - 1e-12);
    basis[17] = NAN;
    REFUSES(solver, krysp_solve(solver, basis, x), "row 17: the right-hand side");
}

DEVICE_TEST(api_a_false_null_space_gives_no_false_success) {
    const HostMatrix a = chain_matrix(ROWS, -1);
    const double *basis = ring_basis(), *known = random_vector(&(Random){1}, ROWS),
                 *b = host_product(&a, false, known);
    double *x = copy_of(ROWS, known);
    krysp_solver *solver =
        solver_with(device, &a, "--ksp cg --pc ic0 --initial-guess yes --max-iterations 300");
    SUCCEEDS(solver, krysp_set_null_space(solver, 1, basis));
    CHECK(krysp_solve(solver, b, x) == KRYSP_NOT_CONVERGED);
    SUCCEEDS(solver, krysp_set_null_space(solver, 0, NULL));
    SUCCEEDS(solver, krysp_set_left_null_space(solver, 1, basis));
    REFUSES(solver, krysp_solve(solver, b, x), "A^T v is not 0");
    SUCCEEDS(solver, krysp_set_left_null_space(solver, 0, NULL));
    expect_solves(solver, &a, false);
}

DEVICE_TEST(api_transposed_solves_take_turns_with_plain_ones) {
    for (int k = 0; k < GENERAL_CHOICES; k++) {
        const HostMatrix a = random_matrix(&(Random){k}, 40, 1 + k % 3, 5, false),
                         next = with_heavier_diagonal(&a, 2);
        const krysp_matrix view = matrix_view(&a);
        krysp_solver *solver = solver_with(device, &a, "%s", choice_at(k));
        expect_solves(solver, &a, true), expect_solves(solver, &a, false);
        const int64_t allocations = solver->device.allocations;
        expect_solves(solver, &a, true), expect_solves(solver, &a, false);
        CHECK(k == 0 || solver->device.allocations == allocations);
        SUCCEEDS(solver, krysp_set_values(solver, next.value));
        expect_solves(solver, &next, true);
        SUCCEEDS(solver, krysp_set_preconditioning_matrix(solver, &view));
        expect_solves(solver, &next, true);
        REFUSES(solver, krysp_solve_transposed(solver, 1, (double[120]){NAN}, zero_vector(120)), "row 0");
        expect_solves(solver, &next, false);
    }
}

/* A matrix that passes for symmetric is not taken for its own transpose. */
DEVICE_TEST(api_a_nearly_symmetric_matrix_is_transposed_too) {
    HostMatrix a = chain_matrix(50, -1);
    krysp_solver *solver = solver_with(device, &a, "--rtol 1e-13");
    expect_solves(solver, &a, true);
    a.value[1] *= 1 + 5e-9;
    SUCCEEDS(solver, krysp_set_values(solver, a.value));
    const double *b = random_vector(&(Random){1}, 50);
    double *x = zero_vector(50);
    SUCCEEDS(solver, krysp_solve_transposed(solver, 1, b, x));
    CHECK(krysp_get_report(solver)->symmetric);
    EXPECT_NEAR(50, host_product(&a, true, x), b, 1.1e-13);
}

/* (c, x) = (y, b), where A x = b and A^T y = c, with the fixed rows at 0 and the null spaces removed. */
DEVICE_TEST(api_the_transposed_solve_is_the_adjoint) {
    const HostMatrix a = rings(PARTS, LENGTH, 1);
    const double *known = random_vector(&(Random){1}, ROWS), *c = random_vector(&(Random){2}, ROWS);
    const double *b = host_product(&a, false, known);
    const int32_t fixed[PARTS] = {3, 20, 47, 61, 99};
    double *x = zero_vector(ROWS), *y = zero_vector(ROWS);
    krysp_solver *solver = solver_with(device, &a, "--rtol 1e-12 --pc ilu0");
    for (int with_null_space = 0; with_null_space < 2; with_null_space++) {
        SUCCEEDS(solver, krysp_set_null_space(solver, with_null_space * PARTS, ring_basis()));
        SUCCEEDS(solver, krysp_set_dirichlet(solver, !with_null_space * PARTS, fixed, known));
        SUCCEEDS(solver, krysp_solve_transposed(solver, 1, c, y));
        SUCCEEDS(solver, krysp_set_dirichlet(solver, !with_null_space * PARTS, fixed, NULL));
        SUCCEEDS(solver, krysp_solve(solver, b, x));
        CHECK(fabs(host_dot(ROWS, c, x) / host_dot(ROWS, y, b) - 1) < 1e-8);
    }
}
