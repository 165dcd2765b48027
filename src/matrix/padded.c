#include "padded.h"

/* Merges a node's rows, and returns how many nodes they reach. Lists those if `list` is given. */
KERNEL Index reached_nodes(Pattern p, int block, Offset node, Index *list) {
    Offset next[MAX_BLOCK], end[MAX_BLOCK];
    for (int r = 0; r < MAX_BLOCK; r++)
        next[r] = r < block ? p.start[node * block + r] : 0,
        end[r] = r < block ? p.start[node * block + r + 1] : 0;
    for (Index count = 0;; count++) {
        Index least = INT32_MAX;
        for (int r = 0; r < MAX_BLOCK; r++)
            if (next[r] < end[r]) least = MIN(least, p.column[next[r]]);
        if (least == INT32_MAX) return count;
        least /= block;
        if (list) list[count] = least;
        for (int r = 0; r < MAX_BLOCK; r++)
            while (next[r] < end[r] && p.column[next[r]] < (least + 1) * block) next[r]++;
    }
}

enum { SAMPLES = 256, LONGEST_SAMPLE = 2000 };

typedef struct {
    Offset entries, blocks;
} Filling;

MAP_KERNEL(sample_filling, Pattern p, Filling *of_block) {
    const int block = 2 + (int)(i / SAMPLES);
    if (p.rows % block) return;
    const Offset node = i % SAMPLES * (p.rows / block) / SAMPLES;
    const Offset entries = p.start[(node + 1) * block] - p.start[node * block];
    if (entries > LONGEST_SAMPLE) return;
    atomic_add(&of_block[block].entries, entries);
    atomic_add(&of_block[block].blocks, reached_nodes(p, block, node, NULL));
}

MAP_KERNEL(unite_node_rows, Pattern p, int block, Pattern nodes) {
    if (nodes.column)
        reached_nodes(p, block, i, nodes.column + nodes.start[i]);
    else
        nodes.start[i] = reached_nodes(p, block, i, NULL);
}

#if HOST_CODE

/* A scalar stencil on a grid fills half of its 2 x 2 blocks at most; elasticity on equal bricks, 63%. */
#define LEAST_FILLING 0.6

int pattern_padded_block(Device *device, Pattern p) {
    Holding *mark = scratch_mark(device);
    Filling *sums = DEVICE_ZEROS(&device->scratch, Filling, MAX_BLOCK + 1), of_block[MAX_BLOCK + 1];
    MAP(device, sample_filling, (MAX_BLOCK - 1LL) * SAMPLES, p, sums);
    device_fetch(device, of_block, sums, sizeof of_block);
    scratch_release(device, mark);
    int block = MAX_BLOCK;
    while (block > 1 &&
           (double)of_block[block].entries <= LEAST_FILLING * block * block * (double)of_block[block].blocks)
        block--;
    return block;
}

Pattern pattern_of_padded_nodes(Arena *arena, Pattern p, int block) {
    Device *device = arena->device;
    Pattern nodes = {.rows = p.rows / block, .columns = p.columns / block};
    nodes.start = DEVICE_NEW(arena, Offset, nodes.rows + 1LL);
    MAP(device, unite_node_rows, nodes.rows, p, block, nodes);
    nodes.entries = device_scan_total(device, nodes.start, nodes.rows);
    nodes.column = DEVICE_NEW(arena, Index, nodes.entries);
    MAP(device, unite_node_rows, nodes.rows, p, block, nodes);
    pattern_index(arena, &nodes);
    return nodes;
}

#endif
