/* Nodes whose blocks have holes, as in a finite-element matrix from which the zeros have been removed. */
#pragma once
#include "matrix.h"

C_BEGIN

/* The largest block, up to MAX_BLOCK, that p's entries mostly fill; judged from a sample of its rows. */
int pattern_padded_block(Device *device, Pattern p);

/* The blocks that hold at least one entry. */
Pattern pattern_of_padded_nodes(Arena *arena, Pattern p, int block);

C_END
