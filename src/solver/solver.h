/* The handle behind krysp.h, and the bracket around each of its calls. */
#pragma once
#include "dirichlet.h"
#include "null_space.h"
#include "options.h"

C_BEGIN

typedef struct Setup Setup;
typedef struct Refinement Refinement;
typedef struct Transposed Transposed;
typedef struct Staging Staging;

enum {
    TRIANGLES = KRYSP_ONCE, /* the sums of the other flags */
    MATRIX_ARENAS = 3
};

typedef struct {
    krysp_method given; /* without `iterate` if there is none */
    Method method;
    char name[64];
} PluggedMethod;

struct krysp_solver {
    Device device;
    Options options;
    void *stream;
    bool has_stream, in_call;

    /* A matrix is read into an arena that is not in use, so that a bad one loses nothing. */
    Arena matrix_arenas[MATRIX_ARENAS], modes_arena;
    Imported *a, *preconditioning; /* the latter is NULL for A itself */
    Dirichlet dirichlet;
    NullSpace null_space, left_null_space;
    Modes modes;

    Arena setup_arena, refinement_arena, triangle_arena, transposed_arena, staging_arena;
    Setup *setup;
    Refinement *refinement;
    const Operator *triangle[TRIANGLES];
    Transposed *transposed;
    bool turned, solved_turned; /* A^T is in A's place; it was in the last solve */
    Staging *staging;

    krysp_operator plugged_preconditioner; /* without `apply` if there is none */
    PluggedMethod plugged_method;
    krysp_monitor monitor, progress;
    void *monitor_context, *progress_context;
    krysp_report report;
    char tried[512];
};

static inline krysp_solver *solver_of(Device *device) {
    return (krysp_solver *)((char *)device - offsetof(krysp_solver, device));
}

static inline const Imported *preconditioning_matrix(const krysp_solver *solver) {
    return solver->preconditioning ? solver->preconditioning : solver->a;
}

/* Runs `work`, and turns a failure in it into a status. */
krysp_status solver_call(krysp_solver *solver, void (*work)(krysp_solver *, const void *),
                         const void *arguments);

/* Opens the device that the options name, unless a matrix is on one already. */
void solver_open_device(krysp_solver *solver);

/* Fails unless there is a matrix, whose values may be still to come. Returns its rows. */
Index solver_require_pattern(krysp_solver *solver);

/* Fails unless there is a matrix with values, and brings it up to date. */
void solver_require_matrix(krysp_solver *solver);

/* The triangles' analyses; the set-ups of A and A^T; and all that came with the matrix. */
void solver_forget_triangles(krysp_solver *solver);
void solver_forget_setups(krysp_solver *solver);
void solver_forget_system(krysp_solver *solver);

/* Releases the matrices that nothing refers to, such as what a failed import has left. */
void solver_release_unused(krysp_solver *solver);

C_END
