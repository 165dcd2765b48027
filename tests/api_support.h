/* What the tests of the C API share. */
#pragma once
#include "solver/solver.h"
#include "support.h"

#define REFUSES(solver, call, words)                                                                         \
    EXPECT((call) == KRYSP_BAD_INPUT && strstr(krysp_message(solver), words), "%s: \"%s\"", #call,           \
           krysp_message(solver))

#define EXPECT_NEAR(n, x, expected, tolerance)                                                               \
    EXPECT(relative_distance(n, x, expected) <= (tolerance), "%s is off by %.3g", #x,                        \
           relative_distance(n, x, expected))

static inline int iterations_of(const krysp_solver *solver) { return krysp_get_report(solver)->iterations; }

static inline double *copy_of(int64_t n, const double *v) { return memcpy(zero_vector(n), v, n * sizeof *v); }

/* Solves for a random x, and checks that it comes back. */
static inline void expect_solves(krysp_solver *solver, const HostMatrix *a, bool transposed) {
    const double *known = random_vector(&(Random){7}, a->rows), *b = host_product(a, transposed, known);
    double *x = zero_vector(a->rows);
    SUCCEEDS(solver, transposed ? krysp_solve_transposed(solver, 1, b, x) : krysp_solve(solver, b, x));
    EXPECT_NEAR(a->rows, x, known, 1e-5);
    EXPECT_NEAR(a->rows, host_product(a, transposed, x), b, 1.01e-8);
}

/* The same pattern, with the diagonal made larger by up to this share. */
static inline HostMatrix with_heavier_diagonal(const HostMatrix *a, double share) {
    HostMatrix heavier = *a;
    heavier.value = copy_of(a->row_start[a->rows], a->value);
    for (int64_t i = 0; i < a->rows; i++)
        heavier.value[matrix_entry(a, i, i) - a->value] *= 1 + share * (double)(i % 5) / 4;
    return heavier;
}

/* A HostMatrix as a krysp_operator. */
static inline int apply_host_matrix(void *a, const double *x, double *y, void *stream UNUSED) {
    memcpy(y, host_product(a, false, x), ((const HostMatrix *)a)->rows * sizeof *y);
    return 0;
}

static inline int apply_host_transpose(void *a, const double *x, double *y, void *stream UNUSED) {
    memcpy(y, host_product(a, true, x), ((const HostMatrix *)a)->rows * sizeof *y);
    return 0;
}

static inline krysp_operator operator_of(const HostMatrix *a, krysp_kind kind) {
    return (krysp_operator){apply_host_matrix, apply_host_transpose, (void *)a, kind, 0, 0};
}
