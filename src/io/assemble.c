/* From entries in any order to sorted rows. The result does not depend on the number of threads. */
#include "io/formats.h"
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <sys/mman.h>

void *allocate_array(int64_t count, size_t size) {
    enum { HUGE_PAGE = 1 << 21 }; /* with small pages, faults take as long as the parsing */
    const size_t bytes = (count + 1) * size;
    if (bytes < HUGE_PAGE) return malloc(bytes);
    void *array = aligned_alloc(HUGE_PAGE, (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE);
    if (array) madvise(array, bytes, MADV_HUGEPAGE);
    return array;
}

/* Advances next[i] for each entry of row i, and stores the entry there once `a` has room for entries. Each
 * thread owns a range of rows and skips the pieces that miss it, so a row keeps the file's order. */
static void distribute(const Piece *pieces, Symmetry symmetry, int64_t *next, const HostMatrix *a) {
#pragma omp parallel
    {
        const int64_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
        const int64_t first = a->rows * thread / threads, end = a->rows * (thread + 1) / threads;
        int32_t *column = a->column;
        double *value = a->value;
        for (const Piece *piece = pieces; piece; piece = piece->next) {
            if (piece->last_row < first || piece->first_row >= end) continue;
            for (const Entry *e = piece->entry, *last = e + piece->count; e < last; e++) {
                if (e->row >= first && e->row < end) {
                    const int64_t k = next[e->row]++;
                    if (value) column[k] = e->column, value[k] = e->value;
                }
                if (symmetry != GENERAL && e->column != e->row && e->column >= first && e->column < end) {
                    const int64_t k = next[e->column]++;
                    if (value) column[k] = e->row, value[k] = symmetry * e->value;
                }
            }
        }
    }
}

static bool gather(Input *input, const Layout *layout, Symmetry symmetry, const Piece *pieces,
                   HostMatrix *a) {
    *a = (HostMatrix){layout->rows, layout->columns, allocate_array(layout->rows + 1, sizeof(int64_t)), NULL,
                      NULL};
    if (!a->row_start) return input_fail(input, 0, "out of memory");
    memset(a->row_start, 0, (a->rows + 1) * sizeof(int64_t));
    int64_t *next = a->row_start + 1; /* row i's length, then its start, and in the end its end */
    int64_t entries = 0;
    distribute(pieces, symmetry, next, a);
    for (int64_t i = 0; i < a->rows; i++) {
        const int64_t length = next[i];
        next[i] = entries;
        entries += length;
    }
    a->column = allocate_array(entries, sizeof *a->column);
    a->value = allocate_array(entries, sizeof *a->value);
    if (!a->column || !a->value) return input_fail(input, 0, "out of memory");
    distribute(pieces, symmetry, next, a);
    return sort_rows(input, a);
}

/* A symmetric file with both (i, j) and (j, i) may mean their sum or either one. */
static bool check_one_of_each_pair(Input *input, const Layout *layout, const Piece *pieces) {
    HostMatrix stored;
    if (gather(input, layout, GENERAL, pieces, &stored))
        for (int64_t i = 0; i < stored.rows && !input->failed; i++)
            for (int64_t k = stored.row_start[i]; k < stored.row_start[i + 1] && stored.column[k] < i; k++)
                if (matrix_entry(&stored, stored.column[k], i))
                    input_fail(
                        input, 0,
                        "entries (%d, %d) and (%d, %d) are both stored, but the header says that one implies "
                        "the other; store one triangle, or write 'general'",
                        (int)i + 1, stored.column[k] + 1, stored.column[k] + 1, (int)i + 1);
    matrix_free(&stored);
    return !input->failed;
}

bool assemble(Input *input, const Layout *layout, const Piece *pieces, HostMatrix *a) {
    bool above = false, below = false;
    for (const Piece *piece = pieces; piece; piece = piece->next)
        above |= piece->above, below |= piece->below;
    if (above && below && !check_one_of_each_pair(input, layout, pieces)) return false;
    return gather(input, layout, layout->symmetry, pieces, a);
}

typedef struct {
    int64_t place;
    int32_t column;
    double value;
} Ranked;

static int compare_ranked(const void *left, const void *right) {
    const Ranked *x = left, *y = right;
    if (x->column != y->column) return x->column < y->column ? -1 : 1;
    return (x->place > y->place) - (x->place < y->place);
}

/* A stable sort; false if memory runs out. */
static bool sort_row(int32_t *column, double *value, int64_t length) {
    enum { SHORT_ROW = 128 };
    if (length <= SHORT_ROW) {
        for (int64_t next = 1; next < length; next++) {
            const int32_t j = column[next];
            const double v = value[next];
            int64_t k = next;
            for (; k > 0 && column[k - 1] > j; k--) column[k] = column[k - 1], value[k] = value[k - 1];
            column[k] = j, value[k] = v;
        }
        return true;
    }
    Ranked *row = malloc(length * sizeof *row);
    if (!row) return false;
    for (int64_t k = 0; k < length; k++) row[k] = (Ranked){k, column[k], value[k]};
    qsort(row, length, sizeof *row, compare_ranked);
    for (int64_t k = 0; k < length; k++) column[k] = row[k].column, value[k] = row[k].value;
    free(row);
    return true;
}

static bool ascends(const int32_t *column, int64_t length) {
    for (int64_t k = 1; k < length; k++)
        if (column[k - 1] >= column[k]) return false;
    return true;
}

static bool sum_repeats(Input *input, HostMatrix *a) {
    int64_t kept = 0;
    for (int64_t i = 0, k = 0; i < a->rows; a->row_start[++i] = kept)
        for (; k < a->row_start[i + 1]; k++) {
            if (kept > a->row_start[i] && a->column[kept - 1] == a->column[k]) {
                a->value[kept - 1] += a->value[k];
            } else {
                a->column[kept] = a->column[k];
                a->value[kept++] = a->value[k];
            }
            if (!isfinite(a->value[kept - 1]))
                return input_fail(input, 0, "the sum of the entries in row %d, column %d overflows",
                                  (int)i + 1, a->column[k] + 1);
        }
    return true;
}

bool sort_rows(Input *input, HostMatrix *a) {
    bool sorted = true, repeats = false;
#pragma omp parallel for reduction(&& : sorted) reduction(|| : repeats)
    for (int64_t i = 0; i < a->rows; i++) {
        const int64_t start = a->row_start[i], length = a->row_start[i + 1] - start;
        if (ascends(a->column + start, length)) continue;
        sorted = sorted && sort_row(a->column + start, a->value + start, length);
        repeats = repeats || !ascends(a->column + start, length);
    }
    if (!sorted) return input_fail(input, 0, "out of memory");
    return !repeats || sum_repeats(input, a);
}
