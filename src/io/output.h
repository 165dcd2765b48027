/* Files that are written whole or not at all. Each goes to a temporary file beside its target, and all that
 * are open take their targets' places together. Pipes, devices and the standard streams are written directly.
 * A name that ends in .gz is compressed, and "-" is standard output. */
#pragma once
#include "io/io.h"
#include <stddef.h>

typedef struct Output Output;

/* Finds out, without a trace, whether `path` can be written: long work should not end in a surprise. */
bool output_check(const char *path, IoError *error);
bool output_is_stdout(const char *path);

/* Whether both names lead to one regular file, which need not exist yet. */
bool same_file(const char *first, const char *second);

/* A write that fails is remembered, and reported by outputs_flush. */
Output *output_open(const char *path, IoError *error);
void output_write(Output *output, const char *bytes, size_t count);
bool output_failed(const Output *output);

bool outputs_flush(IoError *error);  /* puts every open output on the disk, still under its temporary name */
bool outputs_commit(IoError *error); /* after a flush: gives them their names */
void outputs_discard(void);          /* frees them, and removes those that were not committed */
void outputs_unlink(void);           /* only removes them; safe in a signal handler */

/* Matrix Market, with 17 digits, so that every number reads back exactly. */
bool write_matrix(const char *path, const HostMatrix *a, IoError *error);
bool write_vectors(const char *path, const HostVectors *x, IoError *error);
