/* Matrix Market output. Threads print runs of lines side by side, and write them in turn. */
#include "io/output.h"
#include <stdio.h>
#include <stdlib.h>

enum { LINES_A_RUN = 1 << 14, LONGEST_LINE = 48 }; /* two indices of 10 characters and a value of 24 */

/* Prints items [first, end), and returns the end of the text. */
typedef char *PrintRun(const void *source, int64_t first, int64_t end, char *text);

static bool write_runs(const char *path, const char *header, int header_length, PrintRun *print,
                       const void *source, int64_t count, IoError *error) {
    Output *output = output_open(path, error);
    if (!output) return false;
    output_write(output, header, header_length);
    bool printed = true;
#pragma omp parallel if (count > LINES_A_RUN) reduction(&& : printed)
    {
        char *text = malloc((size_t)LINES_A_RUN * LONGEST_LINE);
        printed = text != NULL;
#pragma omp for ordered schedule(dynamic)
        for (int64_t first = 0; first < count; first += LINES_A_RUN) {
            if (!text || output_failed(output)) continue;
            const char *end =
                print(source, first, count - first < LINES_A_RUN ? count : first + LINES_A_RUN, text);
#pragma omp ordered
            output_write(output, text, end - text);
        }
        free(text);
    }
    return printed || io_fail(error, "out of memory");
}

static char *print_values(const void *source, int64_t first, int64_t end, char *text) {
    const double *value = source;
    for (int64_t k = first; k < end; k++) text += snprintf(text, LONGEST_LINE, "%.17g\n", value[k]);
    return text;
}

bool write_vectors(const char *path, const HostVectors *x, IoError *error) {
    char header[128];
    const int length =
        snprintf(header, sizeof header, "%%%%MatrixMarket matrix array real general\n%lld %d\n",
                 (long long)x->rows, x->count);
    return write_runs(path, header, length, print_values, x->value, x->rows * x->count, error);
}

typedef struct {
    const HostMatrix *a;
    bool lower_only;
} Listing;

static char *print_entries(const void *source, int64_t first, int64_t end, char *text) {
    const Listing *listing = source;
    const HostMatrix *a = listing->a;
    int64_t i = 0; /* the last row that starts at or before the entry */
    for (int64_t step = INT64_C(1) << 30; step > 0; step /= 2)
        if (i + step < a->rows && a->row_start[i + step] <= first) i += step;
    for (int64_t k = first; k < end; k++) {
        while (a->row_start[i + 1] <= k) i++;
        if (!listing->lower_only || a->column[k] <= i)
            text += snprintf(text, LONGEST_LINE, "%d %d %.17g\n", (int)i + 1, a->column[k] + 1, a->value[k]);
    }
    return text;
}

bool write_matrix(const char *path, const HostMatrix *a, IoError *error) {
    const Listing listing = {a, matrix_is_symmetric(a)};
    const int64_t entries = a->row_start[a->rows];
    int64_t diagonal = 0;
    for (int64_t i = 0; listing.lower_only && i < a->rows; i++) diagonal += matrix_entry(a, i, i) != NULL;
    char header[128];
    const int length =
        snprintf(header, sizeof header, "%%%%MatrixMarket matrix coordinate real %s\n%lld %lld %lld\n",
                 listing.lower_only ? "symmetric" : "general", (long long)a->rows, (long long)a->columns,
                 (long long)(listing.lower_only ? (entries + diagonal) / 2 : entries));
    return write_runs(path, header, length, print_entries, &listing, entries, error);
}
