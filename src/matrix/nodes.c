/* Finds the nodes of a finite-element matrix: runs of rows that share a pattern of whole blocks. */
#include "matrix.h"

/* Each run of `block` entries must be a row of a block that the node's first row has too. */
KERNEL bool in_whole_block(Pattern p, Offset piece, int block) {
    const Offset entry = piece * block;
    const Index row = row_of(p, entry), first_row = row - row % block, k = (Index)(entry - p.start[row]);
    const Index length = row_length(p, row);
    if (k % block || length % block || length != row_length(p, first_row) ||
        length != row_length(p, first_row + (row + 1) % block))
        return false;
    const Index leading = p.column[p.start[first_row] + k];
    return leading % block == 0 && p.column[entry] == leading &&
           p.column[entry + block - 1] == leading + block - 1;
}

MAP_KERNEL(check_blocks, Pattern p, int block, Index *broken) {
    if (!(block == 2 ? in_whole_block(p, i, 2) : in_whole_block(p, i, 3)) && !peek_index(broken))
        publish_index(broken, 1);
}

MAP_KERNEL(node_start, Pattern p, int block, Offset *start) { start[i] = p.start[i * block] / block / block; }

MAP_KERNEL(node_column, Pattern p, int block, Pattern nodes) {
    const Offset node = row_of(nodes, i);
    nodes.column[i] = p.column[p.start[node * block] + (i - nodes.start[node]) * block] / block;
}

#if HOST_CODE

enum { GLANCE = 4096 }; /* entries that settle the matter for most matrices */

static bool has_blocks(Device *device, Pattern p, int block, Offset entries) {
    Holding *mark = scratch_mark(device);
    Index *flag = DEVICE_ZEROS(&device->scratch, Index, 1), broken = 0;
    MAP(device, check_blocks, entries / block, p, block, flag);
    device_fetch(device, &broken, flag, sizeof broken);
    scratch_release(device, mark);
    return !broken;
}

int pattern_block(Device *device, Pattern p) {
    for (int block = MAX_BLOCK; block > 1; block--)
        if (p.rows % block == 0 && p.entries % ((Offset)block * block) == 0 &&
            (p.entries < 256LL * GLANCE || has_blocks(device, p, block, GLANCE)) &&
            has_blocks(device, p, block, p.entries))
            return block;
    return 1;
}

Pattern pattern_of_nodes(Arena *arena, Pattern p, int block) {
    if (block == 1) return p;
    Pattern nodes = {
        .rows = p.rows / block, .columns = p.columns / block, .entries = p.entries / block / block};
    nodes.start = DEVICE_NEW(arena, Offset, nodes.rows + 1LL);
    nodes.column = DEVICE_NEW(arena, Index, nodes.entries);
    MAP(arena->device, node_start, nodes.rows + 1LL, p, block, nodes.start);
    pattern_index(arena, &nodes);
    MAP(arena->device, node_column, nodes.entries, p, block, nodes);
    return nodes;
}

#endif
