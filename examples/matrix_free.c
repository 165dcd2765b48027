/* -u'' = 1 with u(0) = u(1) = 0, by a stencil that is never stored. The answer is x (1 - x) / 2, which is 1/8
 * in the middle. Usage: matrix_free ["--ksp minres ..."] */
#include <krysp.h>
#include <stdio.h>

enum { N = 99 };

static int stencil(void *context, const double *x, double *y, void *stream) {
    const double h = *(const double *)context;
    (void)stream;
    for (int i = 0; i < N; i++)
        y[i] = (2 * x[i] - (i > 0 ? x[i - 1] : 0) - (i < N - 1 ? x[i + 1] : 0)) / (h * h);
    return 0;
}

int main(int argc, char **argv) {
    double h = 1.0 / (N + 1), b[N], u[N] = {0};
    for (int i = 0; i < N; i++) b[i] = 1;
    const krysp_operator a = {.apply = stencil, .context = &h, .kind = KRYSP_POSITIVE_DEFINITE};

    krysp_solver *solver;
    const int failed = krysp_create(&solver) || krysp_set_options(solver, argc > 1 ? argv[1] : "") ||
                       krysp_set_operator(solver, N, &a) || krysp_solve(solver, b, u);
    if (failed)
        fprintf(stderr, "%s\n", krysp_message(solver));
    else
        printf("middle = %.6f\n", u[N / 2]);
    krysp_destroy(solver);
    return failed;
}
