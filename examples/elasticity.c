/* Linear elasticity on the unit cube with trilinear bricks, clamped all round, under two load cases.
 * Case c has the exact displacement sin(pi x) sin(pi y) sin(pi z) along axis c, so the error can be measured:
 * it falls as h^2. Usage: elasticity ["--pc amg ..."] */
#include <krysp.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CASES = 2, CORNERS = 8, UNKNOWNS = 3 * CORNERS };
static const double pi = 3.14159265358979323846, lambda = 1.5, mu = 1;

static krysp_solver *solver;

static void check(krysp_status status) {
    if (status != KRYSP_OK) fprintf(stderr, "%s\n", krysp_message(solver)), exit(1);
}

static void *zeros(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) fprintf(stderr, "out of memory\n"), exit(1);
    return memory;
}

/* Corners and Gauss points are numbered by their three bits. */
static double gauss(int point, int axis) { return 0.5 + (point >> axis & 1 ? 0.5 : -0.5) / sqrt(3); }

/* A corner's shape function at a Gauss point of the unit brick, or its derivative along `by` (not if -1). */
static double shape(int corner, int point, int by) {
    double product = 1;
    for (int axis = 0; axis < 3; axis++) {
        const double t = gauss(point, axis), far = corner >> axis & 1;
        product *= axis == by ? 2 * far - 1 : far * t + (1 - far) * (1 - t);
    }
    return product;
}

static void brick_stiffness(double h, double *k) {
    for (int row = 0; row < UNKNOWNS; row++)
        for (int column = 0; column < UNKNOWNS; column++)
            for (int q = 0; q < CORNERS; q++) {
                const int a = row / 3, i = row % 3, b = column / 3, j = column % 3;
                double sum = lambda * shape(a, q, i) * shape(b, q, j) + mu * shape(a, q, j) * shape(b, q, i);
                for (int d = 0; d < 3 && i == j; d++) sum += mu * shape(a, q, d) * shape(b, q, d);
                k[row * UNKNOWNS + column] += sum * h / CORNERS;
            }
}

/* The product of sines at a Gauss point of the brick at `origin`, with cosines on the axes in `mask`. */
static double wave(const double *origin, double h, int point, int mask) {
    double product = 1;
    for (int axis = 0; axis < 3; axis++)
        product *= (mask >> axis & 1 ? cos : sin)(pi * (origin[axis] + h * gauss(point, axis)));
    return product;
}

/* f = -mu laplace u - (lambda + mu) grad div u */
static void brick_load(const double *origin, double h, int load_case, double *f) {
    for (int row = 0; row < UNKNOWNS; row++) {
        f[row] = 0;
        for (int q = 0; q < CORNERS; q++) {
            const int i = row % 3;
            const double force = i == load_case
                                     ? (lambda + 4 * mu) * wave(origin, h, q, 0)
                                     : -(lambda + mu) * wave(origin, h, q, 1 << i | 1 << load_case);
            f[row] += pi * pi * force * shape(row / 3, q, -1) * h * h * h / CORNERS;
        }
    }
}

static double brick_error_squared(const double *origin, double h, int load_case, const int32_t *nodes,
                                  const double *u) {
    double sum = 0;
    for (int q = 0; q < CORNERS; q++)
        for (int i = 0; i < 3; i++) {
            double error = i == load_case ? -wave(origin, h, q, 0) : 0;
            for (int a = 0; a < CORNERS; a++) error += shape(a, q, -1) * u[3 * nodes[a] + i];
            sum += error * error * h * h * h / CORNERS;
        }
    return sum;
}

/* Solves on m x m x m bricks, and writes each case's error in the L2 norm. */
static void solve_on_mesh(long m, double *error) {
    const long side = m + 1, nodes = side * side * side, bricks = m * m * m, rows = 3 * nodes;
    const double h = 1.0 / m;
    double *xyz = zeros(rows, sizeof *xyz);
    int32_t *clamped = zeros(rows, sizeof *clamped), clamped_count = 0;
    for (long node = 0; node < nodes; node++) {
        const long at[] = {node % side, node / side % side, node / side / side};
        for (int axis = 0; axis < 3; axis++) {
            xyz[3 * node + axis] = h * at[axis];
            if (!(at[0] % m && at[1] % m && at[2] % m)) clamped[clamped_count++] = (int32_t)(3 * node + axis);
        }
    }
    int32_t(*corners)[CORNERS] = zeros(bricks, sizeof *corners);
    double(*stiffness)[UNKNOWNS * UNKNOWNS] = zeros(bricks, sizeof *stiffness);
    for (long e = 0; e < bricks; e++) {
        for (int a = 0; a < CORNERS; a++)
            corners[e][a] = (int32_t)(e % m + (a & 1) +
                                      side * (e / m % m + (a >> 1 & 1) + side * (e / m / m + (a >> 2))));
        brick_stiffness(h, stiffness[e]);
    }

    check(krysp_set_elements(solver, &(krysp_elements){.nodes = nodes,
                                                       .elements = bricks,
                                                       .element_nodes = CORNERS,
                                                       .block = 3,
                                                       .connectivity = corners,
                                                       .matrices = stiffness[0]}));
    check(krysp_set_dirichlet(solver, clamped_count, clamped, NULL));
    check(krysp_set_coordinates(solver, 3, nodes, xyz));

    double(*load)[UNKNOWNS] = zeros(bricks, sizeof *load);
    double *b = zeros(CASES * rows, sizeof *b), *u = zeros(CASES * rows, sizeof *u);
    for (int c = 0; c < CASES; c++) {
        for (long e = 0; e < bricks; e++) brick_load(xyz + 3L * corners[e][0], h, c, load[e]);
        check(krysp_assemble_vector(solver, load[0], b + c * rows));
    }
    check(krysp_solve_many(solver, CASES, b, u));

    for (int c = 0; c < CASES; c++) {
        double sum = 0;
        for (long e = 0; e < bricks; e++)
            sum += brick_error_squared(xyz + 3L * corners[e][0], h, c, corners[e], u + c * rows);
        error[c] = sqrt(sum);
    }
    free(xyz), free(clamped), free(corners), free(stiffness), free(load), free(b), free(u);
}

int main(int argc, char **argv) {
    check(krysp_create(&solver));
    check(krysp_set_options(solver, argc > 1 ? argv[1] : ""));
    const krysp_report *report = krysp_get_report(solver);
    for (long m = 4; m <= 16; m *= 2) {
        double error[CASES];
        solve_on_mesh(m, error);
        printf("%2ld bricks a side: %s with %s, %d iterations; errors = %.4e %.4e\n", m, report->ksp,
               report->pc, report->iterations, error[0], error[1]);
    }
    krysp_destroy(solver);
    return 0;
}
