#include "table.h"
#include "gpu.h"
#include "traffic.h"
#include <math.h>
#include <stdio.h>
#include <string.h>

void mean_add(Mean *mean, double value) {
    if (isnan(value)) return;
    mean->log_sum += log(value);
    mean->count++;
}

static void print_side_heading(const char *side) {
    printf(" | %-23s %5s %7s %8s %7s %8s %4s", side, "its", "set-up", "solve", "ms/it", "residual", "bw");
}

void table_heading(double copy_bytes_per_ms, int loads, bool with_baseline) {
    printf("%s; a device-to-device copy moves %.0f GB/s. Right-hand sides: %d. Times in ms.\n%s\n",
           gpu_name(), copy_bytes_per_ms / 1e6, loads, traffic_model);
    table_start_row("problem", "suite");
    print_side_heading("krysp");
    if (with_baseline) print_side_heading("cuSPARSE + cuBLAS");
    puts(with_baseline ? " |  ratio" : "");
    fflush(stdout);
}

void table_start_row(const char *problem, const char *suite) {
    const char *slash = strrchr(problem, '/'), *name = slash ? slash + 1 : problem;
    printf("%-16.*s %-8s", (int)strcspn(name, "."), name, suite);
    fflush(stdout);
}

void table_timing(const Timing *timing, const System *system, double copy_bytes_per_ms) {
    char solver[64];
    snprintf(solver, sizeof solver, "%s+%s %s", timing->ksp, timing->pc, timing->ordering);
    printf(" | %-23s %5d %7.2f %8.2f %7.4f %8.1e", solver, timing->iterations, timing->setup_ms,
           timing->solve_ms, timing->solve_ms / timing->iterations, timing->residual);
    const double share = traffic_bytes(system, timing) / timing->solve_ms / copy_bytes_per_ms;
    if (isnan(share))
        printf(" %4s", "-");
    else
        printf(" %3.0f%%", 100 * share);
    fflush(stdout);
}

void table_end_row(double ratio, const char *message) {
    if (!isnan(ratio)) printf(" | %6.2f", ratio);
    printf("%s%s\n", *message ? " | " : "", message);
    fflush(stdout);
}

void table_summary(const char *group, const char *suite, const Summary *summary, const char *unit) {
    const Mean *ms = &summary->ms, *ratio = &summary->ratio;
    table_start_row(group, suite);
    printf(" | %d of %d count", ms->count, summary->rows);
    if (ms->count) printf(" | krysp %.4g %s", exp(ms->log_sum / ms->count), unit);
    if (ratio->count) printf(" | ratio %.2f over %d", exp(ratio->log_sum / ratio->count), ratio->count);
    table_end_row(NAN, "");
}
