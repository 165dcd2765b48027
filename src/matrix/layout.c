/* Chooses a layout's order, and lays out patterns and values. */
#include "layout.h"
#include "block.h"
#include "padded.h"

MAP_KERNEL(list_nodes, const Index *order, Index *list) { list[i] = permuted(order, i); }

enum { SORTED_ROWS = 2048, LENGTH_BITS = 31 };

/* Long rows come first. The others keep to their own run of rows, and so near their neighbours. */
MAP_KERNEL(key_by_length, Pattern p, const Index *order, uint64_t *key) {
    const Offset run = is_long_row(p, order[i]) ? 0 : 1 + i / SORTED_ROWS;
    key[i] = entry_key(run, INT32_MAX - row_length(p, order[i]), LENGTH_BITS);
}

KERNEL double scaled(Layout layout, Index row, Index column, double value) {
    return value * (scale_of(layout.row_scale, row) * scale_of(layout.column_scale, column));
}

/* `run` neighbouring entries: a row of a block, where the blocks are whole. */
KERNEL void place_values(int b, Layout layout, Matrix a, Matrix laid, int run, Offset piece) {
    const Offset entry = piece * run;
    const Index row = row_of(a.pattern, entry), column = a.pattern.column[entry];
    double value[MAX_BLOCK] = {0};
    for (int k = 0; k < b; k++)
        if (k < run) value[k] = scaled(layout, row, column + k, a.value[entry + k]);
    const Offset at =
        laid.pattern.column == a.pattern.column
            ? entry
            : entry_at(laid.pattern, permuted(layout.place, row / b), permuted(layout.place, column / b));
    for (int k = 0; k < b; k++)
        if (k < run) laid.value[(at * b + row % b) * b + column % b + k] = value[k];
}

MAP_KERNEL(lay_values, Layout layout, Matrix a, Matrix laid, int run) {
    WITH_BLOCK(laid.block, place_values, layout, a, laid, run, i);
}

#if HOST_CODE

/* The vectors of a smaller system stay in cache however it is numbered. */
enum { FEWEST_ROWS_TO_RENUMBER = 200000, FEWEST_ROWS_TO_SORT = 50000 };

/* The nodes' pattern with its whole diagonal, symmetric if `mirrored`. */
static Pattern node_pattern(Arena *arena, const Matrix *a, const Survey *survey, const Layout *layout,
                            bool mirrored) {
    const Pattern nodes =
        (layout->padded ? pattern_of_padded_nodes : pattern_of_nodes)(arena, a->pattern, layout->block);
    mirrored &= !survey->symmetric_pattern;
    return mirrored || !survey->whole_diagonal ? pattern_completed(arena, nodes, mirrored) : nodes;
}

static void lay_out(Arena *arena, const Layout *layout, Laid *laid, Pattern nodes, const Survey *survey,
                    bool mirrored) {
    /* Mirroring can lengthen a row without bound. */
    const Index longest =
        mirrored && !survey->symmetric_pattern ? nodes.rows : survey->longest_row / layout->block + 1;
    laid->symmetric_pattern = mirrored || survey->symmetric_pattern;
    laid->matrix.block = layout->block;
    laid->matrix.pattern =
        layout->order ? pattern_permuted(arena, nodes, layout->order, layout->place, longest) : nodes;
    pattern_find_diagonal(arena, &laid->matrix.pattern);
    laid->values = arena_nested(arena), laid->matrix.value = NULL;
}

void layout_pattern(Arena *arena, const Layout *layout, Laid *laid, const Matrix *a, const Survey *survey) {
    Arena *nodes = arena_nested(arena);
    Layout ordered = *layout;
    if (layout->place)
        ordered.order = permutation_inverse(nodes, layout->place, layout->rows / layout->block);
    lay_out(arena, &ordered, laid, node_pattern(nodes, a, survey, layout, false), survey, false);
    if (layout->place) arena_release(nodes);
}

/* An iteration, apart from its waits: launches, and about five sweeps' worth of bytes. In microseconds. */
static double iteration_time(const Device *device, Pattern graph, int block) {
    return 15 + 5 * schedule_streaming(device, graph, block);
}

/* With k colours an iteration waits for about k microseconds, and there are about 1 / k more of them.
 * A prime, and more of them for longer rows, keep neighbours from sharing a colour. */
static Index colours_for(const Device *device, Pattern graph, int block) {
    static const Index primes[] = {5, 7, 11, 17, 23, 31, 47};
    const double wanted = sqrt(iteration_time(device, graph, block)) + (double)graph.entries / graph.rows - 7;
    size_t k = 0;
    while (k + 1 < sizeof primes / sizeof *primes && primes[k] < wanted) k++;
    return primes[k];
}

/* Natural order needs the fewest iterations, so it stays while its waits are short. On a small system of
 * long rows they are shortest with plain colours. */
static Ordering quickest_ordering(Device *device, Pattern graph, int block, Levels natural) {
    const double iteration = iteration_time(device, graph, block);
    if (!device->gpu) {
        const Offset colours = colours_for(device, graph, block);
        const bool shared =
            device->processors >= 4 && graph.entries / colours * block * block >= 2LL * CPU_WIDE_LEVEL;
        return shared && natural.count > 2 * colours ? ORDERING_CYCLIC : ORDERING_NATURAL;
    }
    if (2 * schedule_latency(device, graph, block, natural) < 0.15 * iteration + 20) return ORDERING_NATURAL;
    return iteration < 30 && graph.entries > 9LL * graph.rows ? ORDERING_COLOR : ORDERING_CYCLIC;
}

/* `local` lists the nodes so that neighbours are near each other, or is NULL. */
static void schedule(Arena *arena, Arena *passing, Layout *layout, Pattern graph, const Index *local,
                     SweepKind kind) {
    Device *device = arena->device;
    if (layout->ordering == ORDERING_AUTO && local)
        layout->ordering = device->gpu ? ORDERING_COLOR : ORDERING_RCM;
    const Index *given = layout->ordering == ORDERING_RCM ? local : NULL;
    Levels levels = {0};
    if (layout->ordering != ORDERING_COLOR)
        levels = levels_of_order(passing, graph, given,
                                 given ? permutation_inverse(passing, given, graph.rows) : NULL);
    if (layout->ordering == ORDERING_AUTO)
        layout->ordering = quickest_ordering(device, graph, layout->block, levels);
    if (layout->ordering == ORDERING_COLOR) levels = levels_by_colouring(passing, graph);
    if (layout->ordering == ORDERING_CYCLIC)
        levels = levels_by_folding(passing, graph, levels, colours_for(device, graph, layout->block));
    layout->order = DEVICE_NEW(passing, Index, graph.rows);
    MAP(device, list_nodes, graph.rows, local, layout->order);
    layout->schedule = schedule_create(arena, graph, layout->block, levels, kind,
                                       layout->ordering < ORDERING_COLOR && given == local, layout->order);
}

/* Rows of like length share a slice with little padding. `local` may be NULL. */
static Index *order_by_length(Arena *arena, Pattern p, const Index *local) {
    Device *device = arena->device;
    Holding *mark = scratch_mark(device);
    Index *order = DEVICE_NEW(arena, Index, p.rows);
    uint64_t *key = DEVICE_NEW(&device->scratch, uint64_t, p.rows);
    MAP(device, list_nodes, p.rows, local, order);
    MAP(device, key_by_length, p.rows, p, order, key);
    device_sort(device, key, order, p.rows, LENGTH_BITS + bits_below(p.rows / SORTED_ROWS + 2));
    scratch_release(device, mark);
    return order;
}

void layout_create(Arena *arena, Layout *layout, Laid *laid, const Matrix *a, const Survey *survey,
                   LayoutRequest request) {
    *layout = (Layout){.rows = a->pattern.rows,
                       .block = request.block,
                       .padded = request.padded,
                       .ordering = request.ordering};
    const bool free_to_move =
        request.sweeps || !request.numbering_matters || request.ordering == ORDERING_AUTO;
    bool renumber = request.ordering == ORDERING_RCM ||
                    (free_to_move && survey->scattered && layout->rows >= FEWEST_ROWS_TO_RENUMBER);
    const bool colour = request.ordering >= ORDERING_COLOR && request.numbering_matters;
    Arena *passing = arena_nested(arena);
    const Pattern nodes = node_pattern(passing, a, survey, layout, request.mirrored);
    if (request.sweeps || colour || renumber) {
        const Pattern graph =
            request.mirrored || survey->symmetric_pattern ? nodes : pattern_completed(passing, nodes, true);
        Index *local = renumber ? ordering_rcm(passing, graph, request.ordering == ORDERING_RCM) : NULL;
        renumber = local;
        if (request.sweeps || colour)
            schedule(arena, passing, layout, graph, local, request.sweep_kind);
        else
            layout->order = local;
    }
    if (!layout->schedule && !request.numbering_matters && survey->uneven &&
        layout->rows >= FEWEST_ROWS_TO_SORT)
        layout->order = order_by_length(arena, nodes, layout->order);
    if (layout->order) layout->place = permutation_inverse(arena, layout->order, nodes.rows);
    if (!request.sweeps && !colour) layout->ordering = renumber ? ORDERING_RCM : ORDERING_NATURAL;
    lay_out(arena, layout, laid, nodes, survey, request.mirrored);
    if (layout->order) arena_release(passing), layout->order = NULL;
}

void layout_values(Device *device, const Layout *layout, const Matrix *a, Laid *laid) {
    const Offset values = matrix_values(&laid->matrix);
    if (!laid->matrix.value) laid->matrix.value = DEVICE_NEW(laid->values, double, values);
    if (values > a->pattern.entries) device_fill(device, laid->matrix.value, 0, values * sizeof(double));
    const int run = values == a->pattern.entries ? layout->block : 1;
    MAP(device, lay_values, a->pattern.entries / run, *layout, *a, laid->matrix, run);
}

void layout_release_values(Laid *laid) { arena_release(laid->values), laid->matrix.value = NULL; }

#endif
