/* Any preconditioner as the smoother of one level. */
#pragma once
#include "cycle.h"
#include "precond/precond.h"

C_BEGIN

/* Zero at first. */
typedef struct {
    Pattern scalars; /* of the level's matrix */
    Survey survey;
    Preconditioner *m;
    Unlaid *unlaid;
} Smoother;

/* `product` applies `a`. A symmetric matrix gets M before and M^T after, so that its cycle is symmetric. */
Smoothing smoother_compute(Arena *arena, Smoother *s, const PreconditionerType *type, const Subject *subject,
                           const Matrix *a, const Operator *product);

C_END
