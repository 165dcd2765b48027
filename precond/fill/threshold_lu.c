/* ILUTP: Saad, "ILUT: a dual threshold incomplete LU factorization" (1994). Row by row, each row of A is
 * reduced by the earlier rows of U, and then chooses its pivot among the columns that have none yet.
 * A row that vanishes waits until the end, and takes a column that no other wanted. The factors of a
 * singular matrix then solve every consistent system. */
#include "eliminate.h"
#include "queue.h"

/* The intended pivot stays unless it is smaller than this share of the largest, which spares the order. */
#define PIVOT_SHARE 0.01

#define ROUNDING 1e-14 /* of the terms that made a row */
enum { NO_PLACE = INT32_MAX };

typedef struct {
    const Rows *a;
    Dropping dropping;
    Allowance allowance;
    double multiplications;
    HostFactors f;             /* until the end, U keeps A's column numbers and its pivot comes first */
    Index *column_place;       /* the inverse of f.column_order, or NO_PLACE */
    Index *partner, *owner;    /* the column that each row of A intends as its pivot, and the inverse */
    double *noise;             /* L^-1 times a sample of the rows' rounding errors, in units of ROUNDING */
    double *largest;           /* of each row of U */
    Index *run_end, run_start; /* the last row of each row's run; the first of the newest run */

    /* The row at hand. */
    Index row, source, visit; /* its place in the factors and in A; a mark of its own */
    double *w, terms_size;
    Index *in_row; /* the last visit that had this column */
    Queue earlier; /* by place */
    Term *lower, *upper;
    Index lowers, uppers;
    double *work;
} Lu;

static inline void admit(Lu *s, Index column) {
    s->in_row[column] = s->visit, s->w[column] = 0;
    if (s->column_place[column] < s->row)
        queue_add(&s->earlier, s->column_place[column]);
    else
        s->upper[s->uppers++].column = column;
}

/* w += factor times a sparse row */
static inline void add_entries(Lu *s, const Index *column, const double *value, Index count, double factor) {
    const Index *in_row = s->in_row, visit = s->visit;
    double *w = s->w;
    for (Index e = 0; e < count; e++) {
        if (in_row[column[e]] != visit) admit(s, column[e]);
        w[column[e]] += factor * value[e];
    }
}

/* A multiplier's size is that of the largest change it makes to the row. */
static void reduce_row(Lu *s) {
    const Rows *u = s->f.upper;
    s->lowers = s->uppers = 0;
    add_entries(s, s->a->column + s->a->start[s->source], s->a->value + s->a->start[s->source],
                rows_length(s->a, s->source), 1);
    double *noise = s->noise + s->row;
    *noise = 0, s->terms_size = 1;
    Combination c;
    c.count = 0;
    while (s->earlier.count) {
        const Index k = queue_take(&s->earlier);
        const double l = s->w[s->f.column_order[k]] / u->value[u->start[k]], size = fabs(l) * s->largest[k];
        const Index last = s->run_end[k], beyond = rows_length(u, last) - 1;
        if (size > s->dropping.tolerance) {
            s->lower[s->lowers++] = (Term){k, l, size};
            *noise -= l * s->noise[k], s->terms_size += size, s->multiplications += rows_length(u, k);
            add_entries(s, u->column + u->start[k] + 1, u->value + u->start[k] + 1, last - k, -l);
            combination_add(&c, u, k, beyond, -l);
        }
        if (k < last || !c.count) continue;
        double factor = 0;
        const double *sum = combination_sum(&c, beyond, s->work, &factor);
        add_entries(s, u->column + u->start[k] + 1, sum, beyond, factor);
    }
}

/* The column of the largest candidate for the pivot. */
static Index best_pivot(Lu *s) {
    Index best = s->partner[s->source];
    if (s->in_row[best] != s->visit) admit(s, best);
    for (Index k = 0; k < s->uppers; k++)
        if (fabs(s->w[s->upper[k].column]) > fabs(s->w[best])) best = s->upper[k].column;
    return best;
}

/* What dropping leaves of a row is no rounding error, and its L may be unstable. */
static bool has_vanished(const Lu *s, Index best) {
    const double noise = drops_nothing(s->dropping) ? fmax(fabs(s->noise[s->row]), s->terms_size) : 1;
    return !(fabs(s->w[best]) > ROUNDING * noise);
}

static Index take_pivot(Lu *s, Index best) {
    const Index intended = s->partner[s->source];
    const double share = drops_nothing(s->dropping) ? COMPLETE_PIVOT_SHARE : PIVOT_SHARE;
    const Index pivot = fabs(s->w[intended]) < share * fabs(s->w[best]) ? best : intended;
    s->partner[s->owner[pivot]] = intended, s->owner[intended] = s->owner[pivot];
    s->f.row_order[s->row] = s->source, s->f.column_order[s->row] = pivot, s->column_place[pivot] = s->row;
    return pivot;
}

static void swap_entries(Rows *u, Offset e, Offset f) {
    const Term moved = {u->column[e], u->value[e], 0};
    u->column[e] = u->column[f], u->value[e] = u->value[f];
    u->column[f] = moved.column, u->value[f] = moved.value;
}

/* If the new row of U has the columns that the run has left, puts them all in one order. */
static bool join_run(Lu *s) {
    Rows *u = s->f.upper;
    const Index i = s->row, length = rows_length(u, i);
    if (i == 0 || i - s->run_start == LONGEST_RUN || length != rows_length(u, i - 1) - 1 ||
        length != s->uppers)
        return false;
    const Index *left = u->column + u->start[i] - length;
    Index pivot = 0;
    for (Index j = 0; j < length; j++) {
        if (s->in_row[left[j]] != s->visit) return false;
        if (left[j] == s->f.column_order[i]) pivot = j;
    }
    for (Index k = s->run_start; k < i; k++)
        swap_entries(u, u->start[k + 1] - length, u->start[k + 1] - length + pivot);
    for (Index j = 0; j < length; j++)
        u->column[u->start[i] + j] = left[j], u->value[u->start[i] + j] = s->w[left[j]];
    return true;
}

static void store_row(Lu *s, Index best) {
    const Index pivot = take_pivot(s, best);
    const double largest = s->largest[s->row] = fabs(s->w[best]);
    s->noise[s->row] += s->terms_size * sin(1 + (double)s->row * s->row);

    /* A row that cancellation has made small still needs its own large entries. */
    Term *terms = s->lower;
    Index count = s->lowers;
    for (Index k = 0; k < s->uppers; k++) {
        const Index j = s->upper[k].column;
        if (j != pivot) terms[count++] = (Term){~j, s->w[j], fabs(s->w[j]) / MIN(largest, 1)};
    }
    count = drop_terms(terms, count, rows_length(s->a, s->source) - 1, s->dropping.tolerance, &s->allowance,
                       s->work);
    rows_append(s->f.upper, pivot, s->w[pivot]);
    for (Index k = 0; k < count; k++) {
        const bool lower = terms[k].column >= 0;
        rows_append(lower ? s->f.lower : s->f.upper, lower ? terms[k].column : ~terms[k].column,
                    terms[k].value);
    }
    rows_end_row(s->f.lower), rows_end_row(s->f.upper);
    if (!join_run(s)) s->run_start = s->row;
    for (Index k = s->run_start; k <= s->row; k++) s->run_end[k] = s->row;
    s->row++;
}

static void eliminate_rows(Lu *s, Index *vanished) {
    for (Index i = 0; i < s->a->rows; i++) {
        s->source = s->visit = i;
        reduce_row(s);
        require_work_within(s->a->device, s->dropping, s->multiplications);
        const Index best = best_pivot(s);
        if (has_vanished(s, best))
            vanished[s->f.repaired_pivots++] = i;
        else
            store_row(s, best);
    }
    /* A pivot of the usual size is a change of rank one. */
    for (Index k = 0; k < s->f.repaired_pivots; k++) {
        s->source = vanished[k], s->visit = -2 - k;
        reduce_row(s);
        const Index pivot = s->partner[s->source];
        s->uppers = 0, s->w[pivot] = 1;
        store_row(s, pivot);
    }
}

HostFactors threshold_lu(Arena *arena, const Rows *a, Dropping dropping) {
    const Index n = a->rows;
    Holding *mark = scratch_mark(arena->device);
    Arena *scratch = &arena->device->scratch;
    Lu s = {.a = a, .dropping = dropping, .allowance = {(dropping.ratio - 1) * MAX(a->entries, 1), n}};
    s.f = (HostFactors){.lower = rows_create(arena, n, true), .upper = rows_create(scratch, n, true)};
    s.f.column_order = HOST_NEW(arena, Index, n), s.column_place = HOST_NEW(scratch, Index, n);
    s.largest = HOST_NEW(scratch, double, n), s.w = HOST_NEW(scratch, double, n),
    s.work = HOST_NEW(scratch, double, n);
    s.run_end = HOST_NEW(scratch, Index, n), s.in_row = indices_unset(scratch, n),
    s.earlier = queue_create(scratch, n);
    s.lower = HOST_NEW(scratch, Term, n), s.upper = HOST_NEW(scratch, Term, n);
    s.f.row_order = HOST_NEW(arena, Index, n), s.noise = HOST_NEW(scratch, double, n);
    s.partner = HOST_NEW(scratch, Index, n), s.owner = HOST_NEW(scratch, Index, n);
    for (Index j = 0; j < n; j++) s.partner[j] = s.owner[j] = j, s.column_place[j] = NO_PLACE;

    eliminate_rows(&s, HOST_NEW(scratch, Index, n));

    for (Offset e = 0; e < s.f.upper->entries; e++)
        s.f.upper->column[e] = s.column_place[s.f.upper->column[e]];
    s.f.upper = rows_transposed(arena, rows_transposed(scratch, s.f.upper));
    scratch_release(arena->device, mark);
    return s.f;
}
