/* A plugged-in preconditioner. Diffusion on a grid is a thousand times stronger along its lines than across
 * them, so exact solves along the lines leave little to do. The matrix is given as one triangle of
 * coordinates, and b is made so that x is all ones. Usage: preconditioner ["--rtol 1e-10 ..."] */
#include <krysp.h>
#include <math.h>
#include <stdio.h>

enum { M = 40, N = M * M };
static const double across = 1e-3;

static int32_t rows[3 * N], columns[3 * N];
static double values[3 * N], b[N], x[N];

static int add_entry(int count, int row, int column, double value) {
    rows[count] = row, columns[count] = column, values[count] = value;
    return count + 1;
}

/* Thomas's algorithm on each line. All lines have the same pivots. */
static int solve_lines(void *context, const double *r, double *z, void *stream) {
    const double *pivot = context;
    (void)stream;
    for (int i = 0; i < N; i++) z[i] = (r[i] + (i % M ? z[i - 1] : 0)) / pivot[i % M];
    for (int i = N - 1; i >= 0; i--) z[i] += i % M < M - 1 ? z[i + 1] / pivot[i % M] : 0;
    return 0;
}

int main(int argc, char **argv) {
    int count = 0;
    for (int i = 0; i < N; i++) {
        count = add_entry(count, i, i, 2 + 2 * across);
        if (i % M) count = add_entry(count, i, i - 1, -1);
        if (i >= M) count = add_entry(count, i, i - M, -across);
        x[i] = 1;
    }
    const krysp_matrix a = {.rows = N,
                            .entries = count,
                            .row_indices = rows,
                            .columns = columns,
                            .values = values,
                            .storage = KRYSP_LOWER_STORED};
    double pivot[M];
    for (int i = 0; i < M; i++) pivot[i] = 2 + 2 * across - (i ? 1 / pivot[i - 1] : 0);
    const krysp_operator lines = {.apply = solve_lines, .context = pivot, .kind = KRYSP_POSITIVE_DEFINITE};

    krysp_solver *solver;
    const int failed = krysp_create(&solver) || krysp_set_options(solver, argc > 1 ? argv[1] : "") ||
                       krysp_set_matrix(solver, &a) || krysp_multiply(solver, x, b) ||
                       krysp_set_preconditioner(solver, &lines) || krysp_solve(solver, b, x);
    double error = 0;
    for (int i = 0; i < N; i++) error = fmax(error, fabs(x[i] - 1));
    if (failed)
        fprintf(stderr, "%s\n", krysp_message(solver));
    else
        printf("iterations = %d\nerror = %.1e\n", krysp_get_report(solver)->iterations, error);
    krysp_destroy(solver);
    return failed;
}
