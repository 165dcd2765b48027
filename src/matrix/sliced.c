/* Packs a pattern and its values into slices. */
#include "sliced.h"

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
    Offset slices, steps, entries;
} Extent;

/* Cuts rows [first, end) into slices of that many lanes a row, which follow `at`. Writes them out if
 * `slice` is given, and returns where they end. */
KERNEL Extent cut_group(Pattern p, Part part, Index first, Index end, int log2_lanes, Extent at,
                        Slice *slice) {
    for (Offset row = first; row < end; row += SLOTS >> log2_lanes) {
        const int rows = (int)MIN(SLOTS >> log2_lanes, end - row);
        Index longest = 0, pilot = 0;
        for (int r = 0; r < rows; r++) {
            const Index length = part_length(p, part, row + r);
            if (length > longest) longest = length, pilot = r;
        }
        const Index steps = (Index)((longest + (1LL << log2_lanes) - 1) >> log2_lanes);
        const Slice s = {at.entries,          at.steps,       (Index)row,     steps, (uint8_t)rows,
                         (uint8_t)log2_lanes, (uint8_t)pilot, log2_lanes > 0, 0};
        if (slice) slice[at.slices] = s;
        at.slices++, at.steps += steps, at.entries += (Offset)steps * slice_slots(s);
    }
    return at;
}

/* The fewest lanes that keep within max_steps, or more where that saves enough padding. */
MAP_KERNEL(choose_lanes, Pattern p, Part part, int area, Groups groups, Index max_steps, uint8_t *log2_lanes,
           Offset *extents) {
    const Index first = group_start(groups, p.rows, i), end = group_start(groups, p.rows, i + 1);
    Offset longest = 0, needed = 0;
    for (Index row = first; row < end; row++) {
        const Index length = part_length(p, part, row);
        longest = MAX(longest, length), needed += length;
    }
    int chosen = 0;
    while (1 << chosen < SLOTS && longest > (Offset)max_steps << chosen) chosen++;
    const Extent none = {0, 0, 0};
    Extent best = cut_group(p, part, first, end, chosen, none, NULL);
    for (int more = chosen + 1;
         1 << more <= SLOTS && (best.entries - needed) * area > SLICE_COST * best.slices; more++) {
        const Extent other = cut_group(p, part, first, end, more, none, NULL);
        if ((best.entries - other.entries) * area > SLICE_COST * (other.slices - best.slices))
            best = other, chosen = more;
    }
    log2_lanes[i] = (uint8_t)chosen;
    extents[i] = best.slices, extents[groups.count + i] = best.steps,
    extents[2LL * groups.count + i] = best.entries;
}

/* The three counts were scanned as one array. */
KERNEL Extent extent_before(const Offset *scanned, Offset count, Offset group) {
    const Extent at = {scanned[group], scanned[count + group] - scanned[count],
                       scanned[2 * count + group] - scanned[2 * count]};
    return at;
}

MAP_KERNEL(total_extent, const Offset *scanned, Offset count, Extent *total) {
    *total = extent_before(scanned, count, count);
}

MAP_KERNEL(write_slices, Pattern p, Sliced m, Groups groups, const uint8_t *log2_lanes,
           const Offset *scanned) {
    m.group_slice[i] = scanned[i];
    if (i == groups.count) return;
    cut_group(p, m.part, group_start(groups, p.rows, i), group_start(groups, p.rows, i + 1), log2_lanes[i],
              extent_before(scanned, groups.count, i), m.slice);
}

MAP_KERNEL(write_columns, Pattern p, Sliced m) {
    Slice *slice = m.slice + i / SLOTS;
    const int slot = (int)(i % SLOTS), log2_lanes = slice->log2_lanes, slots = slice->rows << log2_lanes;
    if (slot >= slots) return;
    const Stretch own = stretch_of(p, m.part, slice->first_row + (slot >> log2_lanes));
    const Stretch pilot = stretch_of(p, m.part, slice->first_row + slice->pilot);
    const Offset first_entry = slice->first_entry, first_step = slice->first_step, steps = slice->steps;
    bool irregular = false, wide = false;
    for (Offset step = 0; step < steps; step++) {
        const Offset k = (step << log2_lanes) + (slot & ((1 << log2_lanes) - 1));
        const Index base = p.column[stretch_entry(pilot, step << log2_lanes)];
        const Offset distance = k < own.length ? (Offset)p.column[stretch_entry(own, k)] - base : 0;
        const int16_t low = (int16_t)distance;
        m.low[first_entry + step * slots + slot] = low;
        m.high[first_entry + step * slots + slot] = (int16_t)((distance - low) >> 16);
        if (slot == 0) m.base[first_step + step] = base;
        irregular |= distance != slot, wide |= distance != low;
    }
    if (irregular) slice->irregular = 1;
    if (wide) slice->wide = 1;
}

MAP_KERNEL(write_values, Matrix a, Sliced m) {
    const Slice s = m.slice[i / SLOTS];
    const int slot = (int)(i % SLOTS), area = a.block * a.block;
    if (slot >= slice_slots(s)) return;
    const Stretch own = stretch_of(a.pattern, m.part, s.first_row + (slot >> s.log2_lanes));
    for (Offset step = 0; step < s.steps; step++) {
        const Offset k = (step << s.log2_lanes) + (slot & ((1 << s.log2_lanes) - 1));
        for (int within = 0; within < area; within++) {
            const double value = k < own.length ? a.value[stretch_entry(own, k) * area + within] : 0;
            const Offset at = slice_value_at(s, area, step, within, slot);
            if (m.single)
                ((float *)m.value)[at] = (float)value;
            else
                ((double *)m.value)[at] = value;
        }
    }
}

#if HOST_CODE

void sliced_create(Arena *arena, Sliced *m, Pattern p, int block, Part part, Groups groups, Index max_steps) {
    Device *device = arena->device;
    Holding *mark = scratch_mark(device);
    if (!groups.start) groups.count = (Index)divide_up(p.rows, SLOTS);
    uint8_t *log2_lanes = DEVICE_NEW(&device->scratch, uint8_t, groups.count);
    Offset *extents = DEVICE_NEW(&device->scratch, Offset, 3LL * groups.count + 1);
    Extent *summed = DEVICE_NEW(&device->scratch, Extent, 1), total;
    MAP(device, choose_lanes, groups.count, p, part, block * block, groups, max_steps, log2_lanes, extents);
    device_scan(device, extents, 3LL * groups.count + 1);
    MAP(device, total_extent, 1, extents, groups.count, summed);
    device_fetch(device, &total, summed, sizeof total);

    *m = (Sliced){
        .rows = p.rows, .block = block, .part = part, .slices = total.slices, .entries = total.entries};
    m->slice = DEVICE_NEW(arena, Slice, total.slices);
    m->group_slice = DEVICE_NEW(arena, Offset, groups.count + 1LL);
    m->base = DEVICE_NEW(arena, Index, total.steps);
    m->low = DEVICE_NEW(arena, int16_t, total.entries);
    m->high = DEVICE_NEW(arena, int16_t, total.entries);
    MAP(device, write_slices, groups.count + 1LL, p, *m, groups, log2_lanes, extents);
    MAP(device, write_columns, m->slices * SLOTS, p, *m);
    scratch_release(device, mark);
}

/* A small matrix spreads its rows over more lanes, until the GPU is full. */
void sliced_create_for_product(Arena *arena, Sliced *m, Pattern p, int block, Part part) {
    const Device *device = arena->device;
    const Offset steps_to_fill = p.entries / (1024LL * device->processors),
                 fewest = block == 1 ? TUNE("K_STEPS", 8) : 2;
    const Index max_steps = device->gpu ? (Index)MIN(MAX(steps_to_fill, fewest), 256) : INT32_MAX;
    sliced_create(arena, m, p, block, part, (Groups){0}, max_steps);
}

void sliced_fill(Arena *arena, Sliced *m, const Matrix *a, bool single) {
    if (!m->value_store[single])
        m->value_store[single] = arena_device_bytes(arena, m->entries * m->block * m->block,
                                                    single ? sizeof(float) : sizeof(double));
    m->single = single, m->value = m->value_store[single];
    MAP(arena->device, write_values, m->slices * SLOTS, *a, *m);
    device_settle(arena->device);
}

#endif
