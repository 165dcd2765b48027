/* The pattern of a caller's matrix, in whichever form it lists its entries, and the way from the values as
 * they are listed to those of that pattern. */
#pragma once
#include "matrix/matrix.h"

C_BEGIN

/* The given values are dense matrices of nodes x nodes blocks each, and the blocks are numbered through. */
typedef struct {
    Arena *arena;
    Offset values; /* how many */
    int block, nodes;
    bool column_major, elements;
    krysp_storage storage;
    /* Unless the blocks came in order: the pattern's block e sums those in source[first[e] .. first[e + 1]),
     * where ~k stands for the transpose of block k. */
    Offset *first;
    Index *source;
    double upload_seconds; /* spent bringing host arrays over */
} Recipe;

/* Both check all indices, and return a scalar pattern in `arena`. */
Pattern list_matrix(Arena *arena, const krysp_matrix *given, Recipe *recipe);
Pattern list_elements(Arena *arena, const krysp_elements *given, Recipe *recipe);

/* The caller's array where kernels can read it. Takes no scratch mark. */
const void *recipe_upload(Recipe *recipe, const void *array, Offset count, size_t size);

/* Fails unless `nodes` blocks make a matrix of an allowed size. */
void require_size(Device *device, int64_t nodes, int block);
void require_base(Device *device, int base);

C_END
