#include "verdict.h"

/* Good solves may climb a millionfold on the way. Past this, rounding alone exceeds the first residual. */
#define DIVERGENCE 1e15

/* Levels of noise. Below the first, x has a sound size. Above the second, it is mostly a null vector. */
#define SOUND_NOISE 1e-8
#define SINGULAR_NOISE 1e-3
#define SOUND_ALIGNMENT 1e-3

enum { STRIKES = 3 };

static double ratio(double above, double below) { return above == 0 ? 0 : above / below; }

void verdict_measure(Verdict *v, const Options *options, const Gauge *gauge, double measured,
                     bool penalties) {
    v->residual = gauge->b > 0 ? gauge->r / gauge->b : gauge->r;
    v->estimate = v->reference > 0 ? measured / v->reference : measured;
    v->excess = ratio(measured, fmax(options->rtol * v->reference, options->atol));
    v->goal = fmax(options->rtol, ratio(options->atol, v->reference)), v->noise = gauge->noise;
    v->whole_passes = v->excess <= 1;
    /* Penalty rows can swamp both norms, so the other rows must pass by themselves too. */
    if (!penalties || !isfinite(measured) || !(gauge->reduced > 0)) return;
    v->estimate = fmax(v->estimate, gauge->ordinary / gauge->reduced);
    v->excess = fmax(v->excess, ratio(gauge->ordinary, fmax(options->rtol * gauge->reduced, options->atol)));
}

bool verdict_is_doubtful(const Verdict *v) {
    return v->excess <= 1 && hypot(v->estimate, v->noise) > 1.001 * v->goal;
}

static bool within_noise(const Verdict *v) { return v->estimate <= 2 * v->noise; }

void verdict_begin(Verdict *v, int limit) {
    v->first_estimate = v->best_estimate = v->estimate;
    v->drifts = v->strikes = 0, v->had_passed = v->whole_passes;
    v->reason = v->excess <= 1           ? KRYSP_CONVERGED
                : !isfinite(v->estimate) ? KRYSP_DIVERGED
                : v->iterations >= limit ? KRYSP_ITERATION_LIMIT
                                         : KRYSP_UNSOLVED;
}

/* After a drift a run aims a little past the goal. No run is asked for more digits than its
 * recurrence can keep true. */
Progress verdict_goal(const Verdict *v, const Options *options, int limit) {
    const double margin = pow(0.9, v->drifts * v->drifts), most = !options->verify ? 0
                                                                  : v->drifts      ? 1e-4
                                                                                   : DBL_EPSILON;
    return (Progress){.stop = v->reason ? STOP_IDLE : STOP_NONE,
                      .iterations = v->iterations,
                      .limit = limit,
                      .estimate = v->estimate,
                      .goal = v->estimate * fmax(margin / v->excess, most),
                      .ceiling =
                          options->divtol == AUTOMATIC ? DIVERGENCE * v->first_estimate : options->divtol};
}

/* A run that met its goal must show for it. A cycle of GMRES may start slowly: it fails only at a pace that
 * would gain under 1% in all the iterations allowed. */
static double least_gain(const Verdict *v, const Options *options, const Progress *run) {
    if (run->stop != STOP_CYCLE) return 0.3;
    return fmin(1e-4, 0.01 * (run->iterations - v->iterations) / options->max_iterations);
}

void verdict_judge(Verdict *v, const Options *options, const Progress *run, bool step_was_finite, int limit) {
    const bool iterated = run->iterations > v->iterations;
    const bool gained = v->estimate < v->best_estimate * (1 - least_gain(v, options, run));
    v->iterations = run->iterations;
    v->drifts += run->stop == STOP_GOAL;
    v->strikes = gained ? 0 : v->strikes + 1;
    v->best_estimate = fmin(v->best_estimate, v->estimate);
    /* Now the ordinary rows' turn begins. */
    if (v->whole_passes && !v->had_passed)
        v->best_estimate = v->estimate, v->drifts = v->strikes = 0, v->had_passed = true;

    if (run->stop == STOP_INTERRUPTED && (v->excess > 1 || !options->verify))
        v->reason = KRYSP_INTERRUPTED;
    else if (v->excess <= 1 || (!options->verify && run->stop == STOP_GOAL && step_was_finite))
        v->reason = KRYSP_CONVERGED;
    else if (run->stop == STOP_BREAKDOWN &&
             (!iterated || !step_was_finite || !options->verify || v->strikes >= STRIKES))
        v->reason = KRYSP_BREAKDOWN;
    else if (run->stop == STOP_DIVERGED || !step_was_finite || !isfinite(v->estimate))
        v->reason = KRYSP_DIVERGED;
    else if (v->iterations >= limit)
        v->reason = KRYSP_ITERATION_LIMIT;
    else if (v->strikes >= (within_noise(v) && v->excess > 4 ? 1 : STRIKES) && options->verify)
        v->reason = KRYSP_STAGNATED;
}

/* A poor preconditioner can inflate x along a null vector, and the noise with it. That leaves (x, b) as it
 * was, if A is symmetric. So loud noise needs a second witness, unless x is aligned with b. */
void verdict_diagnose(Verdict *v, double alignment, bool was_exact) {
    const bool floored = within_noise(v) && v->estimate < 1 / SINGULAR_NOISE;
    v->floors += floored ? 1 + (v->noise < SOUND_NOISE || (alignment > SOUND_ALIGNMENT && alignment < 2)) : 0;
    const Cause cause = floored && v->noise < SINGULAR_NOISE ? CAUSE_ROUNDING
                        : floored || was_exact               ? CAUSE_SINGULAR
                                                             : CAUSE_UNKNOWN;
    if (cause && v->cause != CAUSE_INCONSISTENT) v->cause = cause;
}

bool verdict_leaves_hope(const Verdict *v) {
    return v->reason != KRYSP_CONVERGED && v->cause != CAUSE_INCONSISTENT &&
           (v->floors < 2 || v->cause == CAUSE_SINGULAR);
}

const char *verdict_cause(const Verdict *v) {
    static const char *const clauses[] = {
        [CAUSE_ROUNDING] = "the tolerance is out of reach: rounding x to doubles leaves about this residual",
        [CAUSE_SINGULAR] = "the matrix is singular to working precision, and the system seems inconsistent",
        [CAUSE_INCONSISTENT] =
            "the system is inconsistent: the matrix is singular, and b is outside its range"};
    if (v->reason == KRYSP_CONVERGED) return NULL;
    return v->whole_passes ? "penalty rows make it look small, but the other rows have not converged"
                           : clauses[v->cause];
}
