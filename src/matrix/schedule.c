#include "schedule.h"

KERNEL Offset tile_of(Offset position, Offset nodes, Offset tiles) { return position * tiles / nodes; }

/* The greatest level in a range of rows, and the complement of the least. */
typedef struct {
    Offset top, depth;
} Span;

enum { SAMPLES_A_SPAN = 13 };

MAP_KERNEL(sample_levels, Levels levels, const Index *order, Offset nodes, Offset spans, Span *span) {
    Span seen = {0, 0};
    for (Offset k = i * SAMPLES_A_SPAN; k < (i + 1) * SAMPLES_A_SPAN; k++) {
        const Index level = levels.of_node[permuted(order, k * nodes / (spans * SAMPLES_A_SPAN))];
        seen.top = MAX(seen.top, level), seen.depth = MAX(seen.depth, levels.count - level);
    }
    span[i] = seen;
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

/* Microseconds on an H100, for scalars; blocks cost `block` times as much. Only their ratios matter. */
#define FLAT_LEVEL 0.4
#define TILED_LEVEL 0.06
#define TILED_SLICE 0.025      /* more for each slice of a level, */
#define TILED_THROUGHPUT 0.065 /* until a tile can take them no faster */
#define TILE_CROSSING 0.45

enum { FEW_LEVELS = 8, SPANS_A_TILE = 4 };

typedef struct {
    SweepKind kind;
    Index tiles;
    double latency;
} Choice;

static double tiled_latency(const Device *device, Pattern graph, int block, Levels levels, const Span *span,
                            Offset spans, Offset tiles) {
    double visits = 0; /* of a level to a tile */
    for (Offset tile = 0; tile < tiles; tile++) {
        Span whole = {0, 0};
        for (const Span *s = span + tile * spans / tiles; s < span + (tile + 1) * spans / tiles; s++)
            whole = (Span){MAX(whole.top, s->top), MAX(whole.depth, s->depth)};
        visits += (double)(whole.top + whole.depth - levels.count + 1);
    }
    const double half_row = 0.6 * ((double)graph.entries / graph.rows - 1); /* of a slice's longest */
    const double lanes = exp2(ceil(log2(fmax(half_row / SWEEP_STEPS(block), 1))));
    const double slices = ceil(1.04 * graph.rows / visits * lanes / SLOTS),
                 sharing = tiles > device->processors ? 1.1 : 1;
    const double level = fmax(TILED_LEVEL + TILED_SLICE * slices, TILED_THROUGHPUT * slices * sharing);
    return block * level * levels.count + TILE_CROSSING * fmin((double)tiles, levels.count / 3.0);
}

/* Tiles pay if each spans many levels, so that they overlap in time. */
static Choice tiling(Device *device, Pattern graph, int block, Levels levels, const Index *order) {
    Holding *mark = scratch_mark(device);
    const Offset most =
        MIN((block == 1 ? 2 : 1) * (Offset)device->processors, divide_up(graph.rows, 8LL * SLOTS));
    const Offset spans = SPANS_A_TILE * most;
    Span *sampled = DEVICE_NEW(&device->scratch, Span, spans),
         *span = HOST_NEW(&device->scratch, Span, spans);
    MAP(device, sample_levels, spans, levels, order, graph.rows, spans, sampled);
    device_fetch(device, span, sampled, spans * sizeof *span);
    Choice best = {SWEEP_TILED, 1, INFINITY};
    for (Offset tiles = most; tiles > 0; tiles = MIN(tiles - 1 - tiles / 12, device->processors)) {
        const double latency = tiled_latency(device, graph, block, levels, span, spans, tiles);
        if (latency < best.latency) best.tiles = (Index)tiles, best.latency = latency;
    }
    scratch_release(device, mark);

    return best;
}

double schedule_streaming(const Device *device, Pattern graph, int block) {
    return (4.0 * (double)graph.entries * block + 32.0 * graph.rows) * block / (2e4 * device->processors);
}

static Choice choose(Device *device, Pattern graph, int block, Levels levels, SweepKind kind, bool tileable,
                     const Index *order) {
    const Choice flat = {SWEEP_FLAT, 1, FLAT_LEVEL * sqrt(block) * levels.count},
                 by_levels = {SWEEP_LEVELS, 1, flat.latency};
    if (kind == SWEEP_AUTO && !device->gpu)
        return graph.entries / levels.count * block * block >= CPU_WIDE_LEVEL ? by_levels : flat;
    if (kind == SWEEP_LEVELS || (kind == SWEEP_AUTO && levels.count <= FEW_LEVELS &&
                                 graph.entries > 1000000LL * levels.count / block / block))
        return by_levels;
    if (kind == SWEEP_FLAT || !tileable) return flat;
    /* In tiles, more of the streaming hides behind the wait. */
    const Choice tiled = tiling(device, graph, block, levels, order);
    return kind == SWEEP_TILED ||
                   tiled.latency < flat.latency + 0.4 * schedule_streaming(device, graph, block)
               ? tiled
               : flat;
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
