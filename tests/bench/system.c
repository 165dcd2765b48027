#include "system.h"
#include "gpu.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int32_t column;
    double value;
} Entry;

void *host_allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (memory) return memory;
    perror("bench");
    exit(2);
}

static size_t vector_bytes(const System *system) { return system->a.rows * system->loads * sizeof(double); }

/* Takes each row's length in row_start[i + 1], and makes room for the entries. */
static HostMatrix matrix_from_lengths(int64_t n, int64_t *row_start) {
    for (int64_t i = 0; i < n; i++) row_start[i + 1] += row_start[i];
    return (HostMatrix){.rows = n,
                        .columns = n,
                        .row_start = row_start,
                        .column = host_allocate(row_start[n], sizeof(int32_t)),
                        .value = host_allocate(row_start[n], sizeof(double))};
}

static GpuMatrix upload_matrix(const HostMatrix *a) {
    const int64_t n = a->rows, nonzeros = a->row_start[n];
    int32_t *row_start = host_allocate(n + 1, sizeof *row_start);
    for (int64_t i = 0; i <= n; i++) row_start[i] = (int32_t)a->row_start[i];
    const GpuMatrix gpu = {.rows = (int32_t)n,
                           .nonzeros = (int32_t)nonzeros,
                           .row_start = gpu_upload(row_start, (n + 1) * sizeof *row_start),
                           .column = gpu_upload(a->column, nonzeros * sizeof *a->column),
                           .value = gpu_upload(a->value, nonzeros * sizeof *a->value)};
    free(row_start);
    return gpu;
}

void gpu_matrix_free(GpuMatrix *a) {
    gpu_free(a->row_start);
    gpu_free(a->column);
    gpu_free(a->value);
}

static void upload_system(System *system) {
    system->gpu_a = upload_matrix(&system->a);
    system->gpu_b = gpu_upload(system->b, vector_bytes(system));
    system->gpu_x = gpu_allocate(vector_bytes(system));
}

/* The first place in row i whose column is at least j. */
static int64_t place_in_row(const HostMatrix *a, int64_t i, int64_t j) {
    int64_t low = a->row_start[i], high = a->row_start[i + 1];
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (a->column[middle] < j)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double entry_at(const HostMatrix *a, int64_t i, int64_t j) {
    const int64_t k = place_in_row(a, i, j);
    return k < a->row_start[i + 1] && a->column[k] == j ? a->value[k] : 0;
}

/* To rounding, measured against the row's diagonal. */
static bool is_symmetric(const HostMatrix *a) {
    bool symmetric = true;
#pragma omp parallel for reduction(&& : symmetric)
    for (int64_t i = 0; i < a->rows; i++) {
        const double tolerance = 1e-9 * fabs(entry_at(a, i, i));
        for (int64_t k = a->row_start[i]; symmetric && k < a->row_start[i + 1]; k++)
            symmetric = fabs(a->value[k] - entry_at(a, a->column[k], i)) <= tolerance;
    }
    return symmetric;
}

bool system_open(const char *name, int loads, System *system, IoError *error) {
    HostMatrix a;
    if (!matrix_load(name, &a, error)) return false;
    if (a.rows == 0 || a.rows != a.columns || a.row_start[a.rows] > INT32_MAX) {
        matrix_free(&a);
        return io_fail(error, "needs a square matrix, not empty, of under 2^31 entries");
    }
    *system = (System){.a = a, .symmetric = is_symmetric(&a), .loads = loads};
    system->b = host_allocate(vector_bytes(system), 1);
    problem_load_vector(a.rows * loads, system->b);
    upload_system(system);
    return true;
}

void system_free(System *system) {
    matrix_free(&system->a);
    free(system->b);
    gpu_matrix_free(&system->gpu_a);
    gpu_free(system->gpu_b);
    gpu_free(system->gpu_x);
}

/* Each row takes the first colour that no earlier neighbour has. Returns each row's place by colour. */
static int32_t *places_by_colour(const HostMatrix *a) {
    const int32_t n = (int32_t)a->rows;
    int32_t *colour = host_allocate(n, sizeof *colour), *place = host_allocate(n, sizeof *place);
    int32_t *barred_for = host_allocate(n, sizeof *barred_for); /* the last such row, counted from 1 */
    int32_t *next = host_allocate(a->rows + 1, sizeof *next);
    for (int32_t i = 0; i < n; i++) {
        for (int64_t k = a->row_start[i]; k < a->row_start[i + 1] && a->column[k] < i; k++)
            barred_for[colour[a->column[k]]] = i + 1;
        while (barred_for[colour[i]] == i + 1) colour[i]++;
        next[colour[i] + 1]++;
    }
    for (int32_t c = 0; c < n; c++) next[c + 1] += next[c];
    for (int32_t i = 0; i < n; i++) place[i] = next[colour[i]]++;
    free(colour);
    free(barred_for);
    free(next);
    return place;
}

static int by_column(const void *x, const void *y) {
    return ((const Entry *)x)->column - ((const Entry *)y)->column;
}

static HostMatrix permuted(const HostMatrix *a, const int32_t *place) {
    int64_t *lengths = host_allocate(a->rows + 1, sizeof *lengths);
    for (int64_t i = 0; i < a->rows; i++) lengths[place[i] + 1] = a->row_start[i + 1] - a->row_start[i];
    const HostMatrix moved = matrix_from_lengths(a->rows, lengths);
#pragma omp parallel for
    for (int64_t i = 0; i < a->rows; i++) {
        const int64_t from = a->row_start[i], to = moved.row_start[place[i]],
                      length = a->row_start[i + 1] - from;
        Entry *row = host_allocate(length, sizeof *row);
        for (int64_t k = 0; k < length; k++) row[k] = (Entry){place[a->column[from + k]], a->value[from + k]};
        qsort(row, length, sizeof *row, by_column);
        for (int64_t k = 0; k < length; k++) {
            moved.column[to + k] = row[k].column;
            moved.value[to + k] = row[k].value;
        }
        free(row);
    }
    return moved;
}

System system_by_colour(const System *system) {
    const int64_t n = system->a.rows;
    int32_t *place = places_by_colour(&system->a);
    System coloured = {.a = permuted(&system->a, place),
                       .symmetric = system->symmetric,
                       .loads = system->loads,
                       .b = host_allocate(vector_bytes(system), 1)};
    for (int load = 0; load < system->loads; load++)
        for (int64_t i = 0; i < n; i++) coloured.b[load * n + place[i]] = system->b[load * n + i];
    free(place);
    upload_system(&coloured);
    return coloured;
}

GpuMatrix system_lower_triangle(const System *system) {
    const HostMatrix *a = &system->a;
    int64_t *lengths = host_allocate(a->rows + 1, sizeof *lengths);
#pragma omp parallel for
    for (int64_t i = 0; i < a->rows; i++) lengths[i + 1] = place_in_row(a, i, i + 1) - a->row_start[i];
    HostMatrix lower = matrix_from_lengths(a->rows, lengths);
#pragma omp parallel for
    for (int64_t i = 0; i < a->rows; i++)
        for (int64_t to = lower.row_start[i], from = a->row_start[i]; to < lower.row_start[i + 1];
             to++, from++) {
            lower.column[to] = a->column[from];
            lower.value[to] = a->value[from];
        }
    const GpuMatrix gpu = upload_matrix(&lower);
    matrix_free(&lower);
    return gpu;
}

void system_clear_solution(const System *system) { gpu_zero(system->gpu_x, vector_bytes(system)); }

static double relative_residual(const HostMatrix *a, const double *b, const double *x) {
    double rr = 0, bb = 0;
#pragma omp parallel for reduction(+ : rr, bb)
    for (int64_t i = 0; i < a->rows; i++) {
        double r = b[i];
        for (int64_t k = a->row_start[i]; k < a->row_start[i + 1]; k++) r -= a->value[k] * x[a->column[k]];
        rr += r * r;
        bb += b[i] * b[i];
    }
    return sqrt(rr / bb);
}

double system_residual(const System *system) {
    const int64_t n = system->a.rows;
    double *x = host_allocate(vector_bytes(system), 1), worst = 0;
    gpu_download(x, system->gpu_x, vector_bytes(system));
    for (int load = 0; load < system->loads; load++) {
        const double residual = relative_residual(&system->a, system->b + load * n, x + load * n);
        if (isnan(residual) || residual > worst) worst = residual;
    }
    free(x);
    return worst;
}
