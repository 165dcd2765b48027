#include "io/input.h"
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 1 << 20, LONGEST_LINE = 1 << 28 };

/* Makes room for `more` bytes past the length, doubling as it grows. */
static bool buffer_reserve(Buffer *buffer, size_t more) {
    const size_t needed = buffer->length + more + 1;
    if (needed <= buffer->capacity) return true;
    const size_t capacity = needed > 2 * buffer->capacity ? needed : 2 * buffer->capacity;
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes) return false;
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void input_record(Input *input, int64_t line, const char *format, ...) {
    if (input->failed) return;
    input->failed = true;
    char cause[sizeof input->error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const size_t length = strlen(input->path), shown = 240; /* a long path leaves room for the cause */
    const char *dots = length > shown ? "..." : "",
               *path = input->path + (length > shown ? length - shown : 0);
    if (line > 0)
        io_fail(input->error, "%s%s:%lld: %s", dots, path, (long long)line, cause);
    else
        io_fail(input->error, "%s%s: %s", dots, path, cause);
}

bool input_open(Input *input, const char *path, IoError *error) {
    *input = (Input){.path = path, .error = error};
    input->file = gzopen(strcmp(path, "-") == 0 ? "/dev/stdin" : path, "rbe");
    if (!input->file) return input_fail(input, 0, "%s", strerror(errno));
    gzbuffer(input->file, BLOCK_BYTES / 16);
    return true;
}

bool input_close(Input *input) {
    Buffer rest = {0};
    if (!input->failed && !gzdirect(input->file))
        while (input_read(input, BLOCK_BYTES, &rest)) rest.length = 0;
    free(rest.bytes);
    free(input->unread.bytes);
    gzclose(input->file);
    return !input->failed;
}

static size_t read_block(Input *input, size_t count, char *to) {
    Buffer *unread = &input->unread;
    if (unread->length > 0) {
        if (count > unread->length) count = unread->length;
        memcpy(to, unread->bytes, count);
        unread->length -= count;
        memmove(unread->bytes, unread->bytes + count, unread->length);
        return count;
    }
    const int got = gzread(input->file, to, (unsigned)count), cause = errno;
    if (got > 0) return got;
    int status = Z_OK;
    gzerror(input->file, &status);
    if (status == Z_ERRNO) input_fail(input, 0, "%s", strerror(cause));
    if (status != Z_OK)
        input_fail(input, 0, "the gzip data is %s", status == Z_BUF_ERROR ? "cut short" : "damaged");
    return 0;
}

bool input_read(Input *input, size_t count, Buffer *to) {
    do {
        const size_t wanted = count < BLOCK_BYTES ? count : BLOCK_BYTES;
        if (input->failed) return false;
        if (!buffer_reserve(to, wanted)) return input_fail(input, 0, "out of memory");
        const size_t got = read_block(input, wanted, to->bytes + to->length);
        if (got == 0) break;
        to->length += got;
        count -= got;
    } while (count > 0);
    return count == 0;
}

void input_unread(Input *input, const char *bytes, size_t count) {
    Buffer *unread = &input->unread;
    if (!buffer_reserve(unread, count)) {
        input_fail(input, 0, "out of memory");
        return;
    }
    memmove(unread->bytes + count, unread->bytes, unread->length);
    memcpy(unread->bytes, bytes, count);
    unread->length += count;
}

bool input_lines(Input *input, Buffer *text) {
    text->length = 0;
    const char *last = NULL;
    while (!last && input_read(input, BLOCK_BYTES, text)) {
        const char *block = text->bytes + text->length - BLOCK_BYTES;
        last = memrchr(block, '\n', BLOCK_BYTES);
        if (!last) last = memrchr(block, '\r', BLOCK_BYTES - 1); /* a final CR may be half of a CR LF */
        if (!last && text->length > LONGEST_LINE)
            return input_fail(input, 0, "a line is longer than the limit of %d bytes", LONGEST_LINE);
    }
    if (input->failed || text->length == 0) return false;
    if (last) {
        const size_t whole = last + 1 - text->bytes;
        input_unread(input, last + 1, text->length - whole);
        text->length = whole;
    }
    if (!buffer_reserve(text, 1 + TEXT_PADDING)) return input_fail(input, 0, "out of memory");
    if (!last) text->bytes[text->length++] = '\n';
    memset(text->bytes + text->length, 0, TEXT_PADDING);
    return true;
}
