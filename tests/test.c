/* Runs the tests whose names hold any of the given words: tests [--require-gpu] [--device NAME] [--verbose]
 * [WORD...] */
#include "test.h"
#include "krysp.h"
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Deferred {
    void (*release)(void *), *resource;
    struct Deferred *older;
} Deferred;

static Deferred *deferred;
static char described[512];

static Test *first, **last = &first;
static jmp_buf escape;

void test_register(Test *test) { *last = test, last = &test->next; }

void test_defer(void (*release)(void *), void *resource) {
    Deferred *newest = malloc(sizeof *newest);
    CHECK(newest);
    *newest = (Deferred){release, resource, deferred};
    deferred = newest;
}

void *test_allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    CHECK(memory);
    test_defer(free, memory);
    return memory;
}

static void release_deferred(void) {
    while (deferred) {
        Deferred *newest = deferred;
        deferred = newest->older;
        newest->release(newest->resource), free(newest);
    }
}

void test_describe(const char *text) { snprintf(described, sizeof described, "%s", text); }

void test_fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("%s:%d: ", file, line);
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
    longjmp(escape, 1);
}

static bool passes(const Test *test, const char *device) {
    test_describe("");
    if (setjmp(escape)) {
        printf("FAILED %s on %s %s\n", test->name, device, described);
        return false;
    }
    test->run(device);
    return true;
}

static bool is_named(const Test *test, int words, char **word) {
    for (int k = 0; k < words; k++)
        if (strstr(test->name, word[k])) return true;
    return words == 0;
}

int main(int argc, char **argv) {
    int words = 0; /* gathered at the front of argv */
    const char *only = NULL, *devices[] = {"cpu", "cuda"};
    bool require_gpu = false, verbose = false;
    for (int k = 1; k < argc; k++) {
        if (!strcmp(argv[k], "--require-gpu"))
            require_gpu = true;
        else if (!strcmp(argv[k], "--verbose"))
            verbose = true;
        else if (!strcmp(argv[k], "--device") && k + 1 < argc)
            only = argv[++k];
        else
            argv[words++] = argv[k];
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    const bool has_gpu = krysp_gpu_count() > 0;
    int passed = 0, failed = 0, skipped = 0;
    for (const Test *test = first; test; test = test->next)
        for (int d = 0; d < (test->on_each_device ? 2 : 1); d++) {
            if (!is_named(test, words, argv) || (only && strcmp(only, devices[d]) != 0)) continue;
            if (verbose) printf("%s on %s\n", test->name, devices[d]);
            if (d == 1 && !has_gpu)
                ++*(require_gpu ? &failed : &skipped);
            else
                ++*(passes(test, devices[d]) ? &passed : &failed);
            release_deferred();
        }
    if (!has_gpu) printf("No GPU: the CUDA back end's tests did not run.\n");
    printf("library: %d passed, %d failed, %d skipped\n", passed, failed, skipped);
    return failed > 0 || passed == 0;
}
