/* The Chebyshev and block Jacobi preconditioners. */
#include "support.h"

/* a without the entries outside its diagonal blocks. */
static HostMatrix diagonal_blocks(const HostMatrix *a, int size) {
    HostMatrix d = matrix_begin(a->rows, a->row_start[a->rows]);
    for (int64_t i = 0; i < a->rows; i++)
        for (int64_t e = a->row_start[i]; e < a->row_start[i + 1]; e++)
            if (a->column[e] / size == i / size) matrix_append(&d, i, a->column[e], a->value[e]);
    return d;
}

static void expect_inverse(krysp_solver *solver, const HostMatrix *a, double tolerance) {
    const double *x = random_vector(&(Random){1}, a->rows);
    double *z = zero_vector(a->rows);
    for (int transposed = 0; transposed < 2; transposed++) {
        SUCCEEDS(solver,
                 krysp_precondition(solver, (krysp_part)transposed, 1, host_product(a, transposed, x), z));
        const double error = relative_distance(a->rows, z, x);
        EXPECT(error < tolerance, "error %g", error);
    }
}

static int iterations_of(krysp_solver *solver, const HostMatrix *a) {
    const double *b = random_vector(&(Random){2}, a->rows);
    double *x = zero_vector(a->rows);
    SUCCEEDS(solver, krysp_solve(solver, b, x));
    CHECK(host_residual(a, b, x) <= 1.001e-8);
    return krysp_get_report(solver)->iterations;
}

DEVICE_TEST(block_jacobi_inverts_the_diagonal_blocks) {
    Random random = {3};
    const int sizes[] = {1, 2, 3, 7, 64};
    for (int k = 0; k < 10; k++) {
        const HostMatrix a = random_matrix(&random, 75, 1 + k % 3, 20, k % 2),
                         d = diagonal_blocks(&a, sizes[k / 2]);
        krysp_solver *solver = solver_with(device, &a, "--pc block-jacobi --block-size %d", sizes[k / 2]);
        expect_inverse(solver, &d, 1e-13);
        iterations_of(solver, &a);
    }
}

DEVICE_TEST(block_jacobi_pivots_and_survives_a_singular_block) {
    const double values[4][4] = {{0, 2, 1, 0}, {3, 0, 0, 1}, {1, 0, 1, 1}, {0, 0, 1, 1}};
    HostMatrix a = matrix_begin(4, 16), expected = matrix_begin(4, 4);
    for (int i = 0; i < 4; i++) {
        for (int j = 0; j < 4; j++) matrix_append(&a, i, j, values[i][j]);
        matrix_append(&expected, i, i < 2 ? 1 - i : i, values[i][i < 2 ? 1 - i : i]);
    }
    krysp_solver *solver = solver_with(device, &a, "--pc block-jacobi --block-size 2 --ksp gmres");
    expect_inverse(solver, &expected, 1e-15);
    CHECK(krysp_get_report(solver)->repaired_pivots == 1);
}

DEVICE_TEST(chebyshev_of_high_degree_is_near_the_inverse) {
    Random random = {4};
    const HostMatrix unsymmetric = random_matrix(&random, 200, 1, 6, false),
                     symmetric = chain_matrix(300, -1);
    expect_inverse(solver_with(device, &unsymmetric, "--pc chebyshev --chebyshev-degree 100"), &unsymmetric,
                   1e-6);
    expect_inverse(solver_with(device, &symmetric, "--pc chebyshev --chebyshev-degree 100"), &symmetric,
                   1e-10);
}

/* Degree d does the work of nearly d iterations. */
DEVICE_TEST(chebyshev_divides_the_iterations_by_its_degree) {
    const char *names[] = {"diffusion2d:40", "elasticity3d:5"};
    for (int k = 0; k < 2; k++) {
        const HostMatrix a = generated_matrix(names[k]);
        const int jacobi = iterations_of(solver_with(device, &a, "--pc jacobi --ksp cg"), &a);
        for (int degree = 1; degree <= 5; degree += 2) {
            const int iterations = iterations_of(
                solver_with(device, &a, "--pc chebyshev --ksp cg --chebyshev-degree %d", degree), &a);
            EXPECT(iterations * degree <= 1.5 * jacobi, "%s: %d against %d", names[k], iterations, jacobi);
        }
    }
}
