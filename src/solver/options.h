/* The settings of a solver, and the one table that names them. */
#pragma once
#include "krylov/krylov.h"
#include "precond/precond.h"

C_BEGIN

enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA };

typedef struct {
    int method, preconditioner; /* AUTOMATIC, or an index into their tables */
    int device, gpu;
    double rtol, atol, divtol, damping;
    int max_iterations, restart;
    int initial_guess, left, norm, verify, keep_preconditioner;
    PreconditionerOptions pc;
} Options;

void options_init(Options *options);

/* A bad name or value fails on `device`, which need not be open. */
void options_set(Device *device, Options *options, const char *name, const char *value);
void options_parse(Device *device, Options *options, const char *words);

bool same_preconditioner_options(const PreconditionerOptions *a, const PreconditionerOptions *b);

const char *ordering_name(Ordering ordering);

C_END
