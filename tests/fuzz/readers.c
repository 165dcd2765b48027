/* A libFuzzer target: any bytes give a well-formed matrix, or a message that names the file. */
#include "io/io.h"
#include "tests/well_formed.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "broken: %s\n", what);
    abort();
}

static bool are_finite(const HostVectors *b) {
    for (int64_t k = 0; k < b->rows * b->count; k++)
        if (!isfinite(b->value[k])) return false;
    return true;
}

static void load_as_system(const char *path) {
    HostMatrix a;
    HostVectors b;
    IoError error = {""};
    if (system_load(path, &a, &b, &error))
        require(is_well_formed(&a) && are_finite(&b), "the system is well formed");
    else
        require(!a.row_start && !b.value && strstr(error.text, path), "a refusal leaves only a message");
    matrix_free(&a);
    vectors_free(&b);
}

typedef bool Loader(const char *path, int64_t rows, HostVectors *b, IoError *error);

static void load_as_vectors(Loader *load, const char *path, int64_t rows) {
    HostVectors b;
    IoError error = {""};
    if (load(path, rows, &b, &error))
        require((load == vectors_load ? b.rows : b.rows * b.count) == rows && b.count > 0 && are_finite(&b),
                "the vectors are well formed");
    else
        require(!b.value && strstr(error.text, path), "a refusal leaves only a message");
    vectors_free(&b);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    const int file = memfd_create("input", 0);
    require(file >= 0 && write(file, bytes, count) == (ssize_t)count, "the input is stored");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    load_as_system(path);
    load_as_vectors(vectors_load, path, 1 + (int64_t)(count % 3));
    load_as_vectors(coordinates_load, path, 4);
    close(file);
    return 0;
}
