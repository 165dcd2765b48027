/* Calls in random order, some of which run out of memory, beside a plain record of what the system is. */
#include "api_support.h"

enum { ROWS = 24, PATTERNS = 6, MOST_LOADS = 10 };

typedef struct {
    krysp_solver *solver;
    Random random;
    HostMatrix patterns[PATTERNS], a, *of_operator;
    bool fixed[ROWS];
    double value[ROWS];
    int solved;
} Record;

static HostMatrix some_matrix(Record *r) {
    return with_heavier_diagonal(r->patterns + random_below(&r->random, PATTERNS),
                                 1 + random_real(&r->random));
}

/* A call that ran out of memory is made again. */
#define CALL(r, call) ((call) == KRYSP_OUT_OF_MEMORY ? (call) : (r)->solver->device.status)
#define MUST(r, call) SUCCEEDS((r)->solver, CALL(r, call))

static void change_matrix(Record *r, int how) {
    krysp_solver *s = r->solver;
    if (how == 0 && r->of_operator) return;
    r->a = how == 0 ? with_heavier_diagonal(&r->a, 0.2) : some_matrix(r);
    const krysp_matrix view = matrix_view(&r->a);
    r->of_operator = how == 1 ? memcpy(test_allocate(1, sizeof r->a), &r->a, sizeof r->a) : NULL;
    const krysp_operator op =
        operator_of(r->of_operator, matrix_is_symmetric(&r->a) ? KRYSP_SYMMETRIC : KRYSP_GENERAL);
    MUST(r, how == 0   ? krysp_set_values(s, r->a.value)
            : how == 1 ? krysp_set_operator(s, ROWS, &op)
            : how == 2 ? krysp_set_matrix(s, &view)
                       : krysp_update_matrix(s, &view));
    if (how == 1 || how == 2) memset(r->fixed, 0, sizeof r->fixed);
}

static void change_dirichlet(Record *r) {
    int32_t rows[3];
    const int count = random_below(&r->random, 4);
    const double *values = random_vector(&r->random, 3);
    memset(r->fixed, 0, sizeof r->fixed);
    for (int k = 0; k < count; k++)
        rows[k] = random_below(&r->random, ROWS), r->fixed[rows[k]] = true, r->value[rows[k]] = values[k];
    MUST(r, krysp_set_dirichlet(r->solver, count, rows, values));
}

static void change_preconditioning(Record *r) {
    const HostMatrix p = some_matrix(r);
    const krysp_matrix view = matrix_view(&p);
    const bool given = random_below(&r->random, 3) == 0;
    MUST(r, krysp_update_preconditioning_matrix(r->solver, given ? &view : NULL));
}

static void change_option(Record *r) {
    static const char *const words[] = {"--pc auto",
                                        "--pc none",
                                        "--pc jacobi",
                                        "--pc ilu0",
                                        "--pc ic0",
                                        "--pc fsai",
                                        "--pc amg",
                                        "--pc ilut",
                                        "--pc lu",
                                        "--pc chebyshev",
                                        "--ksp auto",
                                        "--ksp cg",
                                        "--ksp bicg",
                                        "--ksp gmres",
                                        "--ksp minres",
                                        "--ordering color",
                                        "--ordering auto",
                                        "--initial-guess yes",
                                        "--initial-guess no",
                                        "--keep-preconditioner yes",
                                        "--keep-preconditioner yes",
                                        "--keep-preconditioner no"};
    const char *word = words[random_below(&r->random, sizeof words / sizeof words[0])];
    MUST(r, krysp_set_options(r->solver, word));
}

static void check_answer(const Record *r, bool transposed, const double *b, const double *x) {
    const double *product = host_product(&r->a, transposed, x);
    for (int i = 0; i < ROWS; i++)
        CHECK(r->fixed[i] ? x[i] == (transposed ? 0 : r->value[i]) : fabs(product[i] - b[i]) < 1e-6);
}

/* A choice that does not suit the matrix may be refused, or fail; it may not give a wrong answer. */
static void solve_and_check(Record *r, bool transposed) {
    krysp_solver *s = r->solver;
    const int count = random_below(&r->random, 3) ? 1 : 1 + random_below(&r->random, MOST_LOADS);
    const double *b = random_vector(&r->random, (int64_t)count * ROWS);
    double *x = random_vector(&r->random, (int64_t)count * ROWS);
    const krysp_status status =
        CALL(r, (transposed ? krysp_solve_transposed : krysp_solve_many)(s, count, b, x));
    EXPECT(status <= KRYSP_NOT_CONVERGED || strstr(krysp_message(s), " needs "), "%s", krysp_message(s));
    if (status != KRYSP_OK) return;
    for (int64_t k = 0; k < count; k++) check_answer(r, transposed, b + k * ROWS, x + k * ROWS);
    r->solved++;
}

static void use_parts(Record *r) {
    double *v = random_vector(&r->random, ROWS), *expected = host_product(&r->a, false, v);
    MUST(r, krysp_multiply(r->solver, v, v));
    EXPECT_NEAR(ROWS, v, expected, 1e-14);
    const krysp_part part = random_below(&r->random, KRYSP_ROOT_TRANSPOSE + 1);
    CHECK(CALL(r, krysp_precondition(r->solver, part, 1, v, expected)) <= KRYSP_BAD_INPUT);
    if (!r->of_operator) MUST(r, krysp_solve_triangular(r->solver, KRYSP_UPPER, v, v));
}

DEVICE_TEST(api_calls_in_any_order_solve_the_system_as_it_stands) {
    Record r = {.solver = solver_with(device, NULL, "--amg-coarsest 6 --max-iterations 200"), .random = {1}};
    Device *d = &r.solver->device;
    for (int k = 0; k < PATTERNS; k++)
        r.patterns[k] = random_matrix(&r.random, ROWS / (1 + k % 3), 1 + k % 3, 3, k < 4);
    change_matrix(&r, 2);
    const int calls = 2000;
    for (int call = 0; call < calls; call++) {
        d->failing_allocation =
            random_below(&r.random, 8) ? 0 : d->allocations + 1 + random_below(&r.random, 60);
        switch (random_below(&r.random, 12)) {
        case 0:
        case 1: change_matrix(&r, random_below(&r.random, 8)); break;
        case 2: change_dirichlet(&r); break;
        case 3: change_preconditioning(&r); break;
        case 4:
        case 5: change_option(&r); break;
        case 6: use_parts(&r); break;
        default: solve_and_check(&r, random_below(&r.random, 3) == 0);
        }
    }
    EXPECT(r.solved > calls / 5, "only %d solves succeeded", r.solved);
}
