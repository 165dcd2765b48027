#include "staging.h"

struct Staging {
    int capacity;
    double *b, *x, *spare;
    bool restores; /* the Dirichlet values go into x */
    double dropped[MAX_WIDTH];
};

static bool is_needed(const krysp_solver *solver) {
    return solver->dirichlet.any || solver->left_null_space.count ||
           (solver->null_space.count && solver->options.initial_guess);
}

static Staging *staging_for(krysp_solver *solver, Index rows, int count) {
    if (solver->staging && solver->staging->capacity >= count) return solver->staging;
    Arena *arena = &solver->staging_arena;
    solver->staging = NULL;
    arena_release(arena);
    Staging *s = HOST_NEW(arena, Staging, 1);
    s->capacity = count, s->spare = vector_new(arena, rows, 0);
    s->b = DEVICE_NEW(arena, double, (Offset)rows *count),
    s->x = DEVICE_NEW(arena, double, (Offset)rows *count);
    return solver->staging = s;
}

Loads staging_enter(krysp_solver *solver, Loads given) {
    if (!is_needed(solver)) return given;
    Device *device = &solver->device;
    const Dirichlet *dirichlet = &solver->dirichlet;
    const Index rows = solver->a->matrix.pattern.rows;
    const size_t bytes = sizeof(double) * rows * given.count;
    Staging *s = staging_for(solver, rows, given.count);
    s->restores = dirichlet->any && !given.transposed;

    device_copy(device, s->b, given.b, bytes);
    if (s->restores) import_multiply(solver->a, dirichlet->value, s->spare);
    dirichlet_reduce(dirichlet, rows, given.count, s->restores ? s->spare : NULL, s->b);
    for (Offset k = 0; k < given.count; k++)
        s->dropped[k] =
            null_space_remove(&solver->left_null_space, rows, s->b + k * rows, "the right-hand side");

    if (solver->options.initial_guess) {
        device_copy(device, s->x, given.x, bytes);
        dirichlet_reduce(dirichlet, rows, given.count, NULL, s->x);
        for (Offset k = 0; k < given.count; k++)
            null_space_remove(&solver->null_space, rows, s->x + k * rows, "the initial guess");
    }
    return (Loads){given.count, s->b, s->x, given.transposed};
}

static void hand_over(krysp_solver *solver, int count, double *staged, double *x) {
    const Index rows = solver->a->matrix.pattern.rows;
    if (solver->staging->restores)
        dirichlet_restore(&solver->dirichlet, rows, count, staged);
    else
        dirichlet_reduce(&solver->dirichlet, rows, count, NULL, staged);
    device_copy(&solver->device, x, staged, sizeof(double) * rows * count);
}

/* A part of b that some x could have matched must not be dropped. */
static void require_true_left_null_space(krysp_solver *solver) {
    const Staging *s = solver->staging;
    const Index rows = solver->a->matrix.pattern.rows;
    null_space_probe(&solver->device, rows, s->spare);
    dirichlet_reduce(&solver->dirichlet, rows, 1, NULL, s->spare);
    import_multiply(solver->a, s->spare, s->b);
    dirichlet_reduce(&solver->dirichlet, rows, 1, NULL, s->b);
    if (null_space_meets(&solver->left_null_space, rows, s->b))
        device_fail(&solver->device, KRYSP_BAD_INPUT, "the %s",
                    solver->turned ? "null space holds a v whose A v is not 0"
                                   : "left null space holds a v whose A^T v is not 0");
}

void staging_leave(krysp_solver *solver, const Refinement *solved, Loads given) {
    if (!is_needed(solver)) return;
    const Staging *s = solver->staging;
    double share = 0;
    for (int k = 0; k < given.count; k++)
        if (s->dropped[k] > 0) share = fmax(share, s->dropped[k] / hypot(s->dropped[k], solved->gauge[k].b));
    if (share > solver->options.rtol && solver->options.verify) require_true_left_null_space(solver);
    solver->report.inconsistency = fmax(solver->report.inconsistency, share);
    hand_over(solver, given.count, s->x, given.x);
}

void staging_show_iterate(krysp_solver *solver, double *x) {
    refine_show_iterate(solver->refinement, is_needed(solver) ? solver->staging->spare : x);
    if (is_needed(solver)) hand_over(solver, 1, solver->staging->spare, x);
}
