/* Level sets and greedy colouring. Each node waits for its earlier neighbours. */
#include "ordering.h"

/* The gap of a node is the distance back to its nearest earlier neighbour. A root has none. */
typedef struct {
    Halt halt;
    double gaps, squares, roots, dense_entries;
} Gaps;

KERNEL void note_gaps(Gaps *g, const double *sum) {
    g->gaps = sum[0], g->squares = sum[1], g->roots = sum[2], g->dense_entries = sum[3];
}

SUM_KERNEL(sum_gaps, Gaps, 4, note_gaps(s, sum), Pattern graph, const Index *place) {
    const Offset first = graph.start[i], end = graph.start[i + 1];
    const Offset own = lower_bound_index(graph.column, first, end, (Index)i);
    Index gap = INT32_MAX;
    for (Offset e = MAX(own - 1, first); e < MIN(own + 2, end); e++) {
        const Index back = permuted(place, i) - permuted(place, graph.column[e]);
        if (back > 0) gap = MIN(gap, back);
    }
    if (gap < INT32_MAX) sum[0] += gap, sum[1] += (double)gap * gap;
    sum[2] += gap == INT32_MAX;
    if (is_dense_row(graph, i)) sum[3] += (double)(end - first);
}

typedef struct {
    Index next, level;
} Climb;

WAVE_KERNEL(find_level, Climb, Pattern graph, const Index *order, const Index *place, Index *level,
            Offset *count) {
    const Index node = permuted(order, i), length = row_length(graph, node);
    for (const Index *neighbour = graph.column + graph.start[node]; state->next < length; state->next++) {
        const Index other = neighbour[state->next];
        if (!place && other >= node) break;
        if (place && place[other] >= i) continue;
        const Index below = peek_index(level + other);
        if (below == PENDING_INDEX) return false;
        state->level = MAX(state->level, below + 1);
    }
    publish_index(level + node, state->level);
    atomic_max(count, state->level + 1);
    return true;
}

/* The colours [first, first + 64) that neighbours have taken. */
typedef struct {
    Index next, first;
    uint64_t taken;
} Palette;

WAVE_KERNEL(find_colour, Palette, Pattern graph, Index *colour, Offset *count) {
    for (;; state->first += 64, state->next = 0, state->taken = 0) {
        for (const Index *neighbour = graph.column + graph.start[i]; neighbour[state->next] < i;
             state->next++) {
            const Index theirs = peek_index(colour + neighbour[state->next]);
            if (theirs == PENDING_INDEX) return false;
            if ((uint32_t)(theirs - state->first) < 64) state->taken |= 1ULL << (theirs - state->first);
        }
        if (~state->taken) break;
    }
    Index own = state->first;
    while (state->taken >> (own - state->first) & 1) own++;
    publish_index(colour + i, own);
    atomic_max(count, own + 1);
    return true;
}

/* Dense rows come last, where they bring no fill. */
MAP_KERNEL(key_by_colour, Pattern graph, const Index *level, Index colours, uint64_t *key, Index *node) {
    key[i] = is_dense_row(graph, i) ? colours : level[i] % colours, node[i] = (Index)i;
}

TEST_KERNEL(spoils_folding, Pattern graph, const Index *level, Index colours) {
    const Index row = row_of(graph, i), column = graph.column[i];
    return column < row ? (level[row] - level[column]) % colours == 0
                        : column == row && is_dense_row(graph, row);
}

MAP_KERNEL(take_colour, Index colours, Index *level) { level[i] %= colours; }

#if HOST_CODE

/* Microseconds on an H100, and on a core of its host with the copies. */
#define GPU_LEVEL 0.45
#define GPU_NEIGHBOUR 0.25         /* of a dense row, for a thread */
#define GPU_SHARED_NEIGHBOUR 0.012 /* for a warp */
#define HOST_START 600
#define HOST_ENTRY 0.004

/* A GPU waits for each level, and gives a node to one thread, or the level of a hub to a warp. A path through
 * nearest neighbours meets a gap in proportion to its length, so it takes n gaps / squares steps, unless a
 * root ends it. That is the depth of a chain or a grid. */
static bool gpu_is_quicker(Pattern graph, Gaps g, bool colours) {
    const double depth = graph.rows / (g.squares / fmax(g.gaps, 1) + g.roots);
    return GPU_LEVEL * depth + (colours ? GPU_NEIGHBOUR : GPU_SHARED_NEIGHBOUR) * g.dense_entries <
           HOST_START + HOST_ENTRY * (double)graph.entries;
}

static Levels search(Arena *arena, Pattern given, bool colours, const Index *given_order,
                     const Index *given_place) {
    Device *device = arena->device;
    Index *of_node = DEVICE_NEW(arena, Index, given.rows);
    Holding *mark = scratch_mark(device);
    const bool may_move = device->gpu && GPU_LEVEL * given.rows >= HOST_START;
    const Gaps gaps = may_move ? SUMMED(device, sum_gaps, given.rows, given, given_place) : (Gaps){0};
    Device *worker = may_move && !gpu_is_quicker(given, gaps, colours) ? device->host : device;
    const Pattern graph = pattern_view(worker, given);
    const Index *order = WORKER_VIEW(worker, Index, given_order, graph.rows),
                *place =
                    given_place == given_order ? order : WORKER_VIEW(worker, Index, given_place, graph.rows);
    Index *level = worker_space(worker, of_node, graph.rows * sizeof *level);
    device_fill(worker, level, PENDING_BYTE, graph.rows * sizeof *level);
    Offset count = 0, *running = worker->gpu ? DEVICE_ZEROS(&device->scratch, Offset, 1) : &count;
    if (colours)
        WAVE(worker, find_colour, graph.rows, 0, graph, level, running);
    else if (!RAN_ON_GPU(worker,
                         levels_on_gpu(worker, graph, gaps.dense_entries > 0, order, place, level, running)))
        WAVE(worker, find_level, graph.rows, 0, graph, order, place, level, running);
    worker_return(worker, of_node, level, graph.rows * sizeof *level);
    if (worker->gpu) device_fetch(device, &count, running, sizeof count);
    scratch_release(device, mark);
    return (Levels){of_node, (Index)count};
}

Levels levels_of_order(Arena *arena, Pattern graph, const Index *order, const Index *place) {
    return search(arena, graph, false, order, place);
}

Levels levels_by_colouring(Arena *arena, Pattern graph) { return search(arena, graph, true, NULL, NULL); }

bool levels_fold_in_place(Device *device, Pattern graph, Levels *levels, Index colours) {
    if (ANY(device, spoils_folding, graph.entries, graph, levels->of_node, colours)) return false;
    MAP(device, take_colour, graph.rows, colours, levels->of_node);
    levels->count = MIN(levels->count, colours);
    return true;
}

Levels levels_by_folding(Arena *arena, Pattern graph, Levels given, Index colours) {
    Device *device = arena->device;
    if (levels_fold_in_place(device, graph, &given, colours)) return given;
    Holding *mark = scratch_mark(device);
    uint64_t *key = DEVICE_NEW(&device->scratch, uint64_t, graph.rows);
    Index *order = DEVICE_NEW(&device->scratch, Index, graph.rows);
    MAP(device, key_by_colour, graph.rows, graph, given.of_node, colours, key, order);
    device_sort(device, key, order, graph.rows, bits_below(colours + 1));
    const Levels folded =
        levels_of_order(arena, graph, order, permutation_inverse(&device->scratch, order, graph.rows));
    scratch_release(device, mark);
    return folded;
}

#endif
