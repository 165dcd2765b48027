#include "io/io.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool io_fail(IoError *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

bool matrix_load(const char *name, HostMatrix *a, IoError *error) { return problem_generate(name, a, error); }

void matrix_free(HostMatrix *a) {
    free(a->row_start);
    free(a->column);
    free(a->value);
    *a = (HostMatrix){0};
}
