/* Times single kernels beside cuSPARSE's: the product, the exact solve with a unit lower triangle on
 * vectors in the caller's order, and the analysis for that solve. */
#pragma once
#include "table.h"

enum { PRODUCT, LOWER_SOLVE, ANALYSIS, KERNELS };

/* False if krysp failed or gave a wrong result. */
bool kernels_row(const char *problem, const System *system, Mean ratios[KERNELS]);
void kernels_summary(const Mean ratios[KERNELS]);
