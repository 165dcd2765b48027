/* The automatic choice of method and preconditioner. What the user named is never changed. */
#pragma once
#include "setup.h"

C_BEGIN

/* Choice number `attempt`, from 0, of which each is made when the one before has failed. False if there
 * is none left. */
bool strategy_choose(const krysp_solver *solver, int attempt, Choice *choice);

C_END
