/* The values of the factors, on a given pattern. */
#include "dense.h"

#define LARGEST_VALUE 1e15      /* of a scaled factor; a row that has grown past it is worthless */
#define SINGLE_SCALE_RANGE 1e20 /* scale factors within it keep every value in the range of floats */

typedef struct {
    Scaled a;
    FactorPattern g;
    double *values;
    FactorReport *report;
} Factoring;

KERNEL bool has_blown_up(int b, Team team, const Dense *d) {
    bool blown = false;
    for (int side = 0; side < d->sides; side++) {
        FOR_LANES(team, k, 0, d->count * b * b) blown |= !(fabs(dense_row(b, d, side, 0)[k]) < LARGEST_VALUE);
        FOR_LANES(team, r, 0, b)
            blown |= !(fabs(dense_row(b, d, side, d->count - 1)[r * b + r]) > 1 / LARGEST_VALUE);
    }
    return team_votes(team, blown);
}

/* A row that has blown up becomes that of the diagonal scaling. */
TEAM_KERNEL(fsai_factor_row, Factoring) {
    const Pattern p = job->g.pattern;
    const Offset first = p.start[node];
    Dense d = dense_create(&space, b, job->g.longest_row, job->a.sides);
    d.count = row_length(p, node);
    FOR_LANES(team, j, 0, d.count) d.node[j] = p.column[first + j];
    const int bad_pivots = dense_solve(b, team, &d, &job->a, 0);
    const bool blown = has_blown_up(b, team, &d);
    if (team.lane == 0 && (bad_pivots || blown)) atomic_add(&job->report->repaired_pivots, 1);

    for (int side = 0; side < d.sides; side++)
        FOR_LANES(team, k, 0, d.count * b * b) {
            const int j = k / (b * b), r = k / b % b, c = k % b;
            const double scale = scale_at(&job->a, b, d.node[j], c);
            const double value = blown ? j == d.count - 1 && r == c : dense_row(b, &d, side, 0)[k];
            job->values[(side * p.entries + first) * b * b + k] = value * scale;
            if (scale > SINGLE_SCALE_RANGE || scale < 1 / SINGLE_SCALE_RANGE)
                atomic_max(&job->report->needs_double, 1);
        }
}

#if HOST_CODE

FactorReport fsai_factor(Device *device, const Scaled *a, FactorPattern g, double *values) {
    Holding *mark = scratch_mark(device);
    const Factoring job = {*a, g, values, DEVICE_ZEROS(&device->scratch, FactorReport, 1)};
    TEAMS(device, fsai_factor_row, dense_demand(a, g.longest_row), &job);
    FactorReport report;
    device_fetch(device, &report, job.report, sizeof report);
    scratch_release(device, mark);
    return report;
}

#endif
