/* A solve in the library's loop, under PETSc's rule for stopping.
 * PETSc's standard tests become the library's options, and the host does not watch the iteration.
 * Monitors and any other test are called after every iteration, with the library's own test switched off. */
#include "plugin.h"
#include <float.h>
#include <limits.h>
#include <string.h>

typedef struct {
    double rtol, atol, divtol;
    PetscInt max_iterations;
} Limits;

static Limits count_only(PetscInt iterations) { return (Limits){0, 0, DBL_MAX, iterations}; }

static PetscErrorCode set_number(krysp_solver *solver, const char *name, double number) {
    char text[32];
    snprintf(text, sizeof text, "%.17g", number);
    KRYSP_CALL(solver, krysp_set_option(solver, name, text));
    return PETSC_SUCCESS;
}

PetscErrorCode loop_configure(KSP ksp) {
    const Method *method = ksp->data;
    Engine *engine = engine_of(ksp->pc);
    const bool left = ksp->pc_side == PC_LEFT;
    const bool preconditioned =
        ksp->normtype == KSP_NORM_PRECONDITIONED || (ksp->normtype == KSP_NORM_NONE && left);
    const char *norm = ksp->normtype == KSP_NORM_NATURAL ? "natural"
                       : preconditioned                  ? "preconditioned"
                                                         : "residual";
    PetscCall(engine_open(engine));
    krysp_solver *solver = engine->solver;
    PetscCall(settings_restore_defaults(OF_KSP, solver));
    PetscCall(settings_apply(method->settings, solver));
    if (ksp->normtype == KSP_NORM_NATURAL && !strcmp(settings_value(method->settings, "ksp"), "auto"))
        KRYSP_CALL(solver, krysp_set_option(solver, "ksp", "cg"));
    /* A method on the left knows only the preconditioned residual, so the norm decides the side. */
    KRYSP_CALL(solver, krysp_set_option(solver, "side", preconditioned ? "left" : "right"));
    KRYSP_CALL(solver, krysp_set_option(solver, "norm", norm));
    KRYSP_CALL(solver, krysp_set_option(solver, "verify", "no"));
    return PETSC_SUCCESS;
}

PetscErrorCode loop_iterate(KSP ksp, Vec v) {
    const Engine *engine = engine_of(ksp->pc);
    Columns x;
    PetscCall(columns_open((PetscObject)v, WRITE, engine->on_gpu, &x));
    const krysp_status status = krysp_get_iterate(engine->solver, x.values);
    PetscCall(columns_close(&x));
    KRYSP_CALL(engine->solver, status);
    return PETSC_SUCCESS;
}

/* ---- One call of the library ---- */

/* The library refuses vectors that are not finite; for PETSc they are a reason, not an error. */
static PetscErrorCode explain_refusal(KSP ksp, krysp_solver *solver, krysp_status status) {
    PetscReal of_b, of_x = 0;
    PetscCall(VecNorm(ksp->vec_rhs, NORM_2, &of_b));
    if (!ksp->guess_zero) PetscCall(VecNorm(ksp->vec_sol, NORM_2, &of_x));
    if (status != KRYSP_BAD_INPUT || !PetscIsInfOrNanReal(of_b + of_x)) KRYSP_CALL(solver, status);
    ksp->rnorm = of_b + of_x, ksp->reason = KSP_DIVERGED_NANORINF;
    return PETSC_SUCCESS;
}

static PetscErrorCode run(KSP ksp, Limits limits, krysp_monitor monitor) {
    const Engine *engine = engine_of(ksp->pc);
    krysp_solver *solver = engine->solver;
    Columns b, x;
    PetscCall(set_number(solver, "rtol", limits.rtol));
    PetscCall(set_number(solver, "atol", limits.atol));
    PetscCall(set_number(solver, "divtol", limits.divtol));
    PetscCall(set_number(solver, "max-iterations", (double)PetscMin(limits.max_iterations, INT_MAX)));
    KRYSP_CALL(solver, krysp_set_option(solver, "initial-guess", ksp->guess_zero ? "no" : "yes"));
    KRYSP_CALL(solver, krysp_set_monitor(solver, monitor, ksp));
    PetscCall(PetscLogEventBegin(events.solve, ksp, 0, 0, 0));
    PetscCall(columns_open((PetscObject)ksp->vec_rhs, READ, engine->on_gpu, &b));
    PetscCall(columns_open((PetscObject)ksp->vec_sol, UPDATE, engine->on_gpu, &x));
    if (engine->on_gpu) PetscCall(follow_petsc_stream(solver));
    const krysp_status status =
        (ksp->transpose_solve ? krysp_solve_transposed : krysp_solve_many)(solver, 1, b.values, x.values);
    PetscCall(columns_close(&x));
    PetscCall(columns_close(&b));
    PetscCall(PetscLogEventEnd(events.solve, ksp, 0, 0, 0));
    if (status != KRYSP_OK && status != KRYSP_NOT_CONVERGED) PetscCall(explain_refusal(ksp, solver, status));
    return PETSC_SUCCESS;
}

static PetscReal absolute(KSP ksp, double estimate) {
    return ksp->normtype == KSP_NORM_NONE
               ? 0
               : estimate * krysp_get_report(engine_of(ksp->pc)->solver)->reference;
}

/* Takes the count and the last norm from the library, and all norms if `into_history`. */
static PetscErrorCode read_history(KSP ksp, bool into_history) {
    krysp_solver *solver = engine_of(ksp->pc)->solver;
    const int iterations = krysp_get_report(solver)->iterations;
    double *estimates;
    int count = 0;
    PetscCall(PetscMalloc1((size_t)iterations + 1, &estimates));
    const krysp_status status = krysp_get_history(solver, iterations + 1, estimates, &count);
    ksp->its = iterations;
    for (int k = 0; k < PetscMin(count, iterations + 1); k++) {
        ksp->rnorm = absolute(ksp, estimates[k]);
        if (into_history) PetscCall(KSPLogResidualHistory(ksp, ksp->rnorm));
    }
    PetscCall(PetscFree(estimates));
    KRYSP_CALL(solver, status);
    return PETSC_SUCCESS;
}

static KSPConvergedReason reason_of(KSP ksp) {
    switch (krysp_get_report(engine_of(ksp->pc)->solver)->reason) {
    case KRYSP_CONVERGED: return ksp->rnorm < ksp->abstol ? KSP_CONVERGED_ATOL : KSP_CONVERGED_RTOL;
    case KRYSP_ITERATION_LIMIT:
        return ksp->converged == KSPConvergedSkip ? KSP_CONVERGED_ITS : KSP_DIVERGED_ITS;
    case KRYSP_DIVERGED: return PetscIsInfOrNanReal(ksp->rnorm) ? KSP_DIVERGED_NANORINF : KSP_DIVERGED_DTOL;
    default: return KSP_DIVERGED_BREAKDOWN;
    }
}

/* ---- Unwatched ---- */

static bool needs_watching(KSP ksp) {
    if (ksp->numbermonitors > 0) return true;
    if (ksp->converged == KSPConvergedSkip) return false;
    if (ksp->converged != KSPConvergedDefault || ksp->chknorm >= 0) return true;
#if PETSC_VERSION_GE(3, 20, 0)
    if (ksp->min_it > 0) return true;
#endif
    const KSPConvergedDefaultCtx *test = ksp->cnvP;
    return test->convmaxits || (!ksp->guess_zero && (test->initialrtol || test->mininitialrtol));
}

static PetscErrorCode solve_unwatched(KSP ksp) {
    const bool tests = ksp->converged == KSPConvergedDefault && ksp->normtype != KSP_NORM_NONE;
    PetscCall(
        run(ksp, tests ? (Limits){ksp->rtol, ksp->abstol, ksp->divtol, ksp->max_it} : count_only(ksp->max_it),
            NULL));
    if (ksp->reason) return PETSC_SUCCESS;
    PetscCall(read_history(ksp, true));
    ksp->rnorm0 = absolute(ksp, 1);
    ksp->ttol = PetscMax(ksp->rtol * ksp->rnorm0, ksp->abstol);
    ksp->reason = reason_of(ksp);
    return PETSC_SUCCESS;
}

/* ---- Watched ---- */

static PetscErrorCode consult(KSP ksp, PetscInt iteration, PetscReal norm) {
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    PetscCall(ksp_announce(ksp, iteration, norm));
    PetscCall(ksp->converged(ksp, iteration, norm, &reason, ksp->cnvP));
    if (reason) ksp->reason = reason;
    return PETSC_SUCCESS;
}

static int watch(void *context, int iteration, double estimate) {
    KSP ksp = context;
    Method *method = ksp->data;
    if (iteration <= ksp->its) return 0;
    method->iterating = true;
    method->monitor_error = consult(ksp, iteration, absolute(ksp, estimate));
    method->iterating = false;
    return method->monitor_error || ksp->reason;
}

/* Iteration 0 is a call of its own, because PETSc's test applies the preconditioner then. */
static PetscErrorCode solve_watched(KSP ksp) {
    Method *method = ksp->data;
    PetscCall(run(ksp, count_only(0), NULL));
    if (ksp->reason) return PETSC_SUCCESS;
    PetscCall(read_history(ksp, false));
    PetscCall(consult(ksp, 0, ksp->rnorm));
    if (ksp->reason) return PETSC_SUCCESS;
    method->monitor_error = PETSC_SUCCESS;
    PetscCall(run(ksp, count_only(ksp->max_it), watch));
    PetscCall(method->monitor_error);
    if (ksp->reason) return PETSC_SUCCESS;
    PetscCall(read_history(ksp, false));
    ksp->reason = reason_of(ksp);
    return PETSC_SUCCESS;
}

PetscErrorCode loop_solve(KSP ksp) {
    ksp->its = 0, ksp->reason = KSP_CONVERGED_ITERATING;
    return needs_watching(ksp) ? solve_watched(ksp) : solve_unwatched(ksp);
}
