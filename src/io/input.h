/* A file's bytes, read once from start to end and unzipped on the way. Pipes work as files do. */
#pragma once
#include "io/io.h"
#include <stddef.h>
#include <zlib.h>

typedef struct {
    char *bytes;
    size_t length, capacity;
} Buffer;

typedef struct {
    const char *path;
    gzFile file;
    Buffer unread;
    IoError *error;
    bool failed; /* the first failure keeps its message, and nothing is read after it */
} Input;

bool input_open(Input *input, const char *path, IoError *error);

/* Returns whether all went well, a gzip file's checksum included. */
bool input_close(Input *input);

/* Writes "path: message", or "path:line: message" for a line above 0, and returns false. */
#define input_fail(...) (input_record(__VA_ARGS__), failure())
void input_record(Input *input, int64_t line, const char *format, ...) __attribute__((format(printf, 3, 4)));
static inline bool failure(void) { return false; } /* in plain view of the static analyser */

/* Appends up to `count` bytes, and says whether there were as many. The buffer grows only as they come. */
bool input_read(Input *input, size_t count, Buffer *to);

/* Puts bytes back, to be read next. */
void input_unread(Input *input, const char *bytes, size_t count);

/* Replaces `text` with about a megabyte of whole lines; false when none is left. The last ends in a line
 * break, and TEXT_PADDING zeros follow it. */
bool input_lines(Input *input, Buffer *text);
enum { TEXT_PADDING = 8 };
