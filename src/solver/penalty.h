/* Penalty rows that the survey misses because they are coupled to each other, as when a boundary's mass
 * matrix is added 1e10 times. They form a class: their diagonals lie above a wide gap in the others', and
 * none of their large entries falls in an ordinary column. */
#pragma once
#include "matrix/survey.h"

C_BEGIN

/* Only a row that passes this can be one. */
KERNEL bool may_be_penalty(double diagonal, double typical) { return fabs(diagonal) > 1e3 * typical; }

/* If there is such a class, writes a weight of 0 for its rows and 1 for the others. */
bool find_coupled_penalties(Device *device, const Matrix *a, const Survey *survey, double *weight);

C_END
