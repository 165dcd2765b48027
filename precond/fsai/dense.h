/* The dense system of one row of the factors.
 *
 * With P the row's nodes and its own last, A[P, P] = L R^T for lower triangular L and R, and the rows of G
 * and H are the last block rows of their inverses. With one side this is Cholesky's method. Two sides do
 * the same steps, one on A and one on its transpose. */
#pragma once
#include "fsai.h"
#include "team.h"

#define SMALLEST_PIVOT 1e-12 /* beside a diagonal of 1; a smaller one is mostly rounding */

typedef struct {
    int count, capacity, sides;
    Index *node;
    double *triangles; /* L and R by rows of blocks; a diagonal block holds its inverse */
    double *rows;      /* of G and H */
} Dense;

KERNEL int triangle_size(int rows) { return rows * (rows + 1) / 2; }

KERNEL Dense dense_create(Space *space, int b, int capacity, int sides) {
    Dense d = {0, capacity, sides, SPACE_TAKE(space, Index, capacity), NULL, NULL};
    d.triangles = SPACE_TAKE(space, double, sides *triangle_size(capacity) * b * b);
    d.rows = SPACE_TAKE(space, double, sides *capacity *b *b);
    return d;
}

KERNEL double *dense_at(int b, const Dense *d, int side, int i, int j) {
    const int at = (side * triangle_size(d->capacity) + triangle_size(i) + j) * b * b;
    return d->triangles + at;
}

KERNEL double *dense_row(int b, const Dense *d, int side, int j) {
    const int at = (side * d->capacity + j) * b * b;
    return d->rows + at;
}

/* Deals out the places (i, j) with first_row <= i < end and first_column <= j <= i, where
 * first_column <= first_row. */
typedef struct {
    int i, j;
} Place;

KERNEL Place place_after(Place at, int distance, int first_column) {
    for (at.j += distance; at.j > at.i; at.i++) at.j -= at.i + 1 - first_column;
    return at;
}

KERNEL Place first_place(Team team, int first_row, int first_column) {
    const Place corner = {first_row, first_column};
    return place_after(corner, team.lane, first_column);
}

#define FOR_PLACES(team, at, first_row, end, first_column)                                                   \
    for (Place at = first_place(team, first_row, first_column); (at).i < (end);                              \
         (at) = place_after(at, (team).size, first_column))

KERNEL void block_identity(int b, double *block) {
    for (int k = 0; k < b * b; k++) block[k] = k / b == k % b;
}

KERNEL void dense_gather(int b, Team team, const Dense *d, const Scaled *a, int first_row) {
    for (int side = 0; side < d->sides; side++)
        FOR_PLACES(team, at, first_row, d->count, 0) {
            const Index row = d->node[side ? at.j : at.i], column = d->node[side ? at.i : at.j];
            const Offset entry = entry_at(a->matrix.pattern, row, column);
            double block[MAX_BLOCK_AREA] = {0};
            if (entry >= 0) load_scaled(b, a, a->matrix.value + entry * b * b, row, column, block);
            if (side)
                block_transpose(b, block, dense_at(b, d, side, at.i, at.j));
            else
                block_copy(b, block, dense_at(b, d, side, at.i, at.j));
        }
    team_sync(team);
}

/* Replaces diagonal block k, D, by lower triangular X and Y with X D Y^T = I, and counts the bad pivots.
 * A neighbour's unknown with a bad pivot leaves the system. The row's own cannot: a pivot that is too small
 * becomes 1, and with one side a negative one loses its sign, so that G^T G is positive definite. */
KERNEL int dense_pivot(int b, const Dense *d, int k) {
    double block[MAX_BLOCK_AREA], x[MAX_BLOCK_AREA], y[MAX_BLOCK_AREA];
    block_copy(b, dense_at(b, d, 0, k, k), block);
    block_identity(b, x), block_identity(b, y);
    const bool own = k == d->count - 1;
    int bad_pivots = 0;
    for (int p = 0; p < b; p++) {
        const double pivot = block[p * b + p];
        const bool sizeable = fabs(pivot) > SMALLEST_PIVOT, good = sizeable && (pivot > 0 || d->sides == 2);
        const double right = good || (own && sizeable) ? 1 / sqrt(fabs(pivot)) : own;
        const double left = sizeable ? copysign(right, pivot) : right;
        bad_pivots += !good;
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): it supposes that b > 0 = b * b
        for (int j = 0; j <= p; j++) x[p * b + j] *= left, y[p * b + j] *= right;
        for (int q = p + 1; q < b; q++) {
            const double below = block[q * b + p] * right, beside = block[p * b + q] * left;
            for (int j = 0; j <= p; j++)
                x[q * b + j] -= below * x[p * b + j], y[q * b + j] -= beside * y[p * b + j];
            for (int j = p + 1; j < b; j++) block[q * b + j] -= below * (block[p * b + j] * left);
        }
    }
    if (d->sides == 2) block_copy(b, x, dense_at(b, d, 0, k, k));
    block_copy(b, y, dense_at(b, d, d->sides - 1, k, k));
    return bad_pivots;
}

/* Factors the rows from first_row on, given the factors of those before. Lane 0 gets the bad pivots. */
KERNEL int dense_factor(int b, Team team, const Dense *d, int first_row) {
    int bad_pivots = 0;
    for (int k = 0; k < d->count; k++) {
        if (k >= first_row && team.lane == 0) bad_pivots += dense_pivot(b, d, k);
        team_sync(team);
        const int below = MAX(first_row, k + 1);
        double left[MAX_BLOCK_AREA], right[MAX_BLOCK_AREA], result[MAX_BLOCK_AREA];
        for (int side = 0; side < d->sides; side++)
            FOR_LANES(team, i, below, d->count) {
                block_transpose(b, dense_at(b, d, d->sides - 1 - side, k, k), right);
                block_product(b, dense_at(b, d, side, i, k), right, result);
                block_copy(b, result, dense_at(b, d, side, i, k));
            }
        team_sync(team);
        for (int side = 0; side < d->sides; side++)
            FOR_PLACES(team, at, below, d->count, k + 1) {
                block_copy(b, dense_at(b, d, side, at.i, k), left);
                block_transpose(b, dense_at(b, d, d->sides - 1 - side, at.j, k), right);
                block_copy(b, dense_at(b, d, side, at.i, at.j), result);
                block_add_product(b, -1, left, right, result);
                block_copy(b, result, dense_at(b, d, side, at.i, at.j));
            }
        team_sync(team);
    }
    return bad_pivots;
}

/* g L = (0 ... 0 I), from the last block to the first. */
KERNEL void dense_substitute(int b, Team team, const Dense *d, int side) {
    FOR_LANES(team, j, 0, d->count)
        for (int k = 0; k < b * b; k++) dense_row(b, d, side, j)[k] = j == d->count - 1 && k / b == k % b;
    team_sync(team);
    for (int i = d->count - 1; i >= 0; i--) {
        double g[MAX_BLOCK_AREA] = {0}, rest[MAX_BLOCK_AREA] = {0};
        block_product(b, dense_row(b, d, side, i), dense_at(b, d, side, i, i), g);
        FOR_LANES(team, j, 0, i) {
            block_copy(b, dense_row(b, d, side, j), rest);
            block_add_product(b, -1, g, dense_at(b, d, side, i, j), rest);
            block_copy(b, rest, dense_row(b, d, side, j));
        }
        team_sync(team);
        if (team.lane == 0) block_copy(b, g, dense_row(b, d, side, i));
    }
    team_sync(team);
}

/* Finds the rows for the `count` nodes, of which those before first_new were there last time. */
KERNEL int dense_solve(int b, Team team, const Dense *d, const Scaled *a, int first_new) {
    team_sync(team);
    dense_gather(b, team, d, a, first_new);
    const int bad_pivots = dense_factor(b, team, d, first_new);
    for (int side = 0; side < d->sides; side++) dense_substitute(b, team, d, side);
    return bad_pivots;
}

#if HOST_CODE
static inline Demand dense_demand(const Scaled *a, int capacity) {
    Space space = space_for_measuring();
    dense_create(&space, a->matrix.block, capacity, a->sides);
    return (Demand){a->matrix.pattern.rows, a->matrix.block, space.used, capacity};
}
#endif
