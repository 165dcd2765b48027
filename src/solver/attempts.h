/* A solve as attempts with one choice after another: how long each runs, what its failure shows, and which
 * iterate is returned if all fail. */
#pragma once
#include "refine.h"

C_BEGIN

/* Solves for up to MAX_WIDTH right-hand sides, through the strategy's choices. */
const Refinement *attempts_solve(krysp_solver *solver, int count, const double *b, double *x);

C_END
