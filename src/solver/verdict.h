/* Decides, from the true residual, whether a column has converged, has failed, or goes round again. */
#pragma once
#include "options.h"
#include "residual.h"

C_BEGIN

typedef struct {
    krysp_reason reason; /* KRYSP_UNSOLVED while it goes on */
    int iterations;
    double reference; /* the norm of b that the tolerance is relative to */
    double residual;  /* |b - A x| / |b| */
    double estimate;  /* the larger of the relative residuals that are tested */
    double excess;    /* the larger of their ratios to their goals: 1 or less has converged */
    double first_estimate, best_estimate;
    int drifts;  /* runs whose estimate met a goal that the true residual missed */
    int strikes; /* successive runs that gained nothing */
} Verdict;

/* Takes in a new residual, whose norm under the options is `measured`. */
void verdict_measure(Verdict *v, const Options *options, const Gauge *gauge, double measured, bool penalties);

/* After the first residual of a choice of method. */
void verdict_begin(Verdict *v, int limit);

/* What the method's next run must reach. */
Progress verdict_goal(const Verdict *v, const Options *options, int limit);

/* After that run and the residual that it left. */
void verdict_judge(Verdict *v, const Options *options, const Progress *run, bool step_was_finite, int limit);

C_END
