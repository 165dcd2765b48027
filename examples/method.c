/* A plugged-in Krylov method: preconditioned conjugate residuals (Stiefel, 1955), with any of the library's
 * preconditioners. It solves tridiag(-1, 2, -1) x = (0, ..., 0, N + 1), whose answer is 1, 2, ..., N.
 * Usage: method ["--pc ssor ..."] */
#include <krysp.h>
#include <math.h>
#include <stdio.h>

enum { N = 50 };
enum { X = KRYSP_X, R = KRYSP_R, Z = KRYSP_WORK, AZ, P, AP, Q, END };

static double conjugate_residuals(void *context, krysp_space *s, int first) {
    double *rho = context;
    if (first) krysp_space_precondition(s, 0, R, Z);
    krysp_space_multiply(s, 0, Z, AZ);
    const double next_rho = krysp_space_dot(s, Z, AZ), beta = first ? 0 : next_rho / *rho;
    *rho = next_rho;
    krysp_space_combine(s, 1, Z, beta, P);   /* p = z + beta p */
    krysp_space_combine(s, 1, AZ, beta, AP); /* and so A p */
    krysp_space_precondition(s, 0, AP, Q);   /* q = M^-1 A p */
    const double alpha = *rho / krysp_space_dot(s, AP, Q);
    krysp_space_combine(s, alpha, P, 1, X);
    krysp_space_combine(s, -alpha, AP, 1, R);
    krysp_space_combine(s, -alpha, Q, 1, Z);
    return sqrt(krysp_space_dot(s, R, R));
}

int main(int argc, char **argv) {
    int32_t row_start[N + 1], columns[2 * N - 1];
    double values[2 * N - 1], b[N] = {[N - 1] = N + 1}, x[N] = {0}, rho = 0;
    for (int k = 0; k < 2 * N - 1; k++) columns[k] = (k + 1) / 2, values[k] = k % 2 ? -1 : 2;
    for (int i = 0; i <= N; i++) row_start[i] = 2 * i - (i == N);
    const krysp_matrix a = {.rows = N,
                            .row_start = row_start,
                            .columns = columns,
                            .values = values,
                            .storage = KRYSP_UPPER_STORED};
    const krysp_method method = {
        .name = "cr", .work_vectors = END - KRYSP_WORK, .iterate = conjugate_residuals, .context = &rho};

    krysp_solver *solver;
    const int failed =
        krysp_create(&solver) || krysp_set_options(solver, argc > 1 ? argv[1] : "--pc jacobi") ||
        krysp_set_matrix(solver, &a) || krysp_set_method(solver, &method) || krysp_solve(solver, b, x);
    const krysp_report *report = krysp_get_report(solver);
    if (failed)
        fprintf(stderr, "%s\n", krysp_message(solver));
    else
        printf("%s with %s, %d iterations\nx = %.4f %.4f ... %.4f\n", report->ksp, report->pc,
               report->iterations, x[0], x[1], x[N - 1]);
    krysp_destroy(solver);
    return failed;
}
