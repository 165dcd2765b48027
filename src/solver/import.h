/* The solver's own copy of a caller's matrix: checked, sorted, and with repeated entries summed. */
#pragma once
#include "matrix/survey.h"

C_BEGIN

typedef struct {
    Arena *arena;
    Matrix matrix;
    Survey survey;
    int block; /* from pattern_block */
    int base;  /* of the caller's indices */
    Offset given_entries;
    /* If the entries came out of order: entry e sums the given ones source[first[e] .. first[e + 1]). */
    Offset *first;
    Index *source;
    double upload_seconds; /* of the last import, spent bringing host arrays over */
} Imported;

/* The result lives in `arena`. */
Imported *import_matrix(Arena *arena, const krysp_matrix *given);

/* On bad input the old values stay. */
void import_values(Imported *imported, const double *values);

C_END
