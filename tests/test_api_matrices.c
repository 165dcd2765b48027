/* Every form in which a matrix may be given, and every way of giving it wrongly. */
#include "api_support.h"

typedef struct {
    bool coordinates, scrambled; /* scrambled entries come out of order, and some twice */
    int bytes, base, block, column_major;
    krysp_storage storage;
} Form;

static void put_index(void *array, int bytes, int64_t at, int64_t value) {
    if (bytes == 8)
        ((int64_t *)array)[at] = value;
    else
        ((int32_t *)array)[at] = (int32_t)value;
}

static bool is_stored(krysp_storage storage, int64_t i, int64_t j) {
    return storage == KRYSP_ALL_STORED || (storage == KRYSP_UPPER_STORED ? j >= i : j <= i);
}

/* What must not be read is NaN. */
static void put_block(const HostMatrix *a, Form form, int64_t i, int64_t j, double share, double *to) {
    const int64_t b = form.block;
    for (int64_t r = 0; r < b; r++)
        for (int64_t c = 0; c < b; c++)
            to[form.column_major ? c * b + r : r * b + c] =
                is_stored(form.storage, i * b + r, j * b + c) ? share * *matrix_entry(a, i * b + r, j * b + c)
                                                              : NAN;
}

static krysp_matrix in_form(const HostMatrix *a, Form form) {
    const int64_t b = form.block, nodes = a->rows / b, most = 2 * a->row_start[a->rows];
    void *start = test_allocate(nodes + 1, 8), *rows = test_allocate(most, 8),
         *columns = test_allocate(most, 8);
    double *values = zero_vector(most);
    int64_t count = 0;
    for (int64_t k = 0; k < nodes; k++) {
        const int64_t i = form.coordinates && form.scrambled ? nodes - 1 - k : k;
        put_index(start, form.bytes, i, count + form.base);
        for (int64_t l = 0; l < nodes * (1 + form.scrambled); l++) {
            const int64_t j = form.scrambled ? nodes - 1 - l % nodes : l;
            const bool split = form.scrambled && (i + j) % 3 == 0;
            if (!matrix_entry(a, i * b, j * b) || !is_stored(form.storage, i, j) || (l >= nodes && !split))
                continue;
            put_index(rows, form.bytes, count, i + form.base),
                put_index(columns, form.bytes, count, j + form.base);
            put_block(a, form, i, j, split ? 0.5 : 1, values + count++ * b * b);
        }
    }
    put_index(start, form.bytes, nodes, count + form.base);
    return (krysp_matrix){nodes,      form.coordinates ? NULL : start,
                          columns,    values,
                          form.bytes, form.bytes,
                          form.base,  form.storage,
                          form.block, form.column_major,
                          count,      form.coordinates ? rows : NULL};
}

static void expect_product(krysp_solver *solver, const HostMatrix *a) {
    const double *x = random_vector(&(Random){3}, a->rows);
    double *y = copy_of(a->rows, x);
    SUCCEEDS(solver, krysp_multiply(solver, y, y));
    EXPECT_NEAR(a->rows, y, host_product(a, false, x), 1e-14);
}

DEVICE_TEST(api_every_form_gives_the_same_matrix) {
    Random random = {1};
    krysp_solver *solver = solver_with(device, NULL, "--pc ilu0");
    for (int block = 1; block <= 4; block++)
        for (krysp_storage storage = KRYSP_ALL_STORED; storage <= KRYSP_LOWER_STORED; storage++) {
            const HostMatrix a = random_matrix(&random, 16, block, 4, storage),
                             next = with_heavier_diagonal(&a, 1);
            for (int bits = 0; bits < 32; bits++) {
                const Form form = {bits & 1, bits & 2,  bits & 4 ? 8 : 4, bits >> 3 & 1,
                                   block,    bits >> 4, storage};
                const krysp_matrix given = in_form(&a, form);
                SUCCEEDS(solver, krysp_set_matrix(solver, &given));
                CHECK(krysp_get_report(solver)->symmetric == (storage != KRYSP_ALL_STORED));
                expect_product(solver, &a);
                SUCCEEDS(solver, krysp_set_values(solver, in_form(&next, form).values));
                expect_product(solver, &next);
            }
            expect_solves(solver, &next, false);
        }
}

DEVICE_TEST(api_leaves_the_callers_arrays_alone) {
    const HostMatrix a = random_matrix(&(Random){2}, 30, 1, 4, true);
    const Form form = {.scrambled = true, .bytes = 8, .base = 1, .block = 1};
    const krysp_matrix given = in_form(&a, form), same = in_form(&a, form);
    krysp_solver *solver = solver_with(device, NULL, "--ordering color");
    SUCCEEDS(solver, krysp_set_matrix(solver, &given));
    expect_solves(solver, &a, false);
    CHECK(!memcmp(given.row_start, same.row_start, 8 * (a.rows + 1)));
    CHECK(!memcmp(given.columns, same.columns, 8 * same.entries));
    CHECK(!memcmp(given.values, same.values, 8 * same.entries));
    memset((void *)given.values, 0xff, 8 * given.entries),
        memset((void *)given.columns, 0xff, 8 * given.entries);
    expect_solves(solver, &a, false);
}

/* Any three columns, shared out in any way among three rows, of which some are empty. */
DEVICE_TEST(api_disorder_is_found_wherever_it_is) {
    krysp_solver *solver = solver_with(device, NULL, "--pc none");
    for (int code = 0; code < 27 * 16; code++) {
        const int32_t start[] = {0, code % 4, code / 4 % 4, 3},
                      columns[] = {code / 16 % 3, code / 48 % 3, code / 144};
        if (start[1] > start[2]) continue;
        SUCCEEDS(solver, krysp_set_csr(solver, 3, start, columns, (double[]){1, 2, 4}));
        bool in_order = true;
        for (int k = 1; k < 3; k++) in_order &= k == start[1] || k == start[2] || columns[k] > columns[k - 1];
        CHECK(in_order == !solver->a->recipe.source);
    }
}

enum { NODES = 23, ELEMENTS = 40, CORNERS = 4 };

/* Elements are padded and have repeated nodes, and the last node is in none. */
static void check_elements(const char *device, int block, int base, bool column_major) {
    Random random = {4};
    const int64_t size = (int64_t)CORNERS * block, n = (int64_t)NODES * block;
    int64_t connectivity[ELEMENTS * CORNERS];
    for (int k = 0; k < ELEMENTS * CORNERS; k++)
        connectivity[k] = k % 7 ? random_below(&random, NODES - 1) + base : -1;
    const double *matrices = random_vector(&random, ELEMENTS * size * size), *x = random_vector(&random, n),
                 *vectors = random_vector(&random, ELEMENTS * size);
    double *product = zero_vector(n), *load = zero_vector(n), *y = zero_vector(n);
    for (int64_t e = 0; e < ELEMENTS; e++)
        for (int64_t r = 0; r < size; r++) {
            const int64_t *node = connectivity + e * CORNERS,
                          row = (node[r / block] - base) * block + r % block;
            if (node[r / block] < 0) continue;
            load[row] += vectors[e * size + r];
            for (int64_t c = 0; c < size; c++)
                if (node[c / block] >= 0)
                    product[row] += matrices[e * size * size + (column_major ? c * size + r : r * size + c)] *
                                    x[(node[c / block] - base) * block + c % block];
        }
    krysp_solver *solver = solver_with(device, NULL, "--pc none");
    SUCCEEDS(solver,
             krysp_set_elements(solver, &(krysp_elements){NODES, ELEMENTS, CORNERS, block, connectivity, NULL,
                                                          8, base, column_major}));
    REFUSES(solver, krysp_multiply(solver, x, y), "no matrices yet");
    SUCCEEDS(solver, krysp_assemble_vector(solver, vectors, y));
    EXPECT_NEAR(n, y, load, 0);
    SUCCEEDS(solver, krysp_set_values(solver, matrices));
    SUCCEEDS(solver, krysp_multiply(solver, x, y));
    EXPECT_NEAR(n, y, product, 1e-14);
}

DEVICE_TEST(api_elements_sum_as_by_hand) {
    for (int block = 1; block <= 6; block++)
        for (int bits = 0; bits < 4; bits++) check_elements(device, block, bits & 1, bits & 2);
}

DEVICE_TEST(api_a_bad_matrix_is_named_and_loses_nothing) {
    const HostMatrix a = chain_matrix(9, -1);
    krysp_solver *s = solver_with(device, &a, "--pc ic0");
    const krysp_report *report = krysp_get_report(s);
    const krysp_matrix good = {.rows = 2,
                               .row_start = (int32_t[]){1, 3, 4},
                               .columns = (int32_t[]){1, 2, 2},
                               .values = (double[]){2, 1, 2},
                               .base = 1};
    krysp_matrix m;
#define REFUSES_WITH(change, words)                                                                          \
    m = good, change, REFUSES(s, krysp_set_matrix(s, &m), words),                                            \
    REFUSES(s, krysp_update_matrix(s, &m), words)
    REFUSES_WITH(m.rows = 0, "rows");
    REFUSES_WITH(m.rows = INT64_MAX, "rows");
    REFUSES_WITH((m.rows = 1 << 30, m.block = 3), "rows");
    REFUSES_WITH(m.block = -1, "block");
    REFUSES_WITH(m.base = 2, "base");
    REFUSES_WITH(m.base = 0, "first row starts at 1");
    REFUSES_WITH(m.column_bytes = 2, "4 or 8 bytes");
    REFUSES_WITH(m.storage = 3, "storage");
    REFUSES_WITH(m.values = NULL, "NULL");
    REFUSES_WITH(m.row_start = NULL, "either");
    REFUSES_WITH(m.row_indices = m.columns, "either");
    REFUSES_WITH(m.row_start = ((int32_t[]){1, 4, 3}), "row 2: it ends before");
    REFUSES_WITH(m.columns = ((int32_t[]){1, 0, 2}), "row 1: column 0 lies outside");
    REFUSES_WITH((m.columns = (int64_t[]){1, 2, 4294967298}, m.column_bytes = 8), "row 2: column 4294967298");
    REFUSES_WITH(m.storage = KRYSP_LOWER_STORED, "row 1: column 2 lies outside the stored triangle");
    REFUSES_WITH((m.row_start = NULL, m.row_indices = (int32_t[]){1, 3, 2}, m.entries = 3), "row 3");
    REFUSES_WITH((m.row_start = NULL, m.row_indices = m.columns, m.entries = -1), "negative");
    REFUSES_WITH((m.row_start = NULL, m.row_indices = m.columns, m.entries = 1LL << 40), "2^31");
    REFUSES_WITH(m.values = ((double[]){2, 1, INFINITY}), "row 2: the value in column 2");
    CHECK(report->failing_row == 2);
    REFUSES(s, krysp_set_matrix(s, NULL), "either");
    REFUSES(s, krysp_set_preconditioning_matrix(s, &good), "has 2 rows");

    krysp_elements mesh = {
        .nodes = 3, .elements = 2, .element_nodes = 2, .connectivity = (int32_t[]){0, 1, 1, 3}};
    REFUSES(s, krysp_set_elements(s, &mesh), "element 1 has a node outside 0 to 2");
    mesh.base = 1;
    REFUSES(s, krysp_set_elements(s, &mesh), "element 1 has a node outside 1 to 3");
    mesh.elements = INT64_MAX;
    REFUSES(s, krysp_set_elements(s, &mesh), "2^31");
    REFUSES(s, krysp_set_elements(s, NULL), "elements");
    REFUSES(s, krysp_assemble_vector(s, a.value, zero_vector(9)), "not given as elements");

    double *values = with_heavier_diagonal(&a, 1).value;
    values[a.row_start[4]] = NAN;
    REFUSES(s, krysp_set_values(s, values), "row 4: the value in column 3");
    REFUSES(s, krysp_set_values(s, NULL), "NULL");
    expect_solves(s, &a, false);
    CHECK(report->failing_row == -1 && !*krysp_message(s));
}

DEVICE_TEST(api_calls_out_of_turn_are_refused) {
    krysp_solver *s = solver_with(device, NULL, "--rtol 1e-8");
    double v[3] = {1, 1, 1};
    REFUSES(s, krysp_solve(s, v, v), "no matrix");
    REFUSES(s, krysp_solve_transposed(s, 1, v, v), "no matrix");
    REFUSES(s, krysp_setup(s), "no matrix");
    REFUSES(s, krysp_set_values(s, v), "no matrix");
    REFUSES(s, krysp_set_dirichlet(s, 0, NULL, NULL), "no matrix");
    REFUSES(s, krysp_set_null_space(s, 1, v), "no matrix");
    REFUSES(s, krysp_set_coordinates(s, 3, 1, v), "no matrix");
    REFUSES(s, krysp_set_preconditioning_values(s, v), "no preconditioning matrix");
    REFUSES(s, krysp_get_iterate(s, v), "monitor");

    const HostMatrix a = chain_matrix(3, -1);
    const krysp_matrix view = matrix_view(&a);
    SUCCEEDS(s, krysp_update_matrix(s, &view));
    REFUSES(s, krysp_set_option(s, "device", "auto"), "before the matrix");
    REFUSES(s, krysp_solve(s, NULL, v), "NULL");
    REFUSES(s, krysp_solve_many(s, 0, v, v), "no right-hand side");
    REFUSES(s, krysp_set_coordinates(s, 2, 1, v), "do not make 3 rows");
    REFUSES(s, krysp_set_coordinates(s, 3, 1, (double[]){0, NAN, 0}), "row 1");
    REFUSES(s, krysp_set_near_null_space(s, 1, (double[]){0, 0, NAN}), "row 2");
    REFUSES(s, krysp_set_options(s, "--rtol 0.5 --pc ic1"), "it is one of auto, none");
    REFUSES(s, krysp_set_options(s, "--rtol 0.5 --restart"), "needs a value");
    REFUSES(s, krysp_set_option(s, "restart", "2.5"), "whole number");
    REFUSES(s, krysp_set_option(s, "rtol", "nan"), "number from 0 to 1");
    REFUSES(s, krysp_set_option(s, NULL, NULL), "no option");
    CHECK(s->options.rtol == 1e-8);
    expect_solves(s, &a, false);

    CHECK(krysp_create(NULL) == KRYSP_BAD_INPUT && krysp_solve(NULL, v, v) == KRYSP_BAD_INPUT);
    CHECK(!krysp_get_report(NULL) && strstr(krysp_message(NULL), "NULL"));
    krysp_destroy(NULL);
}
