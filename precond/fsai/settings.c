/* A denser factor saves about as many iterations as it adds bytes to each. So it pays where an iteration's
 * time is latency, or goes to the vectors; the search for it pays where few rows share the GPU.
 * Nothing here depends on the device, so both back ends build the same factors. */
#include "settings.h"

enum {
    MOST_ROWS_TO_ADAPT = 10000, /* a GPU grows them all at about the same time */
    MOST_VALUES_IN_CACHE = 2000000,
    ENTRIES_IN_CACHE = 32,
    ENTRIES_STREAMED = 42,
    STEPS_TO_FILL = 8
};

/* Powers of a graph of low degree grow slowly. */
static int usual_power(double mean_degree, bool in_cache) {
    return mean_degree <= 4.5 ? 3 : in_cache ? 2 : 1;
}

static bool is_adaptive(const PreconditionerOptions *o, Offset rows) {
    if (o->fsai_kind != FSAI_AUTO) return o->fsai_kind == FSAI_ADAPTIVE;
    if (o->fsai_steps >= 0 || o->fsai_step_entries >= 0 || o->fsai_gain >= 0) return true;
    return o->fsai_power < 0 && rows <= MOST_ROWS_TO_ADAPT;
}

/* Whole nodes, and at least one. */
static int nodes_of(double entries, int block) {
    return MAX((int)fmin(entries, MOST_ROW_ENTRIES) / block, 1);
}

Search fsai_settings(const Subject *subject) {
    const PreconditionerOptions *o = subject->options;
    const Matrix *a = &subject->laid.matrix;
    const int b = a->block;
    const double mean_degree = fmax(a->pattern.entries / fmax(a->pattern.rows, 1) - 1, 1);
    const bool in_cache = matrix_values(a) < MOST_VALUES_IN_CACHE;
    Search s = {.adaptive = is_adaptive(o, (Offset)a->pattern.rows * b),
                .degree = MAX(subject->survey->longest_row / b - subject->survey->whole_diagonal, 1)};

    const double streamed = s.adaptive ? fmin(2 * mean_degree * b, ENTRIES_STREAMED) : ENTRIES_STREAMED;
    s.row_nodes = nodes_of(given_or(o->fsai_entries, in_cache ? ENTRIES_IN_CACHE : streamed), b);
    s.power = (int)fmin(given_or(o->fsai_power, usual_power(mean_degree, in_cache)), MOST_ROW_ENTRIES);
    s.steps = (int)given_or(o->fsai_steps, MOST_ROW_ENTRIES);
    s.step_nodes = nodes_of(given_or(o->fsai_step_entries, divide_up(s.row_nodes, STEPS_TO_FILL) * b), b);
    s.gain = given_or(o->fsai_gain, 1e-10);

    /* Filters spoil the regular columns of a grid, which cost no bytes. A renumbered matrix has none. */
    const bool sifts =
        !s.adaptive && o->fsai_power < 0 && !in_cache && subject->layout->ordering == ORDERING_RCM;
    s.prefilter = given_or(o->fsai_prefilter, sifts ? 0.75 / mean_degree : 0);
    s.postfilter = given_or(o->fsai_postfilter, 0);
    return s;
}
