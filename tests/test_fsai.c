/* FSAI as a preconditioner: its operators, new values, and matrices that break the theory. */
#include "test_fsai.h"
#include "support.h"

typedef struct {
    PreconditionerOptions options;
    Survey survey;
    Preconditioner *m;
} Built;

static Built *unbuilt(FsaiRig *rig, FsaiKind kind, int entries) {
    Built *built = HOST_NEW(&rig->arena, Built, 1);
    built->options = (PreconditionerOptions){.fsai_kind = kind,
                                             .fsai_entries = entries,
                                             .fsai_power = AUTOMATIC,
                                             .fsai_steps = AUTOMATIC,
                                             .fsai_step_entries = AUTOMATIC,
                                             .fsai_prefilter = AUTOMATIC,
                                             .fsai_postfilter = AUTOMATIC,
                                             .fsai_gain = AUTOMATIC};
    return built;
}

/* Sets up for `a`, or takes its new values. Returns the laid matrix. */
static Square build(FsaiRig *rig, Built *built, Square a, bool by_diagonal) {
    const Matrix scalar = square_upload(rig, a, 1);
    const Needs needs = {.log2_width = LOG2_MAX_WIDTH, .with_transpose = true};
    survey_matrix(&rig->arena, &scalar, &built->survey);
    if (!built->m)
        built->m = preconditioner_lay_out(&rig->arena, preconditioner_named("fsai"), &built->options, needs,
                                          &scalar, &built->survey, a.block);
    preconditioner_scale(built->m, &scalar, (Scaling){built->survey.symmetric, by_diagonal});
    preconditioner_compute(built->m);
    return square_download(rig, built->m->subject.laid.matrix);
}

static Square dense_of(FsaiRig *rig, const Operator *op) {
    const Square m = square_new(rig, op->rows, op->block);
    const Batch batch = batch_plain(&rig->device, LOG2_MAX_WIDTH);
    const size_t bytes = sizeof(double) * MAX_WIDTH * m.n;
    double *x = vector_new(&rig->arena, m.n, LOG2_MAX_WIDTH),
           *y = vector_new(&rig->arena, m.n, LOG2_MAX_WIDTH);
    double *host = arena_host_bytes(&rig->arena, 1, bytes);
    for (int first = 0; first < m.n; first += MAX_WIDTH) {
        EACH(k, m.n * MAX_WIDTH) host[k] = k / MAX_WIDTH == first + k % MAX_WIDTH;
        device_copy(&rig->device, x, host, bytes);
        apply(op, &batch, x, y, NULL);
        device_fetch(&rig->device, host, y, bytes);
        EACH(i, m.n)
            EACH(c, MIN(MAX_WIDTH, m.n - first)) AT(m, i, first + c) = host[i * MAX_WIDTH + c];
    }
    return m;
}

static const Operator *root_of(const Built *built) {
    return built->m->type->root(built->m->state, &built->m->subject);
}

/* D a D, for a random D within that many decades of 1. */
static Square rescaled(FsaiRig *rig, Square a, double decades) {
    const Square d = square_new(rig, a.n, a.block);
    EACH(i, a.n) AT(d, i, i) = pow(10, decades * rig_random(rig));
    return square_product(rig, square_product(rig, d, a), d);
}

DEVICE_TEST(fsai_on_a_full_pattern_is_the_inverse) {
    OPEN_RIG(rig, device);
    for (int b = 1; b <= MAX_BLOCK; b++)
        EACH(variant, 8) {
            const bool symmetric = variant & 1, by_diagonal = variant & 2;
            const int nodes = MOST_ROW_ENTRIES / b;
            Built *built = unbuilt(rig, variant & 4 ? FSAI_ADAPTIVE : FSAI_STATIC, 1000);
            built->options.fsai_gain = 0;
            const Square a = build(
                rig, built, rescaled(rig, square_random(rig, nodes, b, nodes, symmetric), 0.5), by_diagonal);
            const Operator *inverse = built->m->inverse;
            const Square m = dense_of(rig, inverse);
            CHECK(square_distance(square_product(rig, m, a), square_identity(rig, a.n)) < 1e-11);
            CHECK(square_distance(dense_of(rig, inverse->transposed), square_transpose(rig, m)) < 1e-11);
            CHECK(inverse->transposed->transposed == inverse && built->m->notes.repaired_pivots == 0);
            CHECK(!root_of(built) == !symmetric);
            if (!symmetric) continue;
            const Square gram =
                square_product(rig, dense_of(rig, root_of(built)->transposed), dense_of(rig, root_of(built)));
            CHECK(square_distance(gram, m) < 1e-11);
        }
    rig_close(rig);
}

DEVICE_TEST(fsai_takes_the_dots_of_its_result) {
    OPEN_RIG(rig, device);
    enum { N = 70 };
    typedef struct {
        Halt halt;
        double product, square;
    } Scalars;
    EACH(variant, 8) {
        const bool with_square = variant & 2, accumulate = variant & 4;
        Built *built = unbuilt(rig, FSAI_AUTO, 5);
        build(rig, built, square_random(rig, N, 1, 6, variant & 1), true);
        double x[N], y[N], *vectors = vector_new(&rig->arena, 2 * N, 0);
        Scalars s = {{0}, 1, 1}, *scalars = DEVICE_NEW(&rig->arena, Scalars, 1);
        EACH(i, N) x[i] = rig_random(rig);
        device_copy(&rig->device, vectors, x, sizeof x), device_copy(&rig->device, scalars, &s, sizeof s);
        const Batch batch = {&rig->device, 0, (char *)scalars, sizeof s};
        apply(built->m->inverse, &batch, vectors, vectors + N,
              &(Dots){vectors, &scalars->product, with_square ? &scalars->square : NULL, accumulate});
        device_fetch(&rig->device, y, vectors + N, sizeof y),
            device_fetch(&rig->device, &s, scalars, sizeof s);
        EACH(i, N) s.product -= x[i] * y[i], s.square -= with_square * y[i] * y[i];
        CHECK(fabs(s.product - accumulate) < 1e-12 && fabs(s.square - (accumulate || !with_square)) < 1e-12);
    }
    rig_close(rig);
}

static void check_unit_diagonal(FsaiRig *rig, Square g, Square a, double tolerance) {
    const Square product = square_product(rig, square_product(rig, g, a), square_transpose(rig, g));
    EACH(i, a.n) EXPECT(fabs(AT(product, i, i) - 1) < tolerance, "row %d: %g", i, AT(product, i, i));
}

DEVICE_TEST(fsai_keeps_its_pattern_for_new_values) {
    OPEN_RIG(rig, device);
    const Square a = square_random(rig, 60, 1, 8, true);
    Built *built = unbuilt(rig, FSAI_ADAPTIVE, 4);
    build(rig, built, a, true);
    const Square before = dense_of(rig, root_of(built));
    EACH(i, a.n)
        EACH(j, i) AT(a, j, i) = AT(a, i, j) *= rig_random(rig);
    const Square laid = build(rig, built, a, true), after = dense_of(rig, root_of(built));
    check_unit_diagonal(rig, after, laid, 1e-13);
    EACH(k, a.n * a.n) CHECK(after.value[k] == 0 || before.value[k] != 0);
    CHECK(square_distance(before, after) > 0.1);

    /* The new values need not be symmetric. */
    EACH(i, a.n)
        EACH(j, i) AT(a, i, j) /= 2;
    build(rig, built, a, true);
    const Square m = dense_of(rig, built->m->inverse),
                 transposed = dense_of(rig, built->m->inverse->transposed);
    CHECK(square_distance(m, transposed) > 0.1 &&
          square_distance(square_transpose(rig, m), transposed) < 1e-13);
    rig_close(rig);
}

DEVICE_TEST(fsai_stores_floats_only_where_they_fit) {
    OPEN_RIG(rig, device);
    EACH(wild, 2) {
        Built *built = unbuilt(rig, FSAI_AUTO, AUTOMATIC);
        built->options.precision = PRECISION_SINGLE;
        const Square a =
            build(rig, built, rescaled(rig, square_random(rig, 50, 1, 6, true), wild ? 45 : 0), false);
        const Square g = dense_of(rig, root_of(built));
        check_unit_diagonal(rig, g, a, 1e-6);
        bool floats = true;
        EACH(k, a.n * a.n) floats &= g.value[k] == (float)g.value[k];
        CHECK(floats == !wild);
    }
    rig_close(rig);
}

DEVICE_TEST(fsai_serves_a_negative_definite_matrix) {
    OPEN_RIG(rig, device);
    const Square a = square_random(rig, 30, 2, 5, true);
    EACH(k, a.n * a.n) a.value[k] *= -1;
    Built *built = unbuilt(rig, FSAI_AUTO, AUTOMATIC);
    const Square laid = build(rig, built, a, true);
    check_unit_diagonal(rig, dense_of(rig, root_of(built)), laid, 1e-13);
    CHECK(built->m->notes.repaired_pivots == 0);
    rig_close(rig);
}

typedef enum { RANK_ONE, ZERO_DIAGONAL, INDEFINITE, TINY_DIAGONAL, FAULTS } Fault;

static double faulty_value(Fault fault, int i, int j, double value) {
    if (fault == RANK_ONE) return 1;
    if (i != j) return value;
    return fault == ZERO_DIAGONAL ? 0 : fault == INDEFINITE ? 0.1 - i % 3 : 1e-200;
}

DEVICE_TEST(fsai_stays_finite_and_invertible_on_singular_systems) {
    OPEN_RIG(rig, device);
    for (int b = 1; b <= MAX_BLOCK; b++)
        EACH(fault, FAULTS)
            EACH(variant, 4) {
                const bool symmetric = variant & 1;
                const Square a = square_random(rig, 12, b, 12, symmetric);
                EACH(i, a.n)
                    EACH(j, a.n)
                        AT(a, i, j) = faulty_value(fault, i, j, AT(a, i, j)) * (symmetric ? 1 : 1 + j);
                Built *built = unbuilt(rig, variant & 2 ? FSAI_ADAPTIVE : FSAI_STATIC, AUTOMATIC);
                build(rig, built, a, true);
                const Square m = dense_of(rig, built->m->inverse);
                EACH(k, a.n * a.n)
                    EXPECT(isfinite(m.value[k]), "fault %d, variant %d, block %d", fault, variant, b);
                if (fault == RANK_ONE || symmetric) CHECK(built->m->notes.repaired_pivots > 0);
                if (!symmetric) continue;
                const Square g = dense_of(rig, root_of(built));
                EACH(i, a.n) CHECK(AT(g, i, i) > 0);
            }
    rig_close(rig);
}

/* The square of an arrow is a full matrix. */
DEVICE_TEST(fsai_memory_stays_low_beside_a_dense_row) {
    enum { N = 12000 };
    double peak[2];
    EACH(hub, 2) {
        const HostMatrix a = chain_matrix(N, hub ? N / 2 : -1);
        krysp_solver *solver = solver_with(device, &a, "--pc fsai --fsai-power 3");
        SUCCEEDS(solver, krysp_setup(solver));
        peak[hub] = (double)krysp_get_report(solver)->peak_bytes;
    }
    EXPECT(peak[1] < 2.5 * peak[0], "%g bytes against %g", peak[1], peak[0]);
}

/* The last row's one strong entry lies among thousands of weak ones. */
DEVICE_TEST(fsai_finds_the_strong_entry_of_a_very_long_row) {
    enum { N = 9000, STRONG = 7777 };
    HostMatrix a = matrix_begin(N, 3LL * N);
    EACH(i, N - 1) matrix_append(&a, i, i, 1), matrix_append(&a, i, N - 1, i == STRONG ? 0.6 : 1e-9);
    EACH(j, N) matrix_append(&a, N - 1, j, j == N - 1 ? 1 : j == STRONG ? 0.6 : 1e-9);
    double *r = zero_vector(N), *z = zero_vector(N);
    r[N - 1] = 1;
    EACH(adaptive, 2) {
        krysp_solver *solver = solver_with(device, &a, "--pc fsai --fsai-entries 2 --fsai-kind %s",
                                           adaptive ? "adaptive" : "static");
        SUCCEEDS(solver, krysp_precondition(solver, KRYSP_INVERSE, 1, r, z));
        CHECK(fabs(z[STRONG] + 0.6 / (1 - 0.36)) < 1e-6);
    }
}
