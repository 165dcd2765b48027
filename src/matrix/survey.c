#include "survey.h"
#include "teams.h"

#define DWARFS 1e3               /* a milder penalty costs at most three digits */
#define SYMMETRIC_ENTRIES 1e-8   /* relative to the two entries, */
#define SYMMETRIC_DIAGONAL 1e-12 /* or, where they cancelled in assembly, to their diagonals */

typedef struct {
    Halt halt;
    Finding empty_row, missing_diagonal, asymmetry, unmirrored;
    Finding inexact;                       /* an entry that has not its mirror's very bits */
    Offset longest_row, smallest_diagonal; /* the latter as INT64_MAX less its bits */
    double positive, negative, typical, scattered, penalty_rows, more_above, long_rows;
} Tally;

KERNEL bool is_dominant(double diagonal, double others) { return fabs(diagonal) > DWARFS * others; }

KERNEL void tally_diagonals(Tally *t, const double *sum) {
    const double smallest = t->smallest_diagonal ? double_of(INT64_MAX - t->smallest_diagonal) : 1;
    const double exponent = sum[3] > 0 ? rint(sum[2] / sum[3]) : logb(smallest);
    t->positive = sum[0], t->negative = sum[1];
    t->typical = exp2(fmin(fmax(exponent, -1000.0), 1000.0));
}

MAP_KERNEL(find_longest_row, Pattern p, Tally *t) { atomic_max(&t->longest_row, row_length(p, i)); }

/* Leaves the absolute sum of the off-diagonal entries in `others`. */
SUM_KERNEL(survey_row, Tally, 4, tally_diagonals(s, sum), Matrix a, RowTeams teams, double *diagonal,
           double *others, Tally *t) {
    const Pattern p = a.pattern;
    const Share share = share_of(p, teams, row);
    const Index own = share.row;
    double d = 0, rest = 0, stored = 0;
    FOR_SHARE(e, share) {
        const bool on_diagonal = p.column[e] == own;
        const double value = a.value[e];
        stored += on_diagonal, d += on_diagonal ? value : 0, rest += on_diagonal ? 0 : fabs(value);
    }
    d = team_total(teams, d), rest = team_total(teams, rest), stored = team_total(teams, stored);
    if (share.lane) return;
    const double size = d != 0 ? d : fmin(rest, DBL_MAX);
    diagonal[own] = size, others[own] = rest;
    sum[0] += d > 0, sum[1] += d < 0;
    if (is_dominant(d, rest))
        atomic_max(&t->smallest_diagonal, INT64_MAX - (Offset)bits_of(fabs(d)));
    else if (size != 0)
        sum[2] += ilogb(size), sum[3] += 1;
    if (size == 0) find_at(&t->empty_row, own);
    if (stored == 0) find_at(&t->missing_diagonal, own);
}

KERNEL void tally_weights(Tally *t, const double *sum) {
    t->penalty_rows = sum[0], t->scattered = sum[1], t->more_above = sum[2], t->long_rows = sum[3];
}

/* `weight` arrives as the off-diagonal sums. */
SUM_KERNEL(weigh_row, Tally, 4, tally_weights(s, sum), Pattern p, double *diagonal, double *weight) {
    const double ordinary = fmax(weight[i], s->typical);
    const bool penalty = is_dominant(diagonal[i], ordinary);
    weight[i] = penalty ? fmax(ordinary / fabs(diagonal[i]), DBL_MIN) : 1;
    if (diagonal[i] == 0) diagonal[i] = s->typical;
    const Index length = row_length(p, i), *column = p.column + p.start[i];
    sum[0] += penalty, sum[3] += is_long_row(p, i);
    sum[1] += length > 2 && column[length - 1 - length / 4] - column[length / 4] > p.rows / 8;
    const Offset below = lower_bound_index(column, 0, length, (Index)i);
    sum[2] += (double)(length - 2 * below - (below < length && column[below] == i));
}

/* Searches from one triangle. If each entry above the diagonal has a mirror, and there are no more entries
 * below it than above, then those need no search. */
MAP_KERNEL(compare_with_mirror, Matrix a, bool upper, const double *diagonal, Tally *t) {
    const Index row = row_of(a.pattern, i), column = a.pattern.column[i];
    if (upper ? column <= row : column >= row) return;
    const Offset mirror = entry_at(a.pattern, column, row);
    if (mirror < 0) find_at(&t->unmirrored, i);
    if (mirror >= 0 && !upper) return;
    const double here = a.value[i], there = mirror < 0 ? 0 : a.value[mirror], gap = fabs(here - there);
    if (bits_of(here) != bits_of(there)) find_at(&t->inexact, 0);
    if (gap > SYMMETRIC_ENTRIES * fabs(here) &&
        gap > SYMMETRIC_DIAGONAL * fmin(fabs(diagonal[row]), fabs(diagonal[column])))
        find_at(&t->asymmetry, (Offset)entry_key(row, column, 32));
}

/* Mirror entries with the same bits have the same hash, which one adds and the other subtracts. Its three
 * pieces of 21 bits are summed exactly, so an unsymmetric matrix leaves 0 by a chance of about 2^-63. */
SUM_KERNEL(hash_triangles, Tally, 3, s->inexact.from_end = sum[0] != 0 || sum[1] != 0 || sum[2] != 0,
           Matrix a) {
    const Index own = row_of(a.pattern, i), column = a.pattern.column[i];
    const uint64_t hash =
        mixed_bits(mixed_bits(entry_key(MIN(own, column), MAX(own, column), 32)) ^ bits_of(a.value[i]));
    for (int k = 0; k < 3; k++)
        sum[k] += ((column > own) - (column < own)) * (int)(hash >> 21 * k & 0x1fffff);
}

#if HOST_CODE

enum { HUB = 20 };                            /* times the mean row */
enum { FEWEST_ENTRIES_TO_WAIT_FOR = 300000 }; /* below it, no row is long enough to matter */

void survey_matrix(Arena *arena, const Matrix *a, Survey *survey) {
    Device *device = arena->device;
    const Index rows = a->pattern.rows;
    if (!survey->diagonal) survey->diagonal = DEVICE_NEW(arena, double, rows);

    Holding *mark = scratch_mark(device);
    double *weight = DEVICE_NEW(&device->scratch, double, rows);
    const Batch batch = batch_in_scratch(device, sizeof(Tally));
    Tally *tally = batch_scalars(batch, 0), t;
    MAP(device, find_longest_row, rows, a->pattern, tally);
    t.longest_row = 0;
    if (a->pattern.entries > FEWEST_ENTRIES_TO_WAIT_FOR) device_fetch(device, &t, tally, sizeof t);
    const RowTeams teams = row_teams(&batch, a->pattern, t.longest_row);
    SUM(&batch, survey_row, (Offset)rows << teams.log2_lanes, *a, teams, survey->diagonal, weight, tally);
    SUM(&batch, weigh_row, rows, a->pattern, survey->diagonal, weight);
    /* Mirror entries of a scattered matrix lie far apart, so new values are first hashed for what the old
     * had. */
    const bool hashes = survey->symmetric_bits && survey->scattered;
    if (hashes) {
        SUM(&batch, hash_triangles, a->pattern.entries, *a);
        device_fetch(device, &t, tally, sizeof t);
    }
    for (int upper = hashes && !found(t.inexact) ? -1 : 1; upper >= 0; upper--) {
        MAP(device, compare_with_mirror, a->pattern.entries, *a, upper, survey->diagonal, tally);
        device_fetch(device, &t, tally, sizeof t);
        if (!found(t.unmirrored) && t.more_above == 0) break;
    }
    if (t.penalty_rows > 0 && !survey->weight) survey->weight = DEVICE_NEW(arena, double, rows);
    if (t.penalty_rows > 0) device_copy(device, survey->weight, weight, rows * sizeof *weight);
    scratch_release(device, mark);

    survey->edition++;
    survey->symmetric_pattern = !found(t.unmirrored);
    survey->whole_diagonal = !found(t.missing_diagonal);
    survey->scattered = t.scattered > 0.5 * rows;
    survey->uneven = t.long_rows > 0.01 * rows;
    survey->longest_row = (Index)t.longest_row;
    survey->small_world =
        survey->scattered && survey->uneven && t.longest_row > HUB * (a->pattern.entries / rows);
    survey->symmetric = !found(t.asymmetry);
    survey->symmetric_bits = survey->symmetric_pattern && !found(t.inexact);
    survey->asymmetric_row = survey->symmetric ? -1 : (Index)(found_at(t.asymmetry) >> 32);
    survey->asymmetric_column = survey->symmetric ? -1 : (Index)found_at(t.asymmetry);
    survey->empty_row = found(t.empty_row) ? (Index)found_at(t.empty_row) : -1;
    survey->positive_diagonals = (Index)t.positive, survey->negative_diagonals = (Index)t.negative;
    survey->typical = t.typical;
    survey->penalty_rows = (Index)t.penalty_rows;
}

#endif
