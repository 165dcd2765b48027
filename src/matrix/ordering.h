/* Orderings of a graph: a symmetric pattern with its whole diagonal. */
#pragma once
#include "matrix.h"

C_BEGIN

/* Reverse Cuthill-McKee: order[i] is the node that comes i-th. Each component starts from its node of
 * least degree, and a node's children follow in the order of its row. Unless it is `required`, the result
 * is NULL for a graph so deep that a GPU would have to leave it to the host. */
Index *ordering_rcm(Arena *arena, Pattern graph, bool required);

/* Writes the Cuthill-McKee order. `seeds` lists the nodes by degree. Gives up, with false, on a graph
 * of so many levels that the host is quicker. */
bool cuthill_mckee_on_gpu(Device *device, Pattern graph, const Index *seeds, Index *order);

/* Numbers each node so that no two neighbours agree. Rows are eliminated in rising order of it. */
typedef struct {
    Index *of_node;
    Index count;
} Levels;

/* The length of the longest chain of earlier neighbours, where order[i] comes i-th and `place` is the
 * inverse. Eliminating by these levels gives the same factors as eliminating in that order. */
Levels levels_of_order(Arena *arena, Pattern graph, const Index *order, const Index *place);

void levels_on_gpu(Device *device, Pattern graph, bool has_hubs, const Index *order, const Index *place,
                   Index *level, Offset *count);

/* Cyclic multicolouring (Doi and Washio, 1999): the levels of the order that takes the given levels
 * modulo `colours`, and dense rows last. All but about one edge in `colours` keep their direction, so the
 * factors stay near those of the given order. It may overwrite the given levels. */
Levels levels_by_folding(Arena *arena, Pattern graph, Levels given, Index colours);

/* The same, only if no two neighbours then share a colour and no row is dense. With two colours, that is the
 * greedy colouring. */
bool levels_fold_in_place(Device *device, Pattern graph, Levels *levels, Index colours);

/* The smallest number that no earlier neighbour has. */
Levels levels_by_colouring(Arena *arena, Pattern graph);

C_END
