/* The handle behind krysp.h, and the bracket around each of its calls. */
#pragma once
#include "import.h"
#include "options.h"

C_BEGIN

typedef struct Setup Setup;
typedef struct Refinement Refinement;

enum { TRIANGLES = KRYSP_ONCE }; /* the sums of the other flags */

struct krysp_solver {
    Device device;
    Options options;
    void *stream;
    bool has_stream, in_call;

    /* A matrix is read into the arena that is not in use, so that a bad one loses nothing. */
    Arena matrix_arenas[2], preconditioning_arenas[2], modes_arena;
    Imported *a, *preconditioning; /* the latter is NULL for A itself */
    Modes modes;

    Arena setup_arena, refinement_arena, triangle_arena;
    Setup *setup;
    Refinement *refinement;
    const Operator *triangle[TRIANGLES];

    krysp_monitor monitor, progress;
    void *monitor_context, *progress_context;
    krysp_report report;
    char tried[512];
};

static inline const Imported *preconditioning_matrix(const krysp_solver *solver) {
    return solver->preconditioning ? solver->preconditioning : solver->a;
}

/* Runs `work`, and turns a failure in it into a status. */
krysp_status solver_call(krysp_solver *solver, void (*work)(krysp_solver *, const void *),
                         const void *arguments);

/* Fails unless there is a matrix. */
void solver_require_matrix(krysp_solver *solver);

C_END
