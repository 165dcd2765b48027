/* The columns of a row that are still to be eliminated, taken in rising order. A column that joins is
 * later than the last one taken. A bit a column, under a bit a word, keeps each step near constant. */
#pragma once
#include "device/kernel.h"

typedef struct {
    uint64_t *columns, *words;
    Index count, group; /* no word of `words` before `group` has a bit */
} Queue;

static inline Queue queue_create(Arena *arena, Index columns) {
    return (Queue){HOST_NEW(arena, uint64_t, (columns >> 6) + 1),
                   HOST_NEW(arena, uint64_t, (columns >> 12) + 1), 0, 0};
}

/* The column must not be waiting already. */
static inline void queue_add(Queue *q, Index column) {
    q->columns[column >> 6] |= 1ULL << (column & 63);
    q->words[column >> 12] |= 1ULL << (column >> 6 & 63);
    q->group = q->count++ ? MIN(q->group, column >> 12) : column >> 12;
}

static inline Index queue_take(Queue *q) {
    while (!q->words[q->group]) q->group++;
    const Index word = q->group * 64 + __builtin_ctzll(q->words[q->group]);
    const Index column = word * 64 + __builtin_ctzll(q->columns[word]);
    q->columns[word] &= q->columns[word] - 1;
    if (!q->columns[word]) q->words[q->group] &= q->words[q->group] - 1;
    q->count--;
    return column;
}
