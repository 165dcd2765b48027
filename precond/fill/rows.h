/* Sparse matrices in host memory that grow a row at a time, for the steps that are sequential. */
#pragma once
#include "matrix/matrix.h"

/* Columns come in any order. The entries past start[rows] belong to the row being written. */
typedef struct {
    Device *device;
    Index rows;
    Offset entries, capacity;
    Offset *start;
    Index *column;
    double *value; /* NULL in a pattern */
    bool with_values;
} Rows;

/* No rows yet, and room for the starts of `most_rows`. */
Rows *rows_create(Arena *arena, Index most_rows, bool with_values);

/* Fails if that many entries would outgrow the machine. */
void require_room_for_factor(Device *device, double entries);

/* Makes room for `more` entries, which may move the arrays. */
void rows_reserve(Rows *a, Offset more);

static inline void rows_append(Rows *a, Index column, double value) {
    if (a->entries == a->capacity) rows_reserve(a, 1);
    if (a->with_values) a->value[a->entries] = value;
    a->column[a->entries++] = column;
}

static inline void rows_end_row(Rows *a) { a->start[++a->rows] = a->entries; }
static inline void rows_clear(Rows *a) { a->rows = 0, a->entries = 0; }
static inline Index rows_length(const Rows *a, Index row) {
    return (Index)(a->start[row + 1] - a->start[row]);
}

#define FOR_ENTRIES(e, a, row)                                                                               \
    for (Offset(e) = (a)->start[row], e##_end = (a)->start[(row) + 1]; (e) < e##_end; (e)++)

/* From the device. With `value` NULL, the pattern alone. */
Rows *rows_fetch(Arena *arena, Pattern pattern, const double *value);

/* To the device. Columns must rise. The values of a pattern are left unset. */
Matrix rows_to_device(Arena *arena, const Rows *a);

/* Of a square matrix. Its columns rise. */
Rows *rows_transposed(Arena *arena, const Rows *a);

/* Row i is row order[i] of a, and column j has become place[j]. NULL is the identity. */
Rows *rows_permuted(Arena *arena, const Rows *a, const Index *order, const Index *place);

/* The pattern of A A^T, without the cliques of columns longer than `longest`. */
Rows *rows_sharing_columns(Arena *arena, const Rows *a, Index longest);

/* From a matrix whose rows are near 1 in size. A matching might otherwise pivot on what cancellation left. */
void rows_drop_rounding(Rows *a);

/* place[order[i]] = i */
Index *inverse_order(Arena *arena, const Index *order, Index count);

static inline Index *indices_unset(Arena *arena, Offset count) {
    return memset(HOST_NEW(arena, Index, count), 0xff, count * sizeof(Index)); /* all -1 */
}
