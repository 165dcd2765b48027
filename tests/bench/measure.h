/* Times whole solves, krysp's and the baseline's, under the same rules. */
#pragma once
#include "system.h"

typedef struct {
    bool ran;       /* if not, only the message is set */
    bool converged; /* by the solver's own account */
    char ksp[16], pc[16], ordering[16], message[256];
    int iterations;
    double setup_ms, solve_ms, residual;
} Timing;

/* The baseline's variants. FACTORS is the better of ILU0 and, if A is symmetric, IC0. */
typedef enum { JACOBI, NATURAL_FACTORS, COLOURED_FACTORS, VARIANTS } Variant;

Timing measure_krysp(const System *system, const char *options);
Timing measure_baseline(const System *system, Variant variant);

/* Whether the true residual is under twice the tolerance, which allows for the baseline's drift. */
bool timing_solved(const Timing *timing);
double timing_total_ms(const Timing *timing);

/* The one that solved the system, or else the faster. */
Timing timing_better(Timing a, Timing b);
