/* A^T as a system of its own, with its own scaling, choices and set-up. For the length of a call it trades
 * places with A in the solver, so that all else works on it unchanged. */
#pragma once
#include "solver.h"

C_BEGIN

/* Puts A^T in A's place, unless they are equal. */
void transposed_enter(krysp_solver *solver);

/* Puts A back, if it is away. */
void transposed_leave(krysp_solver *solver);

void transposed_values_changed(krysp_solver *solver);
void transposed_forget(krysp_solver *solver);

/* Of the last solve with A^T, or NULL. */
const Refinement *transposed_refinement(const krysp_solver *solver);

C_END
