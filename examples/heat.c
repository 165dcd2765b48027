/* Transient heat, u_t = k(t) laplace u, on the unit square: linear triangles, lumped mass, backward Euler.
 * The conductivity and the boundary temperature change every step; the pattern is analysed once. The scheme
 * is exact for u = x^2 + y^2 + 4 (the integral of k). Usage: heat ["--keep-preconditioner yes ..."] */
#include <krysp.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { M = 32, SIDE = M + 1, NODES = SIDE * SIDE, TRIANGLES = 2 * M * M, STEPS = 10 };
static const double h = 1.0 / M, dt = 0.01;

static krysp_solver *solver;
static int32_t corners[TRIANGLES][3], boundary[4 * M];
static double matrices[TRIANGLES][3][3], loads[TRIANGLES][3], temperature[4 * M], b[NODES], u[NODES];

static void check(krysp_status status) {
    if (status != KRYSP_OK) fprintf(stderr, "%s\n", krysp_message(solver)), exit(1);
}

static double exact(int node, double warming) {
    const int i = node % SIDE, j = node / SIDE;
    return h * h * (i * i + j * j) + warming;
}

/* A triangle's right angle is at its first corner. */
static void make_mesh(void) {
    for (int t = 0; t < TRIANGLES; t++) {
        const int origin = t / 2 % M + t / 2 / M * SIDE;
        corners[t][0] = origin + t % 2 * (SIDE + 1), corners[t][1] = origin + 1,
        corners[t][2] = origin + SIDE;
    }
    for (int node = 0, count = 0; node < NODES; node++)
        if (node % SIDE % M == 0 || node / SIDE % M == 0) boundary[count++] = node;
}

/* (mass + dt k stiffness) u_new = mass u */
static void make_elements(double k) {
    static const double stiffness[3][3] = {{1, -0.5, -0.5}, {-0.5, 0.5, 0}, {-0.5, 0, 0.5}};
    const double mass = h * h / 6;
    for (int t = 0; t < TRIANGLES; t++)
        for (int i = 0; i < 3; i++) {
            for (int j = 0; j < 3; j++) matrices[t][i][j] = (i == j) * mass + dt * k * stiffness[i][j];
            loads[t][i] = mass * u[corners[t][i]];
        }
}

int main(int argc, char **argv) {
    make_mesh();
    check(krysp_create(&solver));
    check(krysp_set_options(solver, "--initial-guess yes --rtol 1e-10"));
    check(krysp_set_options(solver, argc > 1 ? argv[1] : ""));
    check(krysp_set_elements(
        solver, &(krysp_elements){
                    .nodes = NODES, .elements = TRIANGLES, .element_nodes = 3, .connectivity = corners}));

    double warming = 0, error = 0;
    for (int node = 0; node < NODES; node++) u[node] = exact(node, warming);
    for (int step = 1; step <= STEPS; step++) {
        const double k = 1 + 0.1 * step;
        warming += 4 * k * dt;
        make_elements(k);
        for (int i = 0; i < 4 * M; i++) temperature[i] = exact(boundary[i], warming);

        check(krysp_set_values(solver, matrices[0][0]));
        check(krysp_set_dirichlet(solver, 4 * M, boundary, temperature));
        check(krysp_assemble_vector(solver, loads[0], b));
        check(krysp_solve(solver, b, u));
        printf("step %2d: %d iterations\n", step, krysp_get_report(solver)->iterations);
    }
    for (int node = 0; node < NODES; node++) error = fmax(error, fabs(u[node] - exact(node, warming)));
    printf("centre = %.6f\nerror = %.1e\n", u[NODES / 2], error);
    krysp_destroy(solver);
    return 0;
}
