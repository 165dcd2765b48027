#include "import.h"

typedef struct {
    const void *array;
    int bytes, base;
} Indices;

typedef struct {
    Finding falling_start, stray_column, disorder, not_finite;
    Offset first_start, entries;
} Faults;

KERNEL Offset index_at(Indices given, Offset i) {
    const uint64_t value =
        given.bytes == 8 ? ((const int64_t *)given.array)[i] : ((const int32_t *)given.array)[i];
    return (Offset)(value - given.base);
}

MAP_KERNEL(copy_start, Indices given, Pattern p, Faults *faults) {
    const Offset start = p.start[i] = index_at(given, i);
    if (i == 0) faults->first_start = start;
    if (i == p.rows)
        faults->entries = start;
    else if (index_at(given, i + 1) < start)
        find_at(&faults->falling_start, i);
}

MAP_KERNEL(copy_column, Indices given, Pattern p, Faults *faults) {
    const Offset column = index_at(given, i);
    p.column[i] = (Index)column;
    if (column < 0 || column >= p.columns) find_at(&faults->stray_column, i);
    if (i > 0 && column <= index_at(given, i - 1) && p.start[row_of(p, i)] != i)
        find_at(&faults->disorder, i);
}

MAP_KERNEL(list_given_entry, Pattern p, int bits, uint64_t *key, Index *source) {
    key[i] = entry_key(row_of(p, i), p.column[i], bits), source[i] = (Index)i;
}

/* With `value` NULL it only checks. */
MAP_KERNEL(gather_value, const double *given, const Offset *first, const Index *source, double *value,
           Faults *faults) {
    double sum = given[first ? source[first[i]] : i];
    for (Offset k = first ? first[i] + 1 : 0; first && k < first[i + 1]; k++) sum += given[source[k]];
    if (value) value[i] = sum;
    if (!isfinite(sum)) find_at(&faults->not_finite, i);
}

MAP_KERNEL(locate_entry, Pattern p, Offset entry, Index *place) {
    place[0] = row_of(p, entry), place[1] = p.column[entry];
}

#if HOST_CODE

static const void *upload(Imported *m, const void *array, Offset count, size_t size) {
    Device *device = m->arena->device;
    if (!count || device_holds(device, array)) return array;
    const double start = wall_seconds();
    const void *copy = device_view(device, array, count * size);
    device_wait(device);
    m->upload_seconds += wall_seconds() - start;
    return copy;
}

static Indices upload_indices(Imported *m, const void *array, Offset count, int bytes) {
    if (bytes != 0 && bytes != 4 && bytes != 8)
        device_fail(m->arena->device, KRYSP_BAD_INPUT, "an index has 4 or 8 bytes, not %d", bytes);
    return (Indices){upload(m, array, count, bytes == 8 ? 8 : 4), bytes, m->base};
}

static Faults fetch_faults(Device *device, const Faults *faults) {
    Faults seen;
    device_fetch(device, &seen, faults, sizeof seen);
    return seen;
}

static void refuse_entry(Device *device, Pattern p, Finding finding, const char *format) {
    if (!found(finding)) return;
    Index *located = DEVICE_NEW(&device->scratch, Index, 2), place[2];
    MAP(device, locate_entry, 1, p, found_at(finding), located);
    device_fetch(device, place, located, sizeof place);
    char cause[256];
    __builtin_snprintf(cause, sizeof cause, format, (long long)place[1] + device->first_row);
    device_fail_in_row(device, place[0], cause);
}

static Pattern import_starts(Arena *arena, Imported *m, const krysp_matrix *given, Faults *faults) {
    Device *device = arena->device;
    Pattern p = {.rows = (Index)given->rows, .columns = (Index)given->rows};
    const Indices starts = upload_indices(m, given->row_start, p.rows + 1LL, given->row_start_bytes);
    p.start = DEVICE_NEW(arena, Offset, p.rows + 1LL);
    MAP(device, copy_start, p.rows + 1LL, starts, p, faults);
    const Faults seen = fetch_faults(device, faults);
    if (seen.first_start != 0)
        device_fail(device, KRYSP_BAD_INPUT,
                    "the first row starts at %lld, but the base of the indices is %d",
                    (long long)seen.first_start + m->base, m->base);
    if (found(seen.falling_start))
        device_fail_in_row(device, found_at(seen.falling_start), "it ends before it starts");
    p.entries = seen.entries;
    return p;
}

static Pattern sorted_pattern(Imported *m, Pattern p) {
    Device *device = m->arena->device;
    if (p.entries > INT32_MAX)
        device_fail(device, KRYSP_BAD_INPUT, "past 2^31 - 1 entries, each row's columns must rise");
    const int bits = bits_below(p.columns);
    uint64_t *key = DEVICE_NEW(&device->scratch, uint64_t, p.entries);
    m->source = DEVICE_NEW(m->arena, Index, p.entries);
    MAP(device, list_given_entry, p.entries, p, bits, key, m->source);
    device_sort(device, key, m->source, p.entries, 2 * bits);
    return pattern_from_keys(m->arena, p.rows, p.columns, key, p.entries, &m->first);
}

static Pattern import_pattern(Imported *m, const krysp_matrix *given) {
    Device *device = m->arena->device;
    Holding *mark = scratch_mark(device);
    Arena *as_given = arena_nested(m->arena);
    Faults *faults = DEVICE_ZEROS(&device->scratch, Faults, 1);
    Pattern p = import_starts(as_given, m, given, faults);
    m->given_entries = p.entries;
    if (p.entries && !(given->columns && given->values))
        device_fail(device, KRYSP_BAD_INPUT, "the columns or the values are NULL");
    p.column = DEVICE_NEW(as_given, Index, p.entries);
    pattern_index(as_given, &p);
    const Indices columns = upload_indices(m, given->columns, p.entries, given->column_bytes);
    MAP(device, copy_column, p.entries, columns, p, faults);
    const Faults seen = fetch_faults(device, faults);
    refuse_entry(device, p, seen.stray_column, "column %lld lies outside the matrix");
    if (found(seen.disorder)) p = sorted_pattern(m, p), arena_release(as_given);
    scratch_release(device, mark);
    return p;
}

/* With `careful`, nothing is written until all the values have passed. */
static void gather_values(Imported *m, const double *values, bool careful) {
    Device *device = m->arena->device;
    const Pattern p = m->matrix.pattern;
    Holding *mark = scratch_mark(device);
    const double *given = upload(m, values, m->given_entries, sizeof *values);
    Faults *faults = DEVICE_ZEROS(&device->scratch, Faults, 1);
    MAP(device, gather_value, p.entries, given, m->first, m->source, careful ? NULL : m->matrix.value,
        faults);
    refuse_entry(device, p, fetch_faults(device, faults).not_finite,
                 "the value in column %lld is NaN or infinite");
    if (careful) MAP(device, gather_value, p.entries, given, m->first, m->source, m->matrix.value, faults);
    scratch_release(device, mark);
    survey_matrix(m->arena, &m->matrix, &m->survey);
}

Imported *import_matrix(Arena *arena, const krysp_matrix *given) {
    Device *device = arena->device;
    if (!given || !given->row_start)
        device_fail(device, KRYSP_BAD_INPUT, "the matrix or its row starts are NULL");
    if (given->rows < 1 || given->rows > INT32_MAX)
        device_fail(device, KRYSP_BAD_INPUT, "a matrix has from 1 to 2^31 - 1 rows, not %lld",
                    (long long)given->rows);
    if (given->base != 0 && given->base != 1)
        device_fail(device, KRYSP_BAD_INPUT, "the base of the indices is 0 or 1, not %d", given->base);
    Imported *m = HOST_NEW(arena, Imported, 1);
    m->arena = arena, m->base = given->base;
    device->first_row = m->base;
    m->matrix = (Matrix){.pattern = import_pattern(m, given), .block = 1};
    m->matrix.value = DEVICE_NEW(arena, double, m->matrix.pattern.entries);
    gather_values(m, given->values, false);
    m->block = pattern_block(device, m->matrix.pattern);
    return m;
}

void import_values(Imported *imported, const double *values) {
    if (!values) device_fail(imported->arena->device, KRYSP_BAD_INPUT, "the values are NULL");
    imported->upload_seconds = 0;
    gather_values(imported, values, true);
}

#endif
