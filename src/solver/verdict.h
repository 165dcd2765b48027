/* Decides, from the true residual, whether a column has converged, has failed, or goes round again. */
#pragma once
#include "options.h"
#include "residual.h"

C_BEGIN

/* What a failure has shown about the system. */
typedef enum { CAUSE_UNKNOWN, CAUSE_ROUNDING, CAUSE_SINGULAR, CAUSE_INCONSISTENT } Cause;

typedef struct {
    krysp_reason reason; /* KRYSP_UNSOLVED while it goes on */
    Cause cause;
    int iterations;
    double reference;              /* the norm of b that the tolerance is relative to */
    double residual;               /* |b - A x| / |b| */
    double estimate;               /* the larger of the relative residuals that are tested */
    double excess;                 /* the larger of their ratios to their goals: 1 or less has converged */
    bool whole_passes, had_passed; /* the plain test: now, and ever under this choice */
    double goal, noise;            /* for the estimate; and how much of it may be rounding */
    double first_estimate, best_estimate;
    int floors;  /* choices that ended within the noise */
    int drifts;  /* runs whose estimate met a goal that the true residual missed */
    int strikes; /* successive runs that gained nothing */
} Verdict;

/* Takes in a new residual, whose norm under the options is `measured`. */
void verdict_measure(Verdict *v, const Options *options, const Gauge *gauge, double measured, bool penalties);

/* Whether the residual has passed, but so near the noise that rounding may have let it. */
bool verdict_is_doubtful(const Verdict *v);

/* After the first residual of a choice of method. */
void verdict_begin(Verdict *v, int limit);

/* What the method's next run must reach. */
Progress verdict_goal(const Verdict *v, const Options *options, int limit);

/* After that run and the residual that it left. */
void verdict_judge(Verdict *v, const Options *options, const Progress *run, bool step_was_finite, int limit);

/* After a choice has failed, which may have had the exact inverse as its preconditioner.
 * `alignment` is the cosine between x and b if A is symmetric, and else 0. */
void verdict_diagnose(Verdict *v, double alignment, bool was_exact);

/* Whether another choice might succeed. */
bool verdict_leaves_hope(const Verdict *v);

/* A clause for the message, or NULL. */
const char *verdict_cause(const Verdict *v);

C_END
