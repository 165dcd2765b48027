/* The benchmark's table. Whatever is printed is flushed, so a run that is cut short keeps its rows. */
#pragma once
#include "measure.h"

/* A geometric mean in the making. */
typedef struct {
    double log_sum;
    int count;
} Mean;

/* The rows of one suite on one group of problems. */
typedef struct {
    int rows;
    Mean ms, ratio;
} Summary;

/* Ignores NaN. */
void mean_add(Mean *mean, double value);

void table_heading(double copy_bytes_per_ms, int loads, bool with_baseline);

/* A row is its start, a timing for each side, and its end. */
void table_start_row(const char *problem, const char *suite);
void table_timing(const Timing *timing, const System *system, double copy_bytes_per_ms);
void table_end_row(double ratio, const char *message);

void table_summary(const char *group, const char *suite, const Summary *summary, const char *unit);
