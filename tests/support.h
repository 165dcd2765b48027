/* Systems for the tests, and plain host arithmetic to check answers with. All memory and every solver
 * ends with the test. */
#pragma once
#include "io/io.h"
#include "test.h"
#include <math.h>

typedef struct {
    uint64_t state;
} Random;

double random_real(Random *random); /* in [-1, 1) */
int random_below(Random *random, int limit);

double *zero_vector(int64_t n);
double *random_vector(Random *random, int64_t n);

/* A matrix is built row by row: matrix_begin, then matrix_append with rising rows and columns. */
HostMatrix matrix_begin(int64_t rows, int64_t capacity);
void matrix_append(HostMatrix *a, int64_t row, int64_t column, double value);

HostMatrix generated_matrix(const char *name);

/* Diagonally dominant, of whole blocks, with about `degree` neighbours a node. Unless it is symmetric,
 * neither is its pattern. */
HostMatrix random_matrix(Random *random, int nodes, int block, int degree, bool symmetric);

/* Symmetric and dominant: each row needs the one before; with `hub` >= 0, that row and column are dense. */
HostMatrix chain_matrix(int rows, int hub);

double *host_product(const HostMatrix *a, bool transposed, const double *x);
double host_dot(int64_t n, const double *x, const double *y);
double relative_distance(int64_t n, const double *x, const double *expected);
double host_residual(const HostMatrix *a, const double *b, const double *x);

/* A solver with these options and, unless it is NULL, this matrix. New device memory is poisoned. */
krysp_solver *solver_with(const char *device, const HostMatrix *a, const char *options, ...)
    __attribute__((format(printf, 3, 4)));

#define SUCCEEDS(solver, call) EXPECT((call) == KRYSP_OK, "%s: %s", #call, krysp_message(solver))
