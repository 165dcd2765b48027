/* Triangular solves and incomplete factors, against the textbook's loops. */
#include "awkward.h"
#include <omp.h>
#include <sys/param.h>

static const char *const schedules[] = {"auto", "levels", "flat", "tiled", "bundled"};
enum { SCHEDULES = sizeof schedules / sizeof *schedules };

/* The triangle that `how` names, as a matrix of its own. */
static HostMatrix triangle_of(const HostMatrix *a, int how) {
    HostMatrix t = matrix_begin(a->rows, a->row_start[a->rows]);
    for (int64_t i = 0; i < a->rows; i++)
        for (int64_t e = a->row_start[i]; e < a->row_start[i + 1]; e++) {
            const int64_t j = a->column[e];
            if (how & KRYSP_UPPER ? j >= i : j <= i)
                matrix_append(&t, i, j, j == i && how & KRYSP_UNIT_DIAGONAL ? 1 : a->value[e]);
        }
    return t;
}

static void check_triangle(krysp_solver *solver, const HostMatrix *a, int how) {
    const HostMatrix t = triangle_of(a, how);
    const double *b = random_vector(&(Random){how}, a->rows);
    double *x = zero_vector(a->rows);
    for (int repeat = 0; repeat < 2; repeat++) {
        SUCCEEDS(solver, krysp_solve_triangular(solver, how, b, x));
        const double growth = fmax(1, sqrt(host_dot(a->rows, x, x) / host_dot(a->rows, b, b)));
        const double error = relative_distance(a->rows, host_product(&t, how & KRYSP_TRANSPOSED, x), b);
        EXPECT(error < 1e-13 * growth, "%lld rows, flags %d: off by %g", (long long)a->rows, how, error);
    }
}

DEVICE_TEST(triangular_solves_invert_every_triangle) {
    Random random = {1};
    const HostMatrix cases[] = {
        random_matrix(&random, 1, 1, 0, false), random_matrix(&random, 333, 1, 5, false),
        random_matrix(&random, 65, 2, 40, false), random_matrix(&random, 97, 3, 4, true)};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++)
        for (int s = 0; s < SCHEDULES; s++) {
            krysp_solver *solver = solver_with(device, cases + c, "--sweeps %s", schedules[s]);
            for (int how = 2 * KRYSP_ONCE - 1; how >= 0; how--) check_triangle(solver, cases + c, how);
        }
}

DEVICE_TEST(triangular_solves_span_many_tiles) {
    const HostMatrix cases[] = {generated_matrix("diffusion2d:400"), generated_matrix("diffusion3d:40"),
                                generated_matrix("elasticity3d:14"), generated_matrix("tetrahedra3d:32")};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++)
        for (int s = 0; s < SCHEDULES; s++) {
            krysp_solver *solver = solver_with(device, cases + c, "--sweeps %s", schedules[s]);
            check_triangle(solver, cases + c, KRYSP_LOWER), check_triangle(solver, cases + c, KRYSP_UPPER);
        }
}

DEVICE_TEST(a_zero_on_a_triangles_diagonal_is_named) {
    HostMatrix a = chain_matrix(50, -1);
    a.value[matrix_entry(&a, 17, 17) - a.value] = 0;
    krysp_solver *solver = solver_with(device, &a, " ");
    for (int how = 0; how <= KRYSP_ONCE; how += KRYSP_ONCE) {
        CHECK(krysp_solve_triangular(solver, how, zero_vector(50), zero_vector(50)) == KRYSP_BAD_INPUT);
        CHECK(krysp_get_report(solver)->failing_row == 17);
    }
}

/* A NaN of all ones is the mark that a sweep waits on. */
DEVICE_TEST(no_nan_stalls_a_sweep) {
    const HostMatrix a = generated_matrix("diffusion2d:60");
    const uint64_t patterns[] = {UINT64_MAX, UINT64_MAX >> 1, 0xfff7ffffffffffff, 0x7ff8000000000000};
    double *b = random_vector(&(Random){2}, a.rows), *x = zero_vector(a.rows);
    for (int s = 0; s < SCHEDULES; s++) {
        krysp_solver *solver =
            solver_with(device, &a, "--pc ilu0 --ordering natural --sweeps %s", schedules[s]);
        for (size_t p = 0; p < sizeof patterns / sizeof *patterns; p++) {
            memcpy(b, patterns + p, sizeof *b);
            SUCCEEDS(solver, krysp_solve_triangular(solver, KRYSP_UPPER | KRYSP_ONCE, b, x));
            CHECK(isnan(x[0]) && isfinite(x[1]));
            SUCCEEDS(solver, krysp_solve_triangular(solver, KRYSP_UNIT_DIAGONAL, b, x));
            CHECK(isnan(x[a.rows - 1]));
            SUCCEEDS(solver, krysp_precondition(solver, KRYSP_INVERSE, 1, b, x));
            CHECK(isnan(x[1]));
        }
    }
}

/* Saad (2003), algorithm 10.4. L and U take the places of a's values. */
static HostMatrix textbook_ilu0(const HostMatrix *a) {
    HostMatrix f = *a;
    f.value = memcpy(zero_vector(a->row_start[a->rows]), a->value, a->row_start[a->rows] * sizeof(double));
    for (int64_t i = 0; i < f.rows; i++)
        for (int64_t ik = f.row_start[i]; f.column[ik] < i; ik++) {
            const int64_t k = f.column[ik];
            f.value[ik] /= *matrix_entry(&f, k, k);
            for (int64_t ij = ik + 1; ij < f.row_start[i + 1]; ij++) {
                const double *kj = matrix_entry(&f, k, f.column[ij]);
                if (kj) f.value[ij] -= f.value[ik] * *kj;
            }
        }
    return f;
}

/* Checks `count` vectors against the product of two triangles, and against its transpose. */
static void check_factors(krysp_solver *solver, HostMatrix l, HostMatrix u, int count, double tolerance) {
    const int64_t n = l.rows;
    const double *r = random_vector(&(Random){count}, count * n);
    double *z = zero_vector(count * n);
    for (int transposed = 0; transposed < 2; transposed++) {
        SUCCEEDS(solver,
                 krysp_precondition(solver, transposed ? KRYSP_TRANSPOSE : KRYSP_INVERSE, count, r, z));
        for (int64_t k = 0; k < count; k++) {
            const double *half = host_product(transposed ? &l : &u, transposed, z + k * n);
            const double error =
                relative_distance(n, host_product(transposed ? &u : &l, transposed, half), r + k * n);
            EXPECT(error < tolerance, "%lld rows, transposed %d: off by %g", (long long)n, transposed, error);
        }
    }
}

DEVICE_TEST(natural_factors_are_the_textbooks) {
    Random random = {3};
    const HostMatrix cases[] = {random_matrix(&random, 257, 1, 6, false),
                                random_matrix(&random, 130, 1, 100, true),
                                random_matrix(&random, 70, 2, 5, false),
                                random_matrix(&random, 90, 3, 7, true),
                                generated_matrix("diffusion2d:150"),
                                generated_matrix("convection3d:24"),
                                generated_matrix("elasticity3d:7"),
                                random_matrix(&random, 80, 3, 28, false),
                                random_matrix(&random, 200, 1, 88, false),
                                chain_matrix(200, 130),
                                chain_matrix(700, 0),
                                chain_matrix(700, 699),
                                chain_matrix(9000, 8999),
                                grid_matrix((Grid){3, 4000, .wind = 0.5})};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        const HostMatrix f = textbook_ilu0(cases + c);
        const HostMatrix l = triangle_of(&f, KRYSP_UNIT_DIAGONAL), u = triangle_of(&f, KRYSP_UPPER);
        for (int s = 0; s < SCHEDULES; s++) {
            const bool single = (c + s) % 3 == 0, cholesky = (c + s) % 2 && matrix_is_symmetric(cases + c);
            krysp_solver *solver =
                solver_with(device, cases + c, "--ordering natural --pc %s --sweeps %s --precision %s",
                            cholesky ? "ic0" : "ilu0", schedules[s], single ? "single" : "double");
            check_factors(solver, l, u, 1, single ? 1e-5 : 1e-12);
            check_factors(solver, l, u, 2 + 3 * (int)(c % 3), single ? 1e-5 : 1e-12);
        }
    }
}

/* (D + L) and D^-1 (D + U), from a's own triangles and the given diagonal. */
static void check_split(krysp_solver *solver, const HostMatrix *a, const double *d, double upper_weight) {
    HostMatrix l = triangle_of(a, KRYSP_LOWER), u = triangle_of(a, KRYSP_UPPER | KRYSP_UNIT_DIAGONAL);
    for (int64_t i = 0; i < a->rows; i++) {
        l.value[l.row_start[i + 1] - 1] = d[i];
        for (int64_t e = u.row_start[i] + 1; e < u.row_start[i + 1]; e++) u.value[e] *= upper_weight / d[i];
    }
    check_factors(solver, l, u, 1, 1e-12);
}

DEVICE_TEST(relaxations_match_their_formulas) {
    const HostMatrix a = random_matrix(&(Random){4}, 211, 1, 8, false);
    double *diagonal = zero_vector(a.rows), *pivot = zero_vector(a.rows);
    for (int64_t i = 0; i < a.rows; i++) {
        pivot[i] = diagonal[i] = *matrix_entry(&a, i, i);
        for (int64_t e = a.row_start[i]; a.column[e] < i; e++) {
            const double *mirror = matrix_entry(&a, a.column[e], i);
            if (mirror) pivot[i] -= a.value[e] * *mirror / pivot[a.column[e]];
        }
    }
    check_split(solver_with(device, &a, "--ordering natural --pc gauss-seidel"), &a, diagonal, 0);
    check_split(solver_with(device, &a, "--ordering natural --pc ssor"), &a, diagonal, 1);
    check_split(solver_with(device, &a, "--ordering natural --pc dilu"), &a, pivot, 1);
}

DEVICE_TEST(block_relaxations_have_true_transposes) {
    const HostMatrix a = random_matrix(&(Random){7}, 60, 3, 5, false);
    const double *u = random_vector(&(Random){8}, a.rows), *v = random_vector(&(Random){9}, a.rows);
    double *mu = zero_vector(a.rows), *mv = zero_vector(a.rows);
    const char *const names[] = {"gauss-seidel", "ssor", "dilu"};
    for (int k = 0; k < 3; k++) {
        krysp_solver *solver = solver_with(device, &a, "--pc %s --omega 1.2", names[k]);
        SUCCEEDS(solver, krysp_precondition(solver, KRYSP_INVERSE, 1, u, mu));
        SUCCEEDS(solver, krysp_precondition(solver, KRYSP_TRANSPOSE, 1, v, mv));
        CHECK(fabs(host_dot(a.rows, mu, v) / host_dot(a.rows, u, mv) - 1) < 1e-11);
        CHECK(host_residual(&a, u, mu) < 0.6);
    }
}

DEVICE_TEST(a_million_levels_factor_exactly) {
    const HostMatrix a = chain_matrix(1000000, -1);
    const double *b = random_vector(&(Random){5}, a.rows);
    double *x = zero_vector(a.rows);
    krysp_solver *solver = solver_with(device, &a, "--pc ic0 --ordering natural --precision double");
    SUCCEEDS(solver, krysp_precondition(solver, KRYSP_INVERSE, 1, b, x));
    CHECK(krysp_get_report(solver)->levels == a.rows && host_residual(&a, b, x) < 1e-13);
}

DEVICE_TEST(a_dense_row_solves_in_every_ordering) {
    const char *const orderings[] = {"natural", "rcm", "color", "cyclic"};
    for (int k = 0; k < 4; k++) {
        const HostMatrix a = chain_matrix(30001, 10000 * k);
        const double *b = random_vector(&(Random){6}, a.rows);
        double *x = zero_vector(a.rows);
        krysp_solver *solver =
            solver_with(device, &a, "--pc %s --ordering %s", k % 2 ? "ilu0" : "ic0", orderings[k]);
        SUCCEEDS(solver, krysp_solve(solver, b, x));
        CHECK(host_residual(&a, b, x) < 1.01e-8 && krysp_get_report(solver)->iterations < 15);
    }
}

/* One in how many entries of this row is stored: a few rows are dense, and runs of others are long. */
static int rarity_in(int row) { return row % 1301 == 40 ? 2 : row % 211 < 4 ? 10 : 1000; }

/* Unless it is symmetric, its columns are short. */
static HostMatrix matrix_with_hubs(int rows, bool symmetric) {
    HostMatrix a = matrix_begin(rows, 100LL * rows);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < rows; j++) {
            Random of_pair = {(uint64_t)MIN(i, j) * rows + MAX(i, j)};
            if (i == j || random_below(&of_pair, MIN(rarity_in(i), rarity_in(symmetric ? j : i))) == 0)
                matrix_append(&a, i, j, i == j ? rows : -1);
        }
    return a;
}

DEVICE_TEST(hubs_have_the_textbooks_factors) {
    for (int symmetric = 0; symmetric < 2; symmetric++) {
        const HostMatrix a = matrix_with_hubs(4000, symmetric), f = textbook_ilu0(&a);
        check_factors(solver_with(device, &a, "--pc ilu0 --ordering natural --precision double"),
                      triangle_of(&f, KRYSP_UNIT_DIAGONAL), triangle_of(&f, KRYSP_UPPER), 1, 1e-12);
    }
}

DEVICE_TEST(hubs_have_the_levels_of_their_longest_paths) {
    const HostMatrix a = matrix_with_hubs(4000, true);
    int *level = test_allocate(a.rows, sizeof *level), deepest = 0;
    for (int64_t i = 0; i < a.rows; i++) {
        level[i] = 1;
        for (int64_t e = a.row_start[i]; a.column[e] < i; e++)
            level[i] = MAX(level[i], level[a.column[e]] + 1);
        deepest = MAX(deepest, level[i]);
    }
    krysp_solver *solver = solver_with(device, &a, "--pc ic0 --ordering natural");
    SUCCEEDS(solver, krysp_setup(solver));
    EXPECT(krysp_get_report(solver)->levels == deepest, "%d, not %d", krysp_get_report(solver)->levels,
           deepest);
    check_triangle(solver, &a, KRYSP_LOWER), check_triangle(solver, &a, KRYSP_UPPER);
}

DEVICE_TEST(orderings_shape_the_levels) {
    const HostMatrix grid = generated_matrix("diffusion3d:12"),
                     shuffled = generated_matrix("tetrahedra3d:12");
    const struct {
        const HostMatrix *a;
        const char *ordering;
        int fewest, most;
    } cases[] = {{&grid, "natural", 34, 34},
                 {&grid, "rcm", 34, 34},
                 {&grid, "color", 2, 2},
                 {&grid, "cyclic", 5, 17},
                 {&shuffled, "color", 4, 15}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        krysp_solver *solver = solver_with(device, cases[c].a, "--pc ic0 --ordering %s", cases[c].ordering);
        SUCCEEDS(solver, krysp_setup(solver));
        const int levels = krysp_get_report(solver)->levels;
        EXPECT(levels >= cases[c].fewest && levels <= cases[c].most, "%d levels", levels);
    }
}

DEVICE_TEST(the_automatic_ordering_is_the_one_that_it_names) {
    const char *const names[] = {"elasticity3d:9", "diffusion2d:200", "convection3d:30", "tetrahedra3d:12"};
    for (size_t c = 0; c < sizeof names / sizeof *names; c++) {
        const HostMatrix a = generated_matrix(names[c]);
        krysp_solver *chosen = solver_with(device, &a, "--pc ilu0");
        SUCCEEDS(chosen, krysp_setup(chosen));
        const krysp_report *report = krysp_get_report(chosen);
        krysp_solver *named = solver_with(device, &a, "--pc ilu0 --ordering %s", report->ordering);
        SUCCEEDS(named, krysp_setup(named));
        EXPECT(report->levels == krysp_get_report(named)->levels, "%s: %s has %d levels", names[c],
               report->ordering, report->levels);
    }
}

static void restore_threads(void *threads) { omp_set_num_threads(*(int *)threads); }

/* Until the test ends. Returns how many there were. */
static int use_threads(int count) {
    int *threads = test_allocate(1, sizeof *threads);
    *threads = omp_get_max_threads();
    test_defer(restore_threads, threads);
    omp_set_num_threads(count);
    return *threads;
}

TEST(a_cpus_tiles_run_on_any_number_of_threads) {
    const HostMatrix cases[] = {generated_matrix("convection3d:14"), generated_matrix("elasticity3d:7")};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        const HostMatrix f = textbook_ilu0(cases + c);
        use_threads(7);
        krysp_solver *solver = solver_with("cpu", cases + c, "--pc ilu0 --ordering natural --sweeps tiled");
        for (int threads = 7; threads > 0; threads -= 3) {
            use_threads(threads);
            check_factors(solver, triangle_of(&f, KRYSP_UNIT_DIAGONAL), triangle_of(&f, KRYSP_UPPER), 1,
                          1e-12);
        }
    }
}

/* A CPU leaves the natural order only for a large system on several threads. */
static const char *chosen_ordering(const char *device, Grid grid, const char *pc) {
    const int threads = use_threads(4);
    grid.width = grid.height = 800;
    const HostMatrix a = grid_matrix(grid);
    krysp_solver *solver = solver_with(device, &a, "--pc %s", pc);
    omp_set_num_threads(threads);
    SUCCEEDS(solver, krysp_setup(solver));
    return krysp_get_report(solver)->ordering;
}

DEVICE_TEST(the_automatic_ordering_keeps_a_strong_direction) {
    CHECK(!strcmp(chosen_ordering(device, (Grid){.along = 1}, "ic0"), "color"));
    CHECK(!strcmp(chosen_ordering(device, (Grid){.along = 30}, "ic0"), "cyclic"));
    CHECK(!strcmp(chosen_ordering(device, (Grid){.along = 1e5}, "ic0"), "natural"));
    CHECK(!strcmp(chosen_ordering(device, (Grid){.along = 1e5}, "ssor"), "cyclic"));
    CHECK(!strcmp(chosen_ordering(device, (Grid){.wind = 0.5}, "ilu0"), "cyclic"));
    CHECK(!strcmp(chosen_ordering(device, (Grid){.upwind = true}, "ilu0"), "natural"));
}

DEVICE_TEST(a_relaxation_follows_the_flow_along_a_chain) {
    const HostMatrix a = grid_matrix((Grid){100000, 1, .upwind = true});
    krysp_solver *solver = solver_with(device, &a, "--pc gauss-seidel");
    solution_of(solver, &a, random_vector(&(Random){1}, a.rows));
    CHECK(krysp_get_report(solver)->iterations == 1);
}

DEVICE_TEST(the_cyclic_ordering_takes_a_dense_row_last) {
    HostMatrix a = chain_matrix(2000, 0);
    for (int64_t i = 1; i < a.rows; i++) /* a star, whose factors are exact if its hub comes last */
        for (int64_t e = a.row_start[i] + 1; e < a.row_start[i + 1]; e++) a.value[e] *= a.column[e] == i;
    krysp_solver *solver = solver_with(device, &a, "--pc ic0 --ordering cyclic");
    solution_of(solver, &a, random_vector(&(Random){1}, a.rows));
    CHECK(krysp_get_report(solver)->iterations == 1);
}

DEVICE_TEST(a_narrow_strip_has_the_levels_and_colours_of_a_grid) {
    const HostMatrix a = grid_matrix((Grid){4, 9000, .shift = 1});
    const char *const orderings[] = {"natural", "rcm", "color"};
    for (int k = 0; k < 3; k++) {
        krysp_solver *solver = solver_with(device, &a, "--pc ic0 --ordering %s", orderings[k]);
        solution_of(solver, &a, random_vector(&(Random){k}, a.rows));
        CHECK(krysp_get_report(solver)->levels == (k < 2 ? 9003 : 2));
    }
}
