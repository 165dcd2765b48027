/* Saad, "Iterative methods for sparse linear systems" (2003), section 10.3.3. */
#include "levels_of_fill.h"
#include "queue.h"

Rows *pattern_with_fill(Arena *arena, const Rows *a, int most) {
    const Index n = a->rows;
    Rows *filled = rows_create(arena, n, false);
    Holding *mark = scratch_mark(arena->device);
    Arena *scratch = &arena->device->scratch;
    Rows *fertile =
        rows_create(scratch, n, true); /* the entries of U that can still cause fill, with their levels */
    Index *level = HOST_NEW(scratch, Index, n), *in_row = indices_unset(scratch, n);
    Queue columns = queue_create(scratch, n);
    for (Index i = 0; i < n; i++) {
        FOR_ENTRIES(e, a, i)
            in_row[a->column[e]] = i, level[a->column[e]] = 0, queue_add(&columns, a->column[e]);
        while (columns.count) {
            const Index k = queue_take(&columns);
            rows_append(filled, k, 0);
            if (k == i || level[k] >= most) continue;
            if (k > i) {
                rows_append(fertile, k, level[k]);
                continue;
            }
            FOR_ENTRIES(e, fertile, k) {
                const Index j = fertile->column[e], through_k = level[k] + (Index)fertile->value[e] + 1;
                if (through_k > most) continue;
                if (in_row[j] != i) in_row[j] = i, level[j] = through_k, queue_add(&columns, j);
                level[j] = MIN(level[j], through_k);
            }
        }
        rows_end_row(filled), rows_end_row(fertile);
    }
    scratch_release(arena->device, mark);
    return filled;
}
