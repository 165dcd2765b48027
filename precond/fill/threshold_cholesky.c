/* A = R^T R, row by row: r_ii R(i, i:) = A(i, i:) - sum over k < i of r_ki R(k, i:).
 * Each finished row waits in the list of the column of its next entry, which gives R's columns in turn.
 * Shifts follow Manteuffel, "An incomplete factorization technique for positive definite linear systems"
 * (1980). */
#include "eliminate.h"
#include "queue.h"

#define NEGLIGIBLE_PIVOT 1e-15
#define SHIFT_GROWTH 4
#define SMALLEST_SHIFT 1e-10
#define LARGEST_MULTIPLIER 1e8 /* of an indefinite factorisation, which cannot pivot */

typedef struct {
    const Rows *a;
    Dropping dropping;
    bool positive;
    double multiplications;
    HostFactors f;
    double *sign;            /* of each row's pivot */
    Offset *next_entry;      /* of each waiting row */
    Index *waiting, *behind; /* the first row that waits for a column, and the one after each */
    Index *run; /* the length of the run that ends in this row and waits for all; 0 if it goes on */
    double *w, *work;
    Index *in_row;
    Queue later;
    Term *terms;
} Cholesky;

static void wait_at(Cholesky *s, Index row, Offset entry) {
    const Rows *r = s->f.upper;
    if (entry == r->start[row + 1]) return;
    s->next_entry[row] = entry;
    s->behind[row] = s->waiting[r->column[entry]], s->waiting[r->column[entry]] = row;
}

static inline void add_to(Cholesky *s, Index row, Index column, double value) {
    if (s->in_row[column] != row) s->in_row[column] = row, s->w[column] = 0, queue_add(&s->later, column);
    s->w[column] += value;
}

/* Leaves the row in w, and its columns past the diagonal in the queue. Returns how many A had there. */
static Index reduce_row(Cholesky *s, Index i) {
    const Rows *r = s->f.upper;
    s->in_row[i] = i, s->w[i] = s->f.shift;
    FOR_ENTRIES(e, s->a, i)
        if (s->a->column[e] >= i) add_to(s, i, s->a->column[e], s->a->value[e]);
    const Index original = s->later.count, *column = r->column;
    Combination c;
    c.count = 0;
    for (Index k = s->waiting[i], after; k >= 0; k = after) {
        after = s->behind[k];
        if (!s->run[k]) continue;
        const Offset first = s->next_entry[k];
        const Index length = (Index)(r->start[k + 1] - first);
        for (Index m = k + 1 - s->run[k]; m <= k; m++)
            combination_add(&c, r, m, length, -s->sign[m] * r->value[r->start[m + 1] - length]);
        double factor = 0;
        const double *sum = combination_sum(&c, length, s->work, &factor);
        for (Index j = 0; j < length; j++) add_to(s, i, column[first + j], factor * sum[j]);
        wait_at(s, k, first + 1);
    }
    return original;
}

/* The pivot to use, or 0 if the factorisation cannot go on. No entry of its row is above `largest`. */
static double accepted_pivot(Cholesky *s, double pivot, double largest) {
    const bool complete = drops_nothing(s->dropping);
    if (pivot > NEGLIGIBLE_PIVOT && pivot * LARGEST_MULTIPLIER > largest) return pivot;
    const bool vanished = fabs(pivot) < 1 / LARGEST_MULTIPLIER && largest < 1 / LARGEST_MULTIPLIER;
    if (!vanished && !(complete && s->positive)) return 0;
    if (!vanished && -pivot * LARGEST_MULTIPLIER > largest) return pivot;
    s->f.repaired_pivots++;
    return vanished ? 1 : largest / LARGEST_MULTIPLIER;
}

static bool continues_run(const Cholesky *s, Index i) {
    const Rows *r = s->f.upper;
    return i > 0 && s->run[i - 1] < LONGEST_RUN && rows_length(r, i) == rows_length(r, i - 1) - 1 &&
           memcmp(r->column + r->start[i], r->column + r->start[i - 1] + 1,
                  rows_length(r, i) * sizeof(Index)) == 0;
}

static bool factorise(Cholesky *s) {
    const Index n = s->a->rows;
    Rows *r = s->f.upper;
    Allowance allowance = {(s->dropping.ratio - 1) * MAX(s->a->entries, 1) / 2, n};
    rows_clear(r), s->f.repaired_pivots = 0;
    for (Index i = 0; i < n; i++) s->waiting[i] = s->in_row[i] = -1;
    for (Index i = 0; i < n; i++) {
        const Index original = reduce_row(s, i);
        Index count = 0;
        double largest = 0;
        for (; s->later.count; count++) {
            const Index j = queue_take(&s->later);
            s->terms[count] = (Term){j, s->w[j], fabs(s->w[j])};
            largest = MAX(largest, fabs(s->w[j]));
        }
        const double pivot = accepted_pivot(s, s->w[i], largest), root = sqrt(fabs(pivot));
        if (pivot == 0) return false;
        s->sign[i] = copysign(1, pivot);
        count =
            drop_terms(s->terms, count, original, s->dropping.tolerance * MIN(root, 1), &allowance, s->work);
        rows_append(r, i, root);
        for (Index k = 0; k < count; k++)
            rows_append(r, s->terms[k].column, s->terms[k].value * s->sign[i] / root);
        rows_end_row(r);
        s->run[i] = 1;
        if (continues_run(s, i)) s->run[i] += s->run[i - 1], s->run[i - 1] = 0;
        wait_at(s, i, r->start[i] + 1);
        s->multiplications += 0.5 * count * count;
        require_work_within(r->device, s->dropping, s->multiplications);
    }
    return true;
}

HostFactors threshold_cholesky(Arena *arena, const Rows *a, Dropping dropping, bool positive) {
    const Index n = a->rows;
    Holding *mark = scratch_mark(arena->device);
    Arena *scratch = &arena->device->scratch;
    Cholesky s = {
        .a = a, .dropping = dropping, .positive = positive, .f = {.upper = rows_create(arena, n, true)}};
    s.sign = HOST_NEW(scratch, double, n), s.next_entry = HOST_NEW(scratch, Offset, n);
    s.waiting = HOST_NEW(scratch, Index, n), s.behind = HOST_NEW(scratch, Index, n),
    s.in_row = HOST_NEW(scratch, Index, n);
    s.w = HOST_NEW(scratch, double, n), s.work = HOST_NEW(scratch, double, n);
    s.run = HOST_NEW(scratch, Index, n), s.later = queue_create(scratch, n),
    s.terms = HOST_NEW(scratch, Term, n);

    /* A shift past the longest row's length makes the matrix diagonally dominant, so this ends. */
    while (s.f.upper && !factorise(&s)) {
        if (drops_nothing(dropping) || s.f.shift > 4.0 * SHIFT_GROWTH * n) s.f.upper = NULL;
        s.f.shift = fmax(s.f.shift * SHIFT_GROWTH, fmax(dropping.tolerance, SMALLEST_SHIFT));
    }
    scratch_release(arena->device, mark);
    return s.f;
}
