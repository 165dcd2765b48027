/* Times krysp beside a cuSPARSE + cuBLAS baseline, and prints one table. */
#include "gpu.h"
#include "kernels.h"
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: bench [--suite NAME[,NAME...]] [--with OPTIONS]... [--loads N] [--no-baseline]\n"
    "             [--matrices FOLDER] [PROBLEM...]\n\n"
    "PROBLEM is a file, a generated problem such as diffusion3d:200, or a group. The default is both "
    "groups:\n"
    "  large    five generated problems of 1.6 to 8 million rows\n"
    "  small    diffusion3d:50, and from FOLDER these of the SuiteSparse Matrix Collection, as NAME.mtx.gz\n"
    "           or NAME.mtx: Dubcova1, minsurfo, s1rmq4m1, epb1, sherman3\n\n"
    "Suites:\n"
    "  natural  IC0-CG, or ILU0-BiCGStab if unsymmetric, in natural order on both sides (the default)\n"
    "  ordered  the same in an ordering of krysp's choice, against the best of Jacobi and multicolour "
    "factors\n"
    "  jacobi   the time of one iteration: CG, or BiCGStab, BiCG and GMRES if unsymmetric\n"
    "  fsai     CG or BiCGStab with FSAI, against the same\n"
    "  default  krysp with no options, against the best of Jacobi and multicolour factors\n"
    "  kernels  the product, the lower triangular solve and its analysis, each beside cuSPARSE's\n\n"
    "  --with OPTIONS  adds a suite like default with these options of krysp's, such as \"--pc fsai\"\n"
    "  --loads N       solves N right-hand sides; the baseline takes them one after another\n"
    "  --no-baseline   times krysp alone\n\n"
    "Both sides start from a CSR matrix and vectors on the GPU, and stop at |r| <= 1e-8 |b|. A time is the\n"
    "fastest of three runs, or one run of a solve that takes over a second. The residual is recomputed on "
    "the\n"
    "host, and a solve counts if it is under 2e-8. The ratio is the baseline's set-up plus solve over "
    "krysp's.\n"
    "Exit status: 0 if every row counts, 1 if not, 2 for bad usage or a failure of the GPU.\n";

enum { LARGE, SMALL, GROUPS };
enum { GROUP_SIZE = 5, LARGE_ROWS = 1000000, MAX_LOADS = 1024 };

static const char *const group_names[GROUPS] = {"large", "small"};
static const char *const large_problems[GROUP_SIZE] = {
    "diffusion3d:200", "diffusion2d:2000", "elasticity3d:80", "convection3d:160", "tetrahedra3d:128"};
static const char *const small_files[GROUP_SIZE] = {"Dubcova1", "minsurfo", "s1rmq4m1", "epb1", "sherman3"};

/* One row for each problem that it has options for. */
typedef struct {
    const char *suite;
    char label[16];
    const char *if_symmetric, *if_unsymmetric; /* krysp's options */
    unsigned rivals; /* a set of the baseline's variants, of which the best counts */
    bool per_iteration;
    Summary summary[GROUPS];
} Series;

enum { BEST_RIVAL = 1U << JACOBI | 1U << COLOURED_FACTORS };

static const Series known_series[] = {
    {"natural", "natural", "--ksp cg --pc ic0 --ordering natural",
     "--ksp bicgstab --pc ilu0 --ordering natural", .rivals = 1U << NATURAL_FACTORS},
    {"ordered", "ordered", "--ksp cg --pc ic0 --ordering auto", "--ksp bicgstab --pc ilu0 --ordering auto",
     .rivals = BEST_RIVAL},
    {"jacobi", "jacobi", "--ksp cg --pc jacobi", "--ksp bicgstab --pc jacobi", .rivals = 1U << JACOBI,
     .per_iteration = true},
    {"jacobi", "bicg", NULL, "--ksp bicg --pc jacobi --max-iterations 600", .per_iteration = true},
    {"jacobi", "gmres", NULL, "--ksp gmres --pc jacobi --max-iterations 600", .per_iteration = true},
    {"fsai", "fsai", "--ksp cg --pc fsai", "--ksp bicgstab --pc fsai", .rivals = BEST_RIVAL},
    {"default", "default", "", "", .rivals = BEST_RIVAL},
};

typedef struct {
    Series *series;
    int series_count, free_forms, loads;
    bool with_baseline, with_kernels, failed;
    Mean kernel_ratios[KERNELS];
    const char *matrices;
    double copy_bytes_per_ms;
} Bench;

static _Noreturn void refuse(const char *what, const char *word) {
    fprintf(stderr, "bench: %s '%s'; see --help\n", what, word);
    exit(2);
}

static Series *add_series(Bench *bench, Series series) {
    Series *longer = host_allocate(bench->series_count + 1, sizeof series);
    for (int s = 0; s < bench->series_count; s++) longer[s] = bench->series[s];
    free(bench->series);
    bench->series = longer;
    longer[bench->series_count] = series;
    return &longer[bench->series_count++];
}

static void add_suite(Bench *bench, const char *name) {
    const int before = bench->series_count;
    for (size_t s = 0; s < sizeof known_series / sizeof *known_series; s++)
        if (strcmp(name, known_series[s].suite) == 0) add_series(bench, known_series[s]);
    if (strcmp(name, "kernels") == 0)
        bench->with_kernels = true;
    else if (bench->series_count == before)
        refuse("no suite is called", name);
}

static void add_suites(Bench *bench, char *names) {
    do add_suite(bench, strsep(&names, ","));
    while (names);
}

static void add_free_form(Bench *bench, const char *options) {
    Series *series =
        add_series(bench, (Series){.if_symmetric = options, .if_unsymmetric = options, .rivals = BEST_RIVAL});
    snprintf(series->label, sizeof series->label, "with%d", ++bench->free_forms);
    printf("%s: %s\n", series->label, options);
}

static int parse_loads(const char *word) {
    char *end;
    const long loads = strtol(word, &end, 10);
    if (*end || loads < 1 || loads > MAX_LOADS) refuse("--loads takes 1 to 1024, not", word);
    return (int)loads;
}

static Bench parse_options(int argc, char **argv) {
    static const struct option options[] = {{"suite", required_argument, NULL, 's'},
                                            {"with", required_argument, NULL, 'w'},
                                            {"loads", required_argument, NULL, 'l'},
                                            {"matrices", required_argument, NULL, 'm'},
                                            {"no-baseline", no_argument, NULL, 'n'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    Bench bench = {.loads = 1, .with_baseline = true};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 's': add_suites(&bench, optarg); break;
        case 'w': add_free_form(&bench, optarg); break;
        case 'l': bench.loads = parse_loads(optarg); break;
        case 'm': bench.matrices = optarg; break;
        case 'n': bench.with_baseline = false; break;
        case 'h': fputs(usage, stdout); exit(0);
        default: exit(2);
        }
    }
    if (bench.series_count == 0 && !bench.with_kernels) add_suite(&bench, "natural");
    return bench;
}

/* What a series compares; NaN if the timing does not count. */
static double compared_ms(const Series *series, const Timing *timing) {
    if (!series->per_iteration) return timing_solved(timing) ? timing_total_ms(timing) : NAN;
    return timing->ran && timing->iterations && isfinite(timing->residual)
               ? timing->solve_ms / timing->iterations
               : NAN;
}

/* Each variant is measured once for a problem, and kept in `measured`. */
static Timing best_rival(const System *system, unsigned rivals, Timing measured[VARIANTS]) {
    Timing best = {0};
    for (Variant v = 0; v < VARIANTS; v++) {
        if (!(rivals & 1U << v)) continue;
        if (!measured[v].ran) measured[v] = measure_baseline(system, v);
        best = timing_better(best, measured[v]);
    }
    return best;
}

static void run_row(Bench *bench, Series *series, const char *problem, const System *system,
                    Timing measured[VARIANTS]) {
    const char *options = system->symmetric ? series->if_symmetric : series->if_unsymmetric;
    if (!options) return;
    table_start_row(problem, series->label);
    const Timing ours = measure_krysp(system, options);
    const double ms = compared_ms(series, &ours);
    double ratio = NAN;
    if (ours.ran) table_timing(&ours, system, bench->copy_bytes_per_ms);
    if (ours.ran && bench->with_baseline && series->rivals) {
        const Timing theirs = best_rival(system, series->rivals, measured);
        table_timing(&theirs, system, bench->copy_bytes_per_ms);
        ratio = compared_ms(series, &theirs) / ms;
    }
    table_end_row(ratio,
                  ours.ran && ours.converged && !timing_solved(&ours) ? "residual too large" : ours.message);

    Summary *summary = &series->summary[system->a.rows >= LARGE_ROWS ? LARGE : SMALL];
    summary->rows++;
    mean_add(&summary->ms, ms);
    mean_add(&summary->ratio, ratio);
    if (isnan(ms)) bench->failed = true;
}

static void run_problem(Bench *bench, const char *problem) {
    System system;
    IoError error;
    if (!system_open(problem, bench->loads, &system, &error)) {
        table_start_row(problem, "");
        table_end_row(NAN, error.text);
        bench->failed = true;
        return;
    }
    Timing measured[VARIANTS] = {0};
    for (int s = 0; s < bench->series_count; s++)
        run_row(bench, &bench->series[s], problem, &system, measured);
    if (bench->with_kernels && !kernels_row(problem, &system, bench->kernel_ratios)) bench->failed = true;
    system_free(&system);
}

static void run_small_group(Bench *bench) {
    run_problem(bench, "diffusion3d:50");
    for (int p = 0; bench->matrices && p < GROUP_SIZE; p++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s.mtx", bench->matrices, small_files[p]);
        if (access(path, F_OK) != 0)
            snprintf(path, sizeof path, "%s/%s.mtx.gz", bench->matrices, small_files[p]);
        run_problem(bench, path);
    }
}

static void run_problem_or_group(Bench *bench, const char *word) {
    if (strcmp(word, group_names[LARGE]) == 0)
        for (int p = 0; p < GROUP_SIZE; p++) run_problem(bench, large_problems[p]);
    else if (strcmp(word, group_names[SMALL]) == 0)
        run_small_group(bench);
    else
        run_problem(bench, word);
}

static void print_means(const Bench *bench) {
    printf("\nGeometric means; a large problem has a million rows or more.\n");
    if (bench->with_kernels) kernels_summary(bench->kernel_ratios);
    for (int s = 0; s < bench->series_count; s++)
        for (int group = 0; group < GROUPS; group++) {
            const Series *series = &bench->series[s];
            if (series->summary[group].rows)
                table_summary(group_names[group], series->label, &series->summary[group],
                              series->per_iteration ? "ms an iteration" : "ms");
        }
}

int main(int argc, char **argv) {
    Bench bench = parse_options(argc, argv);
    bench.copy_bytes_per_ms = gpu_copy_bytes_per_ms();
    table_heading(bench.copy_bytes_per_ms, bench.loads, bench.with_baseline);
    if (optind == argc)
        for (int group = 0; group < GROUPS; group++) run_problem_or_group(&bench, group_names[group]);
    for (int arg = optind; arg < argc; arg++) run_problem_or_group(&bench, argv[arg]);
    print_means(&bench);
    free(bench.series);
    return bench.failed;
}
