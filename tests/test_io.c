#include "io/output.h"
#include "io/scan.h"
#include "test.h"
#include "well_formed.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static uint64_t next_random(uint64_t *state) {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    return *state ^= *state << 17;
}

static bool scan_word(const char *word, double *value) {
    char line[128] = "";
    const int length = snprintf(line, sizeof line, "%s\n", word);
    return scan_real(line, value) == line + length - 1;
}

static void expect_as_strtod(const char *word) {
    double value = 0;
    const double right = strtod(word, NULL);
    EXPECT(scan_word(word, &value) == !!isfinite(right), "%s", word);
    EXPECT(!isfinite(right) || (value == right && !signbit(value) == !signbit(right)), "%s: %a, not %a", word,
           value, right);
}

TEST(io_numbers_round_as_strtod_does) {
    static const char *const edges[] = {"0",
                                        "-0.0",
                                        ".5",
                                        "5.",
                                        "+1e+0",
                                        "1e23",
                                        "1e27",
                                        "1e-27",
                                        "1e28",
                                        "9999999999999999999e27",
                                        "9999999999999999999e-27",
                                        "18446744073709551616",
                                        "0.000000000000000000000012",
                                        "4.9e-324",
                                        "1e-999",
                                        "1.7976931348623157e308",
                                        "1.8e308",
                                        "0e99999999999999999999",
                                        "9007199254740993.00000000000000000001"};
    for (size_t k = 0; k < sizeof edges / sizeof *edges; k++) expect_as_strtod(edges[k]);
    uint64_t state = 1;
    for (int trial = 0; trial < 100000; trial++) {
        char word[64];
        const unsigned long long bits = next_random(&state), draw = next_random(&state);
        snprintf(word, sizeof word, "%llue%d", bits >> draw % 64, (int)(draw >> 8 & 63) - 32);
        expect_as_strtod(word);
        snprintf(word, sizeof word, "%.*g", 1 + (int)(draw % 21),
                 -ldexp((double)bits, (int)(draw >> 8 & 255) - 190));
        expect_as_strtod(word);
        /* Halfway between two doubles, and one last digit to either side. */
        const unsigned long long tie = bits >> 10 | 1ULL << 53 | 1;
        snprintf(word, sizeof word, "%llu", (tie << draw % 10) + trial % 3 - 1);
        expect_as_strtod(word);
        snprintf(word, sizeof word, "%llue-3", 125 * tie + trial % 3 - 1);
        expect_as_strtod(word);
    }
}

TEST(io_numbers_as_fortran_prints_them) {
    double value = 0;
    CHECK(scan_word("0.25D+01", &value) && value == 2.5);
    CHECK(scan_word("-1d-1", &value) && value == -0.1);
    CHECK(scan_word("0.5-100", &value) && value == 0.5e-100);
    static const char *const wrong[] = {"4,5",   "1e",   "1e+", "-",   ".",  "1.2.3", "1-2",
                                        "1.0-2", "0x10", "nan", "inf", "1x", "--1",   "1\xB5"};
    for (size_t k = 0; k < sizeof wrong / sizeof *wrong; k++)
        EXPECT(!scan_word(wrong[k], &value), "%s", wrong[k]);
}

/* A file in memory, and a path to it. */
typedef struct {
    FILE *stream;
    char path[32];
} Scratch;

static Scratch scratch_open(void) {
    Scratch file = {fdopen(memfd_create("krysp", 0), "w"), ""};
    CHECK(file.stream);
    snprintf(file.path, sizeof file.path, "/dev/fd/%d", fileno(file.stream));
    return file;
}

static bool scratch_load(Scratch *file, HostMatrix *a, IoError *error) {
    fflush(file->stream);
    const bool loaded = matrix_load(file->path, a, error);
    fclose(file->stream);
    return loaded;
}

static void expect_equal(const HostMatrix *a, const HostMatrix *b) {
    CHECK(a->rows == b->rows && a->columns == b->columns);
    for (int64_t i = 0; i <= a->rows; i++) CHECK(a->row_start[i] == b->row_start[i]);
    for (int64_t k = 0; k < a->row_start[a->rows]; k++)
        CHECK(a->column[k] == b->column[k] && a->value[k] == b->value[k]);
}

/* Each file is a few megabytes, so that it is written and read in several pieces. */
TEST(io_matrices_read_back_exactly) {
    static const char *const names[] = {"convection3d:25", "diffusion2d:160", "elasticity3d:9"};
    for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
        HostMatrix a, copy;
        IoError error;
        Scratch file = scratch_open();
        EXPECT(matrix_load(names[k], &a, &error) && write_matrix(file.path, &a, &error) &&
                   outputs_flush(&error),
               "%s", error.text);
        outputs_discard();
        EXPECT(scratch_load(&file, &copy, &error), "%s", error.text);
        expect_equal(&a, &copy);
        matrix_free(&a);
        matrix_free(&copy);
    }
}

TEST(io_repeats_are_summed_in_the_order_of_the_file) {
    enum { N = 60, ENTRIES = 120000 };
    for (int symmetric = 0; symmetric < 2; symmetric++) {
        static double dense[N][N];
        memset(dense, 0, sizeof dense);
        Scratch file = scratch_open();
        fprintf(file.stream, "%%%%MatrixMarket matrix coordinate real %s\n%d %d %d\n",
                symmetric ? "symmetric" : "general", N, N, ENTRIES);
        uint64_t state = 2;
        for (int k = 0; k < ENTRIES; k++) {
            const int i = (int)(next_random(&state) % N),
                      j = (int)(next_random(&state) % (symmetric ? i + 1 : N));
            const double value = sin(k);
            fprintf(file.stream, "%d %d %.17g\r\n", i + 1, j + 1, value);
            dense[i][j] += value;
            if (symmetric) dense[j][i] = dense[i][j];
        }
        HostMatrix a;
        IoError error;
        EXPECT(scratch_load(&file, &a, &error), "%s", error.text);
        CHECK(a.row_start[N] == (int64_t)N * N);
        for (int k = 0; k < N * N; k++) CHECK(a.column[k] == k % N && a.value[k] == dense[k / N][k % N]);
        matrix_free(&a);
    }
}

TEST(io_the_first_fault_of_a_long_file_has_its_line) {
    static const char *const breaks[] = {"\n", "\r\n", "\r"};
    for (int b = 0; b < 3; b++) {
        Scratch file = scratch_open();
        fputs("%%MatrixMarket matrix coordinate real general\n1 1 500000\n", file.stream);
        for (int line = 3; line < 500003; line++)
            fprintf(file.stream, "1 1 %s%s", line % 234567 ? "1.5" : "x", breaks[b]);
        HostMatrix a;
        IoError error;
        CHECK(!scratch_load(&file, &a, &error) && !a.row_start);
        EXPECT(strstr(error.text, ":234567: expected a number, found 'x'"), "%s", error.text);
    }
}

#define SAMPLE(bytes)                                                                                        \
    { bytes, sizeof(bytes) - 1 }

TEST(io_damaged_files_give_a_matrix_or_a_message) {
    static const struct {
        const char *bytes;
        size_t length;
    } samples[] = {
        SAMPLE("%%MatrixMarket matrix coordinate real symmetric\n3 3 4\n1 1 4.5\n2 1 -1e-2\n2 3 7\n3 3 1\n"),
        SAMPLE("%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2\n3\n"),
        SAMPLE("\0\x12\x7B\x50\0\0\0\2\0\0\0\2\0\0\0\2\0\0\0\2\0\0\0\0\0\0\0\1\0\0\0\0\x3F\xF0\0\0\0\0\0\0"
               "\x40\0\0\0\0\0\0\0"
               "\0\x12\x7B\x4E\0\0\0\1\x40\0\0\0\0\0\0\0"),
    };
    static const char symbols[] = "\0\1\2\xFF\x7F 0129.-e%\n\r";
    uint64_t state = 3;
    int loaded = 0, refused = 0;
    for (int trial = 0; trial < 900; trial++) {
        char bytes[128];
        size_t length = samples[trial % 3].length;
        memcpy(bytes, samples[trial % 3].bytes, length);
        const size_t place = next_random(&state) % length;
        bytes[place] = symbols[next_random(&state) % (sizeof symbols - 1)];
        if (trial % 7 == 0) length = next_random(&state) % length;
        Scratch file = scratch_open();
        fwrite(bytes, 1, length, file.stream);
        HostMatrix a;
        IoError error = {""};
        ++*(scratch_load(&file, &a, &error) ? &loaded : &refused);
        CHECK(a.row_start ? !error.text[0] : strstr(error.text, file.path) != NULL);
        CHECK(is_well_formed(&a));
        matrix_free(&a);
    }
    CHECK(loaded > 50 && refused > 50);
}

static double row_times(const HostMatrix *a, int64_t i, const double *x) {
    double sum = 0;
    for (int64_t k = a->row_start[i]; k < a->row_start[i + 1]; k++) sum += a->value[k] * x[a->column[k]];
    return sum;
}

TEST(io_problems_are_well_formed_and_symmetric_without_wind) {
    for (int p = 0; problem_at(p); p++)
        for (int m = 1; m <= 5; m++) {
            char name[64];
            snprintf(name, sizeof name, "%s:%d", problem_at(p)->name, m);
            HostMatrix a;
            IoError error;
            EXPECT(matrix_load(name, &a, &error), "%s", error.text);
            CHECK(is_well_formed(&a));
            double asymmetry = 0;
            for (int64_t i = 0; i < a.rows; i++)
                for (int64_t k = a.row_start[i]; k < a.row_start[i + 1]; k++)
                    asymmetry = fmax(asymmetry, fabs(a.value[k] - *matrix_entry(&a, a.column[k], i)));
            EXPECT((asymmetry > 1e-13) == (m > 1 && strstr(name, "convection")), "%s: %g", name, asymmetry);
            matrix_free(&a);
        }
}

TEST(io_elasticity_feels_no_force_from_a_rotation) {
    enum { M = 3, ROWS = 3 * M * (M + 1) * (M + 1) };
    double xyz[ROWS], u[ROWS];
    problem_elasticity_coordinates(M, xyz);
    for (int i = 0; i < ROWS; i += 3)
        u[i] = -xyz[i + 1], u[i + 1] = xyz[i] - xyz[i + 2], u[i + 2] = xyz[i + 1];
    HostMatrix a;
    IoError error;
    CHECK(matrix_load("elasticity3d:3", &a, &error) && a.rows == ROWS);
    double beside_clamp = 0, elsewhere = 0;
    for (int i = 0; i < ROWS; i++)
        *(xyz[i - i % 3] == 1 ? &beside_clamp : &elsewhere) += fabs(row_times(&a, i, u));
    EXPECT(beside_clamp > 1 && elsewhere < 1e-11, "%g, %g", beside_clamp, elsewhere);
    matrix_free(&a);
}
