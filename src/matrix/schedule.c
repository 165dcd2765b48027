#include "schedule.h"

KERNEL Offset tile_of(Offset position, Offset nodes, Offset tiles) { return position * tiles / nodes; }

/* span[2 tile] and span[2 tile + 1] become the greatest level and the complement of the least. */
MAP_KERNEL(span_levels, Levels levels, const Index *order, Offset nodes, Offset tiles, Offset samples,
           Offset *span) {
    const Offset position = i * nodes / samples, tile = tile_of(position, nodes, tiles);
    const Index level = levels.of_node[permuted(order, position)];
    atomic_max(span + 2 * tile, level), atomic_max(span + 2 * tile + 1, levels.count - level);
}

MAP_KERNEL(key_by_stage, Levels levels, const Index *order, Offset nodes, Offset tiles, uint64_t *key) {
    key[i] = tile_of(i, nodes, tiles) * levels.count + levels.of_node[order[i]];
}

MAP_KERNEL(flag_group_start, const uint64_t *key, Offset *flag) {
    flag[i] = (i - lower_bound_key(key, 0, i, key[i])) % SLOTS == 0;
}

MAP_KERNEL(write_group, const uint64_t *key, const Offset *group, Offset nodes, Schedule s) {
    if (i < nodes && group[i + 1] == group[i]) return;
    s.groups.start[group[i]] = (Index)i;
    if (i < nodes) s.group_key[group[i]] = key[i];
}

MAP_KERNEL(key_by_level, Index levels, uint64_t *key, Index *row) { key[i] %= levels, row[i] = (Index)i; }

#if HOST_CODE

/* Microseconds on an H100; only their ratios matter. */
#define FLAT_LEVEL 0.45
#define TILED_LEVEL 0.07
#define TILED_SLICE 0.03
#define TILE_CROSSING 0.7

enum { FEW_LEVELS = 8, CPU_WIDE_LEVEL = 4096 };

typedef struct {
    SweepKind kind;
    Index tiles;
    double latency;
} Choice;

static double slices_of(Pattern graph, int block) {
    return fmax(graph.rows, (double)graph.entries / (block == 1 ? 7 : 2)) / SLOTS;
}

/* Tiles pay if each spans many levels, so that they overlap in time. */
static Choice tiling(Device *device, Pattern graph, int block, Levels levels, const Index *order) {
    const double slices = slices_of(graph, block);
    const int wanted = TUNE("K_TILES", 0)          ? TUNE("K_TILES", 0)
                       : slices / levels.count < 4 ? 1
                                                   : (int)(2 * slices / levels.count);
    const Index tiles = MIN(MIN(wanted, TUNE("K_MAXTILES", 2) * device->processors), graph.rows);
    double segments = levels.count;
    if (tiles > 1) {
        Holding *mark = scratch_mark(device);
        Offset *span = DEVICE_ZEROS(&device->scratch, Offset, 2LL * tiles),
               *seen = HOST_NEW(&device->scratch, Offset, 2LL * tiles);
        const Offset samples = MIN(graph.rows, 61LL * tiles);
        MAP(device, span_levels, samples, levels, order, graph.rows, tiles, samples, span);
        device_fetch(device, seen, span, 2 * sizeof *span * tiles);
        segments = 0;
        for (Offset tile = 0; tile < tiles; tile++)
            segments += (double)(seen[2 * tile] + seen[2 * tile + 1] - levels.count + 1);
        scratch_release(device, mark);
    }
    return (Choice){SWEEP_TILED, tiles,
                    levels.count * fmax(TILED_LEVEL, TILED_SLICE * slices / segments) +
                        TILE_CROSSING * tiles};
}

static Choice choose(Device *device, Pattern graph, int block, Levels levels, SweepKind kind, bool tileable,
                     const Index *order) {
    const Choice flat = {SWEEP_FLAT, 1, FLAT_LEVEL * levels.count},
                 by_levels = {SWEEP_LEVELS, 1, flat.latency};
    if (kind == SWEEP_AUTO && !device->gpu)
        return graph.rows / levels.count >= CPU_WIDE_LEVEL ? by_levels : flat;
    if (kind == SWEEP_LEVELS || (kind == SWEEP_AUTO && levels.count <= FEW_LEVELS &&
                                 graph.entries > 1000000LL * levels.count / block / block))
        return by_levels;
    if (kind == SWEEP_FLAT || !tileable) return flat;
    const Choice tiled = tiling(device, graph, block, levels, order);
    return kind == SWEEP_TILED || tiled.latency < flat.latency ? tiled : flat;
}

double schedule_latency(Device *device, Pattern graph, int block, Levels levels) {
    return choose(device, graph, block, levels, SWEEP_AUTO, true, NULL).latency;
}

Schedule *schedule_create(Arena *arena, Pattern graph, int block, Levels levels, SweepKind kind,
                          bool tileable, Index *order) {
    Device *device = arena->device;
    const Offset nodes = graph.rows;
    const Choice choice = choose(device, graph, block, levels, kind, tileable, order);
    Schedule *s = HOST_NEW(arena, Schedule, 1);
    s->kind = choice.kind, s->levels = levels.count,
    s->stages = choice.kind == SWEEP_TILED ? choice.tiles : levels.count;

    Holding *mark = scratch_mark(device);
    uint64_t *key = DEVICE_NEW(&device->scratch, uint64_t, nodes);
    MAP(device, key_by_stage, nodes, levels, order, nodes, choice.tiles, key);
    device_sort(device, key, order, nodes, bits_below((Offset)choice.tiles * levels.count));

    Offset *group = DEVICE_NEW(&device->scratch, Offset, nodes + 1);
    MAP(device, flag_group_start, nodes, key, group);
    s->groups.count = (Index)device_scan_total(device, group, nodes);
    s->groups.start = DEVICE_NEW(arena, Index, s->groups.count + 1LL);
    s->group_key = DEVICE_NEW(arena, uint64_t, s->groups.count);
    MAP(device, write_group, nodes + 1, key, group, nodes, *s);

    if (choice.tiles > 1) {
        s->by_level = DEVICE_NEW(arena, Index, nodes);
        MAP(device, key_by_level, nodes, levels.count, key, s->by_level);
        device_sort(device, key, s->by_level, nodes, bits_below(levels.count));
    }
    scratch_release(device, mark);
    return s;
}

#endif
