#include "rows.h"
#include <stdlib.h>

/* Two factors and their copies in the solver's storage must fit beside each other. */
enum { SHARES_OF_MEMORY = 10 };

static void release(Device *device UNUSED, void *resource) {
    Rows *a = resource;
    free(a->column), free(a->value);
}

Rows *rows_create(Arena *arena, Index most_rows, bool with_values) {
    Rows *a = HOST_NEW(arena, Rows, 1);
    a->device = arena->device, a->with_values = with_values;
    a->start = HOST_NEW(arena, Offset, most_rows + 1LL);
    arena_defer(arena, release, a);
    rows_reserve(a, most_rows + 1LL);
    return a;
}

static void *resized(Device *device, void *array, size_t bytes) {
    void *moved = ++device->allocations == device->failing_allocation ? NULL : realloc(array, bytes);
    if (!moved) device_fail(device, KRYSP_OUT_OF_MEMORY, "out of host memory");
    return moved;
}

void require_room_for_factor(Device *device, double entries) {
    const double bytes = entries * (sizeof(Index) + sizeof(double));
    if (bytes > host_memory() / SHARES_OF_MEMORY)
        device_fail(device, KRYSP_OUT_OF_MEMORY,
                    "a factor with fill needs %.3g GB or more, which is too much for the host's %.3g GB: "
                    "choose a preconditioner with less fill",
                    1e-9 * bytes, 1e-9 * host_memory());
}

void rows_reserve(Rows *a, Offset more) {
    const Offset needed = a->entries + more;
    if (needed <= a->capacity) return;
    require_room_for_factor(a->device, (double)needed);
    const Offset capacity = MAX(needed, a->capacity + a->capacity / 2);
    a->column = resized(a->device, a->column, capacity * sizeof(Index));
    if (a->with_values) a->value = resized(a->device, a->value, capacity * sizeof(double));
    a->capacity = capacity;
}

/* A square matrix of that many entries, none of them set. */
static Rows *sized(Arena *arena, Index rows, Offset entries, bool with_values) {
    Rows *a = rows_create(arena, rows, with_values);
    rows_reserve(a, entries);
    a->rows = rows, a->entries = entries;
    return a;
}

Rows *rows_fetch(Arena *arena, Pattern p, const double *value) {
    Rows *a = sized(arena, p.rows, p.entries, value);
    device_copy(a->device, a->start, p.start, (p.rows + 1LL) * sizeof(Offset));
    if (value) device_copy(a->device, a->value, value, p.entries * sizeof(double));
    device_fetch(a->device, a->column, p.column, p.entries * sizeof(Index));
    return a;
}

Matrix rows_to_device(Arena *arena, const Rows *a) {
    Matrix m = {.pattern = {.rows = a->rows, .columns = a->rows, .entries = a->entries}, .block = 1};
    m.pattern.start = DEVICE_COPY(arena, Offset, a->start, a->rows + 1LL);
    m.pattern.column = DEVICE_COPY(arena, Index, a->column, a->entries);
    m.value = a->with_values ? DEVICE_COPY(arena, double, a->value, a->entries)
                             : DEVICE_NEW(arena, double, a->entries);
    pattern_index(arena, &m.pattern);
    return m;
}

Rows *rows_transposed(Arena *arena, const Rows *a) {
    Rows *t = sized(arena, a->rows, a->entries, a->with_values);
    for (Offset e = 0; e < a->entries; e++) t->start[a->column[e]]++;
    for (Index i = 0; i < a->rows; i++) t->start[i + 1] += t->start[i];
    for (Index i = a->rows - 1; i >= 0; i--)
        FOR_ENTRIES(e, a, i) {
            const Offset to = --t->start[a->column[e]];
            t->column[to] = i;
            if (a->with_values) t->value[to] = a->value[e];
        }
    return t;
}

Rows *rows_permuted(Arena *arena, const Rows *a, const Index *order, const Index *place) {
    Rows *p = rows_create(arena, a->rows, a->with_values);
    rows_reserve(p, a->entries);
    for (Index i = 0; i < a->rows; i++) {
        FOR_ENTRIES(e, a, permuted(order, i))
            rows_append(p, permuted(place, a->column[e]), a->with_values ? a->value[e] : 0);
        rows_end_row(p);
    }
    return p;
}

Rows *rows_sharing_columns(Arena *arena, const Rows *a, Index longest) {
    const Rows *t = rows_transposed(arena, a);
    Rows *product = rows_create(arena, a->rows, false);
    Index *in_row = indices_unset(arena, a->rows);
    for (Index i = 0; i < a->rows; rows_end_row(product), i++)
        FOR_ENTRIES(e, a, i) {
            if (rows_length(t, a->column[e]) > longest) continue;
            FOR_ENTRIES(f, t, a->column[e])
                if (in_row[t->column[f]] != i)
                    in_row[t->column[f]] = i, rows_append(product, t->column[f], 0);
        }
    return product;
}

void rows_drop_rounding(Rows *a) {
    a->entries = 0;
    for (Offset i = 0, e = 0; i < a->rows; a->start[++i] = a->entries)
        for (; e < a->start[i + 1]; e++)
            if (fabs(a->value[e]) > DBL_EPSILON) rows_append(a, a->column[e], a->value[e]);
}

Index *inverse_order(Arena *arena, const Index *order, Index count) {
    Index *place = HOST_NEW(arena, Index, count);
    for (Index i = 0; i < count; i++) place[order[i]] = i;
    return place;
}
