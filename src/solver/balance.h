/* What the row sums of a matrix show. A row is balanced if its entries cancel. */
#pragma once
#include "matrix/matrix.h"

C_BEGIN

/* Whether most rows nearly annihilate a constant, as those of diffusion and elasticity do. The iterations
 * of a one-level preconditioner then grow with the mesh. It looks at a sample of the rows. */
bool is_elliptic(Device *device, const Matrix *a);

/* Whether every row does so, to rounding. */
bool annihilates_constants(Device *device, const Matrix *a);

C_END
