/* The automatic choice of method and preconditioner: a ladder of choices, each dearer and stronger than the
 * one before. What the user named is never changed. No clock is read, so a solve repeats exactly. */
#pragma once
#include "setup.h"

C_BEGIN

enum { MOST_RUNGS = 12 };

typedef struct {
    Choice choice;
    bool optional; /* it is passed over if it needs too much memory or work */
    bool final;    /* where it fails, no later one would do better */
} Rung;

typedef struct {
    Rung rung[MOST_RUNGS];
    int count, at;
} Ladder;

/* Plans the ladder and sets up its first choice, or the later one that the last solve succeeded with. */
void strategy_begin(krysp_solver *solver, Ladder *ladder, Needs needs);

/* Notes in the report how the present choice failed, and sets up the next. It must not be final. */
void strategy_climb(krysp_solver *solver, Ladder *ladder, Needs needs, krysp_reason reason, int iterations);

bool strategy_is_final(const Ladder *ladder);

/* Whether the present choice is GMRES with complete factors of A, which solve whatever is not singular. */
bool strategy_is_exact(const krysp_solver *solver, const Ladder *ladder);

/* The iteration at which the present choice is next judged, after `spent` of them. */
int strategy_limit(const Ladder *ladder, int spent, int most);

/* For a preconditioner that is applied alone, and so has no second chance. */
Choice strategy_preconditioner(krysp_solver *solver);

C_END
