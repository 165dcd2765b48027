/* PETSc's binary format: big-endian objects, one after another.
 *   matrix: class, rows, columns, entries, the rows' lengths, the columns from 0, the values
 *   dense:  class, rows, columns, -1, the values row by row
 *   vector: class, rows, the values */
#include "io/formats.h"
#include <math.h>
#include <stdlib.h>

enum {
    FIRST_CLASS = 1211211,
    VECTOR_CLASS = 1211214,
    MATRIX_CLASS = 1211216,
    LAST_CLASS = 1211299,
    DENSE = -1
};

/* The file does not record its kind of scalar. Another kind shows as values that end too soon or too late. */
#define SCALAR_HINT "krysp reads real double precision, not complex, single or quadruple"

typedef struct {
    Input *input;
    int integer_bytes;
    Buffer integers; /* the last that were read */
} Reader;

static int64_t decode(const char *bytes, int size) {
    uint64_t wide = 0;
    uint32_t narrow = 0;
    memcpy(size == 8 ? (void *)&wide : &narrow, bytes, size == 8 ? 8 : 4);
    return size == 8 ? (int64_t)be64toh(wide) : (int32_t)be32toh(narrow);
}

static bool is_class(int64_t id) { return id >= FIRST_CLASS && id <= LAST_CLASS; }

int petsc_integer_bytes(const char *start) {
    return is_class(decode(start, 4)) ? 4 : is_class(decode(start, 8)) ? 8 : 0;
}

static int64_t integer(const Reader *reader, int64_t k) {
    return decode(reader->integers.bytes + k * reader->integer_bytes, reader->integer_bytes);
}

static bool read_integers(Reader *reader, int64_t count, const char *what) {
    reader->integers.length = 0;
    return input_read(reader->input, count * reader->integer_bytes, &reader->integers) ||
           input_fail(reader->input, 0, "the file ends within %s", what);
}

/* Appends `count` values, and gives the class of the object after them, or 0 at the end of the file. */
static bool read_values(Reader *reader, int64_t count, Buffer *values, int64_t *next_class) {
    const size_t before = values->length;
    if (count > INT64_MAX / 8 || !input_read(reader->input, count * 8, values))
        return input_fail(reader->input, 0, "the file ends within the values; " SCALAR_HINT);
    reader->integers.length = 0;
    *next_class =
        input_read(reader->input, reader->integer_bytes, &reader->integers) ? integer(reader, 0) : 0;
    if (reader->integers.length > 0 && !is_class(*next_class))
        return input_fail(reader->input, 0, "unexpected bytes follow the values; " SCALAR_HINT);
#pragma omp parallel for
    for (int64_t k = 0; k < count; k++) {
        const int64_t bits = decode(values->bytes + before + 8 * k, 8);
        memcpy(values->bytes + before + 8 * k, &bits, 8);
    }
    return !reader->input->failed;
}

static bool check_shape(Input *input, int64_t rows, int64_t columns) {
    return (rows >= 0 && rows <= MOST_ROWS && columns > 0 && columns <= MOST_ROWS) ||
           input_fail(input, 0, "%lld x %lld is not a size within the limit of %d rows and columns",
                      (long long)rows, (long long)columns, MOST_ROWS);
}

/* Gives `a` every entry; (i, j) is values[i * row_step + j * column_step]. */
static bool fill_dense(Input *input, const double *values, int64_t row_step, int64_t column_step,
                       HostMatrix *a) {
    a->row_start = allocate_array(a->rows + 1, sizeof *a->row_start);
    a->column = allocate_array(a->rows * a->columns, sizeof *a->column);
    a->value = allocate_array(a->rows * a->columns, sizeof *a->value);
    if (!a->row_start || !a->column || !a->value) return input_fail(input, 0, "out of memory");
    for (int64_t i = 0; i <= a->rows; i++) a->row_start[i] = i * a->columns;
    for (int64_t i = 0, k = 0; i < a->rows; i++)
        for (int32_t j = 0; j < a->columns; j++, k++) {
            a->column[k] = j;
            a->value[k] = values[i * row_step + j * column_step];
        }
    return true;
}

static bool read_pattern(Reader *reader, int64_t entries, HostMatrix *a) {
    Input *input = reader->input;
    if (!read_integers(reader, a->rows, "the rows' lengths")) return false;
    a->row_start = allocate_array(a->rows + 1, sizeof *a->row_start);
    if (!a->row_start) return input_fail(input, 0, "out of memory");
    a->row_start[0] = 0;
    for (int64_t i = 0; i < a->rows; i++) {
        const long long length = integer(reader, i);
        if (length < 0 || length > MOST_ROWS)
            return input_fail(input, 0, "row %d has length %lld", (int)i + 1, length);
        a->row_start[i + 1] = a->row_start[i] + length;
    }
    if (a->row_start[a->rows] != entries || entries > INT64_MAX / 8)
        return input_fail(input, 0, "the header promises %lld entries, but the rows' lengths add up to %lld",
                          (long long)entries, (long long)a->row_start[a->rows]);

    if (!read_integers(reader, entries, "the column numbers")) return false;
    a->column = allocate_array(entries, sizeof *a->column);
    if (!a->column) return input_fail(input, 0, "out of memory");
    for (int64_t i = 0; i < a->rows; i++)
        for (int64_t k = a->row_start[i]; k < a->row_start[i + 1]; k++) {
            const int64_t j = integer(reader, k);
            if (j < 0 || j >= a->columns)
                return input_fail(input, 0, "row %d has an entry outside the header's %d columns", (int)i + 1,
                                  (int)a->columns);
            a->column[k] = (int32_t)j;
        }
    return true;
}

static bool read_matrix(Reader *reader, HostMatrix *a, int64_t *next_class) {
    if (!read_integers(reader, 3, "the header")) return false;
    a->rows = integer(reader, 0);
    a->columns = integer(reader, 1);
    const int64_t entries = integer(reader, 2);
    if (!check_shape(reader->input, a->rows, a->columns)) return false;
    Buffer values = {0};
    if (entries != DENSE) {
        const bool read =
            read_pattern(reader, entries, a) && read_values(reader, entries, &values, next_class);
        a->value = (double *)values.bytes;
        return read;
    }
    const bool read = read_values(reader, a->rows * a->columns, &values, next_class) &&
                      fill_dense(reader->input, (double *)values.bytes, a->columns, 1, a);
    free(values.bytes);
    return read;
}

/* Reads up to `most` vectors in a row, which must be of one length. */
static bool read_vectors(Reader *reader, int most, HostVectors *b) {
    Buffer values = {0};
    for (int64_t next_class = VECTOR_CLASS; next_class == VECTOR_CLASS && b->count < most; b->count++) {
        if (!read_integers(reader, 1, "a vector's header")) break;
        const int64_t rows = integer(reader, 0);
        if (b->count > 0 && rows != b->rows) input_fail(reader->input, 0, "its vectors differ in length");
        b->rows = rows;
        if (!check_shape(reader->input, rows, 1) || !read_values(reader, rows, &values, &next_class)) break;
    }
    b->value = (double *)values.bytes;
    return !reader->input->failed;
}

static bool check_finite(Input *input, const HostMatrix *a, const HostVectors *b) {
    for (int64_t i = 0; i < a->rows; i++)
        for (int64_t k = a->row_start[i]; k < a->row_start[i + 1]; k++)
            if (!isfinite(a->value[k]))
                return input_fail(input, 0, "row %d, column %d is %g; numbers must be finite", (int)i + 1,
                                  a->column[k] + 1, a->value[k]);
    for (int64_t i = 0; i < b->rows; i++)
        if (!isfinite(b->value[i]))
            return input_fail(input, 0, "row %d of the vector is %g; numbers must be finite", (int)i + 1,
                              b->value[i]);
    return true;
}

static bool read_objects(Reader *reader, HostMatrix *a, HostVectors *b) {
    if (!read_integers(reader, 1, "the header")) return false;
    int64_t class = integer(reader, 0);
    if (class == MATRIX_CLASS)
        return read_matrix(reader, a, &class) && (class != VECTOR_CLASS || read_vectors(reader, 1, b));
    if (class != VECTOR_CLASS)
        return input_fail(reader->input, 0, "this PETSc file starts with neither a matrix nor a vector");
    if (!read_vectors(reader, MOST_ROWS, b) || !b->value) return false;
    *a = (HostMatrix){.rows = b->rows, .columns = b->count};
    const bool filled = fill_dense(reader->input, b->value, 1, b->rows, a);
    vectors_free(b);
    return filled;
}

bool read_petsc(Input *input, int integer_bytes, HostMatrix *a, HostVectors *b) {
    Reader reader = {input, integer_bytes, {0}};
    const bool read = read_objects(&reader, a, b);
    free(reader.integers.bytes);
    return read && check_finite(input, a, b) && sort_rows(input, a);
}
