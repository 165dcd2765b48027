/* The pattern of ILU(k). */
#pragma once
#include "rows.h"

/* The entries of `a` have level 0, and eliminating with (i, k) and (k, j) gives (i, j) the level
 * level(i, k) + level(k, j) + 1. Returns those of at most `most`, columns rising. `a` has its diagonal. */
Rows *pattern_with_fill(Arena *arena, const Rows *a, int most);
