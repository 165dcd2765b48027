#include "dirichlet.h"

typedef struct {
    Finding stray_row, not_finite, change;
} Findings;

/* last[row] = 1 + the last place in the list that names it. */
MAP_KERNEL(claim_fixed_row, const int32_t *listed, const double *values, Index rows, int base, Offset *last,
           Findings *findings) {
    const Offset row = (Offset)listed[i] - base;
    if (row < 0 || row >= rows)
        find_at(&findings->stray_row, i);
    else if (values && !isfinite(values[i]))
        find_at(&findings->not_finite, row);
    else
        atomic_max(last + row, i + 1);
}

MAP_KERNEL(compare_fixed_row, const Offset *last, const bool *fixed, Findings *findings) {
    if (fixed[i] != (last[i] > 0)) find_at(&findings->change, 0);
}

MAP_KERNEL(fix_row, const Offset *last, const double *values, bool *fixed, double *value) {
    fixed[i] = last[i] > 0, value[i] = last[i] && values ? values[last[i] - 1] : 0;
}

/* A fixed row keeps its diagonal, and so its scale; `stand_in` replaces a 0 there. */
MAP_KERNEL(eliminate_fixed_entry, Matrix given, const bool *fixed, double stand_in, Matrix a) {
    const Index row = row_of(a.pattern, i), column = a.pattern.column[i];
    const Offset from = a.pattern.column == given.pattern.column ? i : entry_at(given.pattern, row, column);
    const double value = from < 0 ? 0 : given.value[from];
    a.value[i] = !fixed[row] && !fixed[column] ? value : row != column ? 0 : value != 0 ? value : stand_in;
}

MAP_KERNEL(reduce_fixed_load, const bool *fixed, Index rows, const double *lift, double *v) {
    const Offset row = i % rows;
    v[i] = fixed[row] ? 0 : lift ? v[i] - lift[row] : v[i];
}

MAP_KERNEL(restore_fixed_value, const bool *fixed, const double *value, Index rows, double *v) {
    if (fixed[i % rows]) v[i] = value[i % rows];
}

#if HOST_CODE

static void refuse_list(Device *device, const Findings *seen, const int32_t *listed) {
    if (found(seen->not_finite) && !found(seen->stray_row))
        device_fail_in_row(device, found_at(seen->not_finite), "the Dirichlet value is NaN or infinite");
    if (!found(seen->stray_row)) return;
    int32_t row = 0;
    device_fetch(device, &row, listed + found_at(seen->stray_row), sizeof row);
    device->failing_row = row;
    device_fail(device, KRYSP_BAD_INPUT, "row %d has a Dirichlet value, but is outside the matrix", row);
}

bool dirichlet_set(Dirichlet *d, Index rows, Index count, const int32_t *listed, const double *values) {
    Device *device = d->arena.device;
    if (count < 0 || (count && !listed))
        device_fail(device, KRYSP_BAD_INPUT, "the Dirichlet rows are NULL, or their count is negative");
    if (!count && !d->any) return false;
    if (!d->value) d->value = DEVICE_NEW(&d->arena, double, rows);
    if (!d->fixed) d->fixed = DEVICE_ZEROS(&d->arena, bool, rows);

    Holding *mark = scratch_mark(device);
    if (count) listed = device_view(device, listed, count * sizeof *listed);
    if (count && values) values = device_view(device, values, count * sizeof *values);
    Offset *last = DEVICE_ZEROS(&device->scratch, Offset, rows);
    Findings *findings = DEVICE_ZEROS(&device->scratch, Findings, 1), seen;
    MAP(device, claim_fixed_row, count, listed, values, rows, device->first_row, last, findings);
    MAP(device, compare_fixed_row, rows, last, d->fixed, findings);
    device_fetch(device, &seen, findings, sizeof seen);
    refuse_list(device, &seen, listed);
    MAP(device, fix_row, rows, last, values, d->fixed, d->value);
    d->any = count > 0;
    scratch_release(device, mark);
    return found(seen.change);
}

void dirichlet_forget(Dirichlet *d) {
    arena_release(&d->arena);
    *d = (Dirichlet){.arena = d->arena};
}

bool dirichlet_make_room(const Dirichlet *d, Imported *m) {
    if (!d->any || m->op || m->matrix.value != m->given.value) return false;
    Arena *arena = m->arena;
    const Pattern p = m->given.pattern;
    if (!m->survey.typical) survey_matrix(arena, &m->matrix, &m->survey);
    if (m->survey.whole_diagonal) {
        m->given.value = DEVICE_COPY(arena, double, m->matrix.value, p.entries);
        return false;
    }
    const Pattern completed = pattern_completed(arena, p, false);
    const int block = pattern_block(arena->device, completed);
    double *value = DEVICE_NEW(arena, double, completed.entries);
    m->matrix = (Matrix){completed, 1, value}, m->block = block;
    return true;
}

static void eliminate_and_survey(const Dirichlet *d, Imported *m, double stand_in) {
    if (m->matrix.value != m->given.value)
        MAP(m->arena->device, eliminate_fixed_entry, m->matrix.pattern.entries, m->given, d->fixed, stand_in,
            m->matrix);
    survey_matrix(m->arena, &m->matrix, &m->survey);
}

void dirichlet_eliminate(const Dirichlet *d, Imported *m) {
    const Survey *survey = &m->survey;
    eliminate_and_survey(d, m, 0);
    if (d->any && survey->empty_row >= 0)
        eliminate_and_survey(d, m,
                             survey->negative_diagonals > survey->positive_diagonals ? -survey->typical
                                                                                     : survey->typical);
}

void dirichlet_reduce(const Dirichlet *d, Index rows, int count, const double *lift, double *v) {
    if (d->any) MAP(d->arena.device, reduce_fixed_load, (Offset)rows * count, d->fixed, rows, lift, v);
}

void dirichlet_restore(const Dirichlet *d, Index rows, int count, double *v) {
    if (d->any) MAP(d->arena.device, restore_fixed_value, (Offset)rows * count, d->fixed, d->value, rows, v);
}

#endif
