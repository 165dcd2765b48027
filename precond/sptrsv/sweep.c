/* Lays a triangle out for its schedule, and starts the sweep that suits it. */
#include "sweep.h"

/* The first slice whose group has at least this key. */
KERNEL Offset slice_from_key(Schedule s, Sliced m, uint64_t key) {
    return m.group_slice[lower_bound_key(s.group_key, 0, s.groups.count, key)];
}

MAP_KERNEL(find_stage, Schedule s, Sliced m, Offset keys_a_stage, Offset *first) {
    first[i] = slice_from_key(s, m, i * keys_a_stage);
}

MAP_KERNEL(flag_step_start, Schedule s, Sliced m, Offset *flag) {
    const Offset first = slice_from_key(s, m, s.group_key[i]);
    for (Offset slice = m.group_slice[i]; slice < m.group_slice[i + 1]; slice++)
        flag[slice] = (slice - first) % SLICES_A_STEP == 0;
}

KERNEL const Offset *tile_bounds(Sweep sweep, Index tiles, Offset slice) {
    return sweep.stage_slice + lower_bound_offset(sweep.stage_slice, 1, tiles, slice + 1) - 1;
}

/* Slice k is in step started[k + 1], counting from 1. */
MAP_KERNEL(write_gate, Sweep sweep, Index tiles, const Offset *started) {
    const Offset *tile = tile_bounds(sweep, tiles, i), direction = sweep.triangle.part == PART_UPPER ? -1 : 1;
    Gate gate = {(int)(direction * started[i + 1] & (TILE_WARPS - 1)), 0, 0, 0};
    for (Offset slice = MAX(tile[0], i - TILE_WARPS); slice < MIN(tile[1], i + TILE_WARPS); slice++) {
        const Offset distance = direction * (started[slice + 1] - started[i + 1]);
        gate.earlier += distance == -1, gate.own += distance == 0, gate.later += distance == 1;
    }
    note_gate(sweep.triangle.slice + i, gate);
}

/* The other slices of a step may already be overwriting the ring's oldest places. */
MAP_KERNEL(point_into_ring, Sweep sweep, Index tiles) {
    const Sliced m = sweep.triangle;
    const Slice s = m.slice[i / SLOTS];
    const int slot = (int)(i % SLOTS), reach = RING_NODES(m.block) - SLICES_A_STEP * SLOTS;
    if (slot >= slice_slots(s) || s.steps > SWEEP_STEPS(m.block)) return;
    const Offset *tile = tile_bounds(sweep, tiles, i / SLOTS), node = s.first_row + (slot >> s.log2_lanes);
    const Slice last = m.slice[tile[1] - 1];
    const Offset lowest = MAX(m.slice[tile[0]].first_row, node - reach + 1),
                 end = MIN(last.first_row + last.rows, node + reach);
    for (Offset step = 0; step < s.steps; step++) {
        Index *column = m.column + slice_first_entry(s, LOG2_SWEEP_GRAIN) +
                        step * slice_stride(s, LOG2_SWEEP_GRAIN) + slot;
        if (*column >= lowest && *column < end) *column = (Index)~ring_place(m.block, *column);
    }
}

VECTOR_KERNEL(make_pending, Halt, double *out) { out[i] = pending(); }

#if HOST_CODE

static void find_gates(Arena *arena, Sweep *sweep) {
    Device *device = arena->device;
    const Schedule *s = sweep->schedule;
    const Offset slices = sweep->triangle.slices;
    sweep->stage_slice = DEVICE_NEW(arena, Offset, s->stages + 1LL);
    sweep->tickets = DEVICE_ZEROS(arena, unsigned, MAX_WIDTH);
    Offset *started = DEVICE_NEW(&device->scratch, Offset, slices + 1);
    MAP(device, find_stage, s->stages + 1LL, *s, sweep->triangle, s->levels, sweep->stage_slice);
    MAP(device, flag_step_start, s->groups.count, *s, sweep->triangle, started);
    device_scan(device, started, slices + 1);
    MAP(device, write_gate, slices, *sweep, s->stages, started);
    MAP(device, point_into_ring, slices * SLOTS, *sweep, s->stages);
}

static void find_levels(Arena *arena, Sweep *sweep) {
    Device *device = arena->device;
    const Offset count = sweep->schedule->stages + 1LL;
    Offset *first = DEVICE_NEW(&device->scratch, Offset, count);
    sweep->stage_slice = HOST_NEW(arena, Offset, count);
    MAP(device, find_stage, count, *sweep->schedule, sweep->triangle, 1, first);
    device_fetch(device, sweep->stage_slice, first, count * sizeof *first);
}

void sweep_create(Arena *arena, Sweep *sweep, const Schedule *schedule, Pattern p, int block, Part part,
                  int share) {
    Device *device = arena->device;
    *sweep = (Sweep){.schedule = schedule, .share = share};
    /* A wide level keeps the GPU busy with a lane to a row; a narrow one is over sooner with many. */
    const Offset steps_to_fill = p.entries / (2048LL * device->processors * schedule->levels);
    const Index steps = schedule->kind == SWEEP_TILED
                            ? SWEEP_STEPS(block)
                            : (Index)MIN(256, MAX(4 * steps_to_fill, SWEEP_STEPS(block)));
    const bool polls = sweep_polls(device, schedule);
    const Packing for_gpu = {steps, polls ? LOG2_SWEEP_GRAIN : LOG2_SLOTS, polls};
    sliced_create(arena, &sweep->triangle, p, block, part, schedule->groups,
                  device->gpu ? for_gpu : cpu_packing());
    Holding *mark = scratch_mark(device);
    if (polls && schedule->kind == SWEEP_TILED) find_gates(arena, sweep);
    if (schedule->kind == SWEEP_LEVELS) find_levels(arena, sweep);
    scratch_release(device, mark);
}

static void run_by_levels(const Sweep *sweep, const Batch *batch, const Product *product, const Dots *dots) {
    const Index levels = sweep->schedule->levels;
    Dots running = dots ? *dots : (Dots){0};
    for (Index k = 0; k < levels; k++, running.accumulate = true) {
        const Offset *slice = sweep->stage_slice + (sweep->triangle.part == PART_UPPER ? levels - 1 - k : k);
        sliced_product_range(&sweep->triangle, batch, product, dots ? &running : NULL, slice[0], slice[1]);
    }
}

#if KRYSP_CUDA
/* A warp that polls works on one column, so the dots of several take a pass of their own. */
static void run_polling(const Sweep *sweep, const Batch *batch, SweepVectors v, const Dots *dots) {
    const bool fused = dots && batch->log2_width == 0 && !v.order;
    (sweep->schedule->kind == SWEEP_TILED ? tiled_sweep_on_gpu
                                          : flat_sweep_on_gpu)(sweep, batch, v, fused ? *dots : (Dots){0});
    if (!fused)
        take_dots(batch, sweep->triangle.rows * sweep->triangle.block, v.order ? v.ordered_out : v.out, dots);
}
#endif

void sweep_run(const Sweep *sweep, const Batch *batch, SweepVectors v, const Dots *dots) {
    const Product product = {
        .x = v.out, .y = v.out, .alpha = -1, .beta = 1, .add = v.in, .add_blocks = v.blocks};
    if (sweep->schedule->kind == SWEEP_LEVELS)
        run_by_levels(sweep, batch, &product, dots);
    else if (!RAN_ON_GPU(batch->device, run_polling(sweep, batch, v, dots)))
        sliced_product_in_order(&sweep->triangle, batch, &product, dots, sweep->triangle.part == PART_UPPER);
}

void sweep_prepare(const Sweep *sweep, const Batch *batch, double *out) {
    if (sweep_polls(batch->device, sweep->schedule))
        VECTOR(batch, make_pending, (Offset)sweep->triangle.rows * sweep->triangle.block, out);
}

#endif
