/* Packs a pattern and its values into slices. */
#include "sliced.h"
#include "block.h"

enum { SLICE_COST = 64 }; /* a slice's fixed work, in entries */

KERNEL Index part_length(Pattern p, Part part, Offset row) {
    if (part == PART_LOWER) return p.below[row];
    return row_length(p, row) - (part == PART_ALL ? 0 : part == PART_UPPER ? p.below[row] + 1 : 1);
}

/* One row's share of a part. */
typedef struct {
    Offset first;
    Index length, skipped; /* entries from `skipped` on lie one place further */
} Stretch;

KERNEL Stretch stretch_of(Pattern p, Part part, Offset row) {
    const Stretch s = {part == PART_UPPER ? diagonal_entry(p, row) + 1 : p.start[row],
                       part_length(p, part, row), part == PART_OFF_DIAGONAL ? p.below[row] : INT32_MAX};
    return s;
}

KERNEL Offset stretch_entry(Stretch s, Offset k) { return s.first + k + (k >= s.skipped); }

KERNEL Index group_start(Groups groups, Index rows, Offset group) {
    return groups.start ? groups.start[group] : (Index)MIN(group * SLOTS, rows);
}

typedef struct {
    Offset slices, grains;
} Extent;

/* Cuts rows [first, end) into slices of that many lanes a row, which follow `at`, and returns where they
 * end. Given `pilots`, writes them out, with each one's longest row: its columns are the bases. */
KERNEL Extent cut_group(Pattern p, Sliced m, Index first, Index end, int log2_lanes, Extent at,
                        uint8_t *pilots) {
    for (Offset row = first; row < end; row += SLOTS >> log2_lanes) {
        const int rows = (int)MIN(SLOTS >> log2_lanes, end - row), log2_grain = m.packing.log2_grain;
        Index longest = 0, pilot = 0;
        for (int r = 0; r < rows; r++) {
            const Index length = part_length(p, m.part, row + r);
            if (length > longest) longest = length, pilot = r;
        }
        const Index steps = (Index)((longest + (1LL << log2_lanes) - 1) >> log2_lanes);
        const Slice s = {
            (uint32_t)at.grains, (Index)row,          steps,
            (uint8_t)rows,       (uint8_t)log2_lanes, {m.packing.whole_columns, m.packing.whole_columns}};
        if (pilots) m.slice[at.slices] = s, pilots[at.slices] = (uint8_t)pilot;
        at.slices++, at.grains += (Offset)steps * (slice_stride(s, log2_grain) >> log2_grain);
    }
    return at;
}

typedef struct {
    Extent extent;
    Offset longest_row;
} Totals;

/* The fewest lanes that keep within max_steps, or more where that saves enough padding. */
MAP_KERNEL(choose_lanes, Pattern p, Sliced m, Groups groups, uint8_t *log2_lanes, Offset *extents,
           Totals *totals) {
    const Index first = group_start(groups, p.rows, i), end = group_start(groups, p.rows, i + 1);
    const Offset area = (Offset)m.block * m.block, grain = 1 << m.packing.log2_grain;
    Offset longest = 0, needed = 0;
    for (Index row = first; row < end; row++) {
        const Index length = part_length(p, m.part, row);
        longest = MAX(longest, length), needed += length;
    }
    int chosen = 0;
    while (chosen < LOG2_SLOTS && longest > (Offset)m.packing.max_steps << chosen) chosen++;
    const Extent none = {0, 0};
    Extent best = cut_group(p, m, first, end, chosen, none, NULL);
    for (int more = chosen + 1;
         more <= LOG2_SLOTS && (best.grains * grain - needed) * area > SLICE_COST * best.slices; more++) {
        const Extent other = cut_group(p, m, first, end, more, none, NULL);
        if ((best.grains - other.grains) * grain * area > SLICE_COST * MAX(other.slices - best.slices, 1))
            best = other, chosen = more;
    }
    log2_lanes[i] = (uint8_t)chosen;
    extents[i] = best.slices, extents[groups.count + i] = best.grains;
    if (longest > (Offset)m.packing.max_steps * SLOTS) atomic_max(&totals->longest_row, longest);
}

/* The two counts were scanned as one array. */
KERNEL Extent extent_before(const Offset *scanned, Offset count, Offset group) {
    const Extent at = {scanned[group], scanned[count + group] - scanned[count]};
    return at;
}

MAP_KERNEL(total_extent, const Offset *scanned, Offset count, Totals *totals) {
    totals->extent = extent_before(scanned, count, count);
}

MAP_KERNEL(write_slices, Pattern p, Sliced m, Groups groups, const uint8_t *log2_lanes, const Offset *scanned,
           uint8_t *pilots) {
    m.group_slice[i] = scanned[i];
    if (i == groups.count) return;
    cut_group(p, m, group_start(groups, p.rows, i), group_start(groups, p.rows, i + 1), log2_lanes[i],
              extent_before(scanned, groups.count, i), pilots);
}

/* A slot's row, which is empty in the padding. */
KERNEL Stretch slot_stretch(Pattern p, Part part, Slice s, int slot) {
    const Stretch none = {0, 0, 0};
    return slot < slice_slots(s) ? stretch_of(p, part, s.first_row + (slot >> s.log2_lanes)) : none;
}

KERNEL Offset slot_entry(Slice s, int slot, Offset step) {
    return (step << s.log2_lanes) + (slot & ((1 << s.log2_lanes) - 1));
}

/* Whether a row may pass over a step, to keep in line with its neighbours. A sweep could not: its
 * padding would read an unknown that is not solved yet. */
KERNEL bool allows_gaps(Sliced m, Slice s) {
    return !m.packing.whole_columns && s.log2_lanes == 0 && m.part != PART_LOWER && m.part != PART_UPPER;
}

enum { FEWEST_STEPS_TO_SHARE = 64 };

/* A dense row is written by 32 warps, where one would outlast all the other slices. */
KERNEL int log2_writers(Sliced m) {
    return m.most_steps > FEWEST_STEPS_TO_SHARE && m.most_steps > m.slices / SLOTS ? LOG2_SLOTS : 0;
}

KERNEL Offset writing_threads(Sliced m) { return m.slices * SLOTS << log2_writers(m); }

/* What a thread writes: steps [first, end) of a slot. */
typedef struct {
    Offset slice, first, end;
    int slot;
} Task;

KERNEL Task task_of(Sliced m, Offset thread) {
    const int log2_shares = log2_writers(m);
    const Offset slice = thread / SLOTS >> log2_shares, share = thread / SLOTS & ((1 << log2_shares) - 1),
                 steps = m.slice[slice].steps;
    Task task = {slice, 0, share ? 0 : steps, (int)(thread % SLOTS)};
    if (m.slice[slice].log2_lanes == LOG2_SLOTS)
        task.first = share * steps >> log2_shares, task.end = (share + 1) * steps >> log2_shares;
    return task;
}

/* A first pass notes how each slice's columns can be stored, and a second stores them. */
MAP_KERNEL(write_columns, Pattern p, Sliced m, const uint8_t *pilots, bool store) {
    const Task task = task_of(m, i);
    Slice *slice = m.slice + task.slice;
    const Slice s = {slice->first, slice->first_row, slice->steps, slice->rows, slice->log2_lanes, {0, 0}};
    const int slot = task.slot, stride = slice_stride(s, m.packing.log2_grain),
              pilot_row = pilots[task.slice];
    if (slot >= stride || task.first == task.end) return;
    if (store && !slice->note[NOTE_IRREGULAR]) return;
    const bool whole = store && slice->note[NOTE_WHOLE], gaps = allows_gaps(m, s);
    const Stretch own = slot_stretch(p, m.part, s, slot),
                  pilot = stretch_of(p, m.part, s.first_row + pilot_row);
    void *stored = store ? slice_columns(&m, s, spared_before(&m, task.slice), m.packing.log2_grain) : NULL;
    bool irregular = false, far = false;
    Offset in_line = task.first; /* entries that have followed the slots */
    for (Offset step = task.first; step < task.end; step++) {
        const Offset k = slot_entry(s, slot, step), next = slot_entry(s, slot, in_line);
        const Index padding = p.column[stretch_entry(pilot, step << s.log2_lanes)],
                    base = padding - (pilot_row << s.log2_lanes);
        const Index column = k < own.length ? p.column[stretch_entry(own, k)] : padding;
        const Offset distance = (Offset)column - base, following = (Offset)base + slot;
        if (next < own.length && p.column[stretch_entry(own, next)] == following)
            in_line++;
        else
            irregular |= !gaps || following < 0 || following >= p.columns;
        far |= distance != (Distance)distance;
        if (whole)
            ((Index *)stored)[step * stride + slot] = column;
        else if (store)
            ((Distance *)stored)[step * stride + slot] = (Distance)distance;
        else if (slot == 0)
            m.base[s.first + step] = base;
    }
    if (!store && (irregular || slot_entry(s, slot, in_line) < own.length)) slice->note[NOTE_IRREGULAR] = 1;
    if (!store && far) slice->note[NOTE_WHOLE] = 1;
}

MAP_KERNEL(count_spared, Sliced m, Offset *spared) {
    Slice *s = m.slice + i;
    s->note[NOTE_WHOLE] &= s->note[NOTE_IRREGULAR];
    spared[i] = (Offset)(2 - s->note[NOTE_IRREGULAR] - s->note[NOTE_WHOLE]) * s->steps *
                (slice_stride(*s, m.packing.log2_grain) >> m.packing.log2_grain);
}

MAP_KERNEL(write_spared, Sliced m, const Offset *spared) { m.spared[i] = (uint32_t)spared[i]; }

MAP_KERNEL(claim_windows, Sliced m) {
    const Slice s = m.slice[i];
    if (!slice_is_long(s, m.packing)) return;
    for (Offset window = divide_up(s.first, WINDOW_STEPS); window < (s.first + s.steps) / WINDOW_STEPS;
         window++)
        m.window_slice[window] = (Index)i;
}

KERNEL void scaled_block(int b, Matrix a, Multipliers scales, Offset row, Offset entry, double *value) {
    double unscaled[MAX_BLOCK_AREA];
    block_copy(b, a.value + entry * b * b, value);
    if (scales.left)
        block_copy(b, value, unscaled), block_product(b, scales.left + row * b * b, unscaled, value);
    if (scales.right)
        block_copy(b, value, unscaled),
            block_product(b, unscaled, scales.right + (Offset)a.pattern.column[entry] * b * b, value);
}

KERNEL void write_slot(int b, Matrix a, Multipliers scales, Sliced m, Task task) {
    const Slice s = m.slice[task.slice];
    const int slot = task.slot;
    if (slot >= slice_stride(s, m.packing.log2_grain) || task.first == task.end) return;
    const Stretch own = slot_stretch(a.pattern, m.part, s, slot);
    const bool has_gaps = own.length < s.steps && allows_gaps(m, s) && !s.note[NOTE_IRREGULAR];
    for (Offset step = task.first, taken = step; step < task.end; step++) {
        const Offset k = slot_entry(s, slot, taken), entry = stretch_entry(own, k);
        double value[MAX_BLOCK_AREA] = {0};
        if (k < own.length && (!has_gaps || a.pattern.column[entry] == m.base[s.first + step] + slot))
            scaled_block(b, a, scales, s.first_row + (slot >> s.log2_lanes), entry, value), taken++;
        for (int within = 0; within < b * b; within++) {
            const Offset at = slice_value_at(s, m.packing.log2_grain, b * b, step, within) + slot;
            if (m.single)
                ((float *)m.value)[at] = (float)value[within];
            else
                ((double *)m.value)[at] = value[within];
        }
    }
}

/* Scalars have a kernel of their own, which needs few registers. */
MAP_KERNEL(write_scalars, Matrix a, Multipliers scales, Sliced m) {
    write_slot(1, a, scales, m, task_of(m, i));
}

MAP_KERNEL(write_blocks, Matrix a, Multipliers scales, Sliced m) {
    WITH_BLOCK(a.block, write_slot, a, scales, m, task_of(m, i));
}

#if HOST_CODE

/* Finds how each slice's columns can be stored. Returns the grains of Distances that this spares. */
static Offset shorten_columns(Arena *arena, Sliced *m, Pattern p, const uint8_t *pilots) {
    Device *device = arena->device;
    m->base = DEVICE_NEW(arena, Index, m->entries >> m->packing.log2_grain);
    MAP(device, write_columns, writing_threads(*m), p, *m, pilots, false);
    Offset *spared = DEVICE_NEW(&device->scratch, Offset, m->slices + 1);
    MAP(device, count_spared, m->slices, *m, spared);
    const Offset total = device_scan_total(device, spared, m->slices);
    m->spared = DEVICE_NEW(arena, uint32_t, m->slices);
    MAP(device, write_spared, m->slices, *m, spared);
    return total;
}

void sliced_create(Arena *arena, Sliced *m, Pattern p, int block, Part part, Groups groups, Packing packing) {
    Device *device = arena->device;
    *m = (Sliced){.rows = p.rows, .block = block, .part = part, .packing = packing};
    Holding *mark = scratch_mark(device);
    if (!groups.start) groups.count = (Index)divide_up(p.rows, SLOTS);
    uint8_t *log2_lanes = DEVICE_NEW(&device->scratch, uint8_t, groups.count);
    Offset *extents = DEVICE_NEW(&device->scratch, Offset, 2LL * groups.count + 1);
    Totals *summed = DEVICE_ZEROS(&device->scratch, Totals, 1), totals;
    MAP(device, choose_lanes, groups.count, p, *m, groups, log2_lanes, extents, summed);
    device_scan(device, extents, 2LL * groups.count + 1);
    MAP(device, total_extent, 1, extents, groups.count, summed);
    device_fetch(device, &totals, summed, sizeof totals);
    if (totals.extent.grains > INT32_MAX)
        device_fail(device, KRYSP_OUT_OF_MEMORY, "a matrix or a factor has more than 1.7e10 entries");

    m->slices = totals.extent.slices, m->entries = totals.extent.grains << m->packing.log2_grain;
    m->most_steps = (Index)divide_up(totals.longest_row, SLOTS);
    m->slice = DEVICE_NEW(arena, Slice, m->slices);
    m->group_slice = DEVICE_NEW(arena, Offset, groups.count + 1LL);
    uint8_t *pilots = DEVICE_NEW(&device->scratch, uint8_t, m->slices);
    MAP(device, write_slices, groups.count + 1LL, p, *m, groups, log2_lanes, extents, pilots);
    const Offset spared = m->packing.whole_columns ? 0 : shorten_columns(arena, m, p, pilots);
    m->column = DEVICE_NEW(arena, Index, m->entries - (spared << m->packing.log2_grain) / 2);
    MAP(device, write_columns, writing_threads(*m), p, *m, pilots, true);
    scratch_release(device, mark);
    if (block > 1 || packing.log2_grain != LOG2_SLOTS ||
        !slice_is_long((Slice){.steps = m->most_steps}, packing))
        return;
    m->window_sums = DEVICE_NEW(arena, double, 2 * window_sums_count(m));
    m->window_slice = DEVICE_FILLED(arena, Index, window_count(m), 0xff);
    MAP(device, claim_windows, m->slices, *m);
}

/* A small matrix spreads its rows over more lanes, until the GPU is full. It stays in cache, so its
 * columns are left whole. */
void sliced_create_for_columns(Arena *arena, Sliced *m, Pattern p, int block, Part part, int log2_width) {
    const Device *device = arena->device;
    const Offset steps_to_fill = (p.entries << MAX(log2_width - 1, 0)) / (1024LL * device->processors),
                 fewest = block == 1 ? 8 : 2;
    const Packing for_gpu = {(Index)MIN(MAX(steps_to_fill, fewest), 256), LOG2_SLOTS, steps_to_fill < fewest};
    sliced_create(arena, m, p, block, part, (Groups){0}, device->gpu ? for_gpu : cpu_packing());
}

void sliced_create_for_product(Arena *arena, Sliced *m, Pattern p, int block, Part part) {
    sliced_create_for_columns(arena, m, p, block, part, 0);
}

void sliced_fill(Arena *arena, Sliced *m, const Matrix *a, bool single) {
    sliced_fill_scaled(arena, m, a, (Multipliers){0}, single);
}

void sliced_fill_scaled(Arena *arena, Sliced *m, const Matrix *a, Multipliers scales, bool single) {
    if (!m->value_store[single])
        m->value_store[single] = arena_device_bytes(arena, m->entries * m->block * m->block,
                                                    single ? sizeof(float) : sizeof(double));
    m->single = single, m->value = m->value_store[single];
    if (m->block == 1)
        MAP(arena->device, write_scalars, writing_threads(*m), *a, scales, *m);
    else
        MAP(arena->device, write_blocks, writing_threads(*m), *a, scales, *m);
    device_settle(arena->device);
}

#endif
