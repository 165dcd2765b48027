/* The product of two sparse matrices: its pattern, then its values. */
#pragma once
#include "matrix.h"

C_BEGIN

enum { LONGEST_PRODUCT_ROW = 4096 };

/* Its values are not initialised. */
static inline Matrix matrix_new(Arena *arena, Pattern p, int block) {
    const Matrix a = {p, block,
                      (double *)arena_device_bytes(arena, p.entries, sizeof(double) * block * block)};
    return a;
}

/* A^T, with its diagonal found if A has. */
Matrix matrix_transposed(Arena *arena, const Matrix *a, bool symmetric_pattern);

/* The pattern of A B, less the rows in which A has over `longest` entries. False if it has more than
 * `most` entries, or a row longer than LONGEST_PRODUCT_ROW. */
bool pattern_product(Arena *arena, Pattern a, Pattern b, Index longest, Offset most, Pattern *c);

/* Writes the values of C = A B on such a pattern. Each is summed in the order of A's row. */
void matrix_product(Device *device, const Matrix *a, const Matrix *b, const Matrix *c);

/* While c.column is NULL, writes each row's length to c.start, and sets `overlong` if one is too long.
 * Otherwise writes the rows' columns. */
void product_rows_on_gpu(Device *device, Pattern a, Pattern b, Index longest, Pattern c, Offset *overlong);

C_END
