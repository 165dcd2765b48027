#include "io/output.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

struct Output {
    const char *path;
    char target[PATH_MAX], temporary[PATH_MAX];
    volatile sig_atomic_t is_temporary;
    int descriptor;
    _Atomic int failure; /* the first errno */
    gzFile file;
};

enum { MOST_OUTPUTS = 8, MOST_LINKS = 40 };
static Output outputs[MOST_OUTPUTS];
static int output_count;

static bool same_node(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool names_descriptor(const char *path, int descriptor) {
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(descriptor, &opened) == 0 && same_node(&named, &opened);
}

bool output_is_stdout(const char *path) {
    return strcmp(path, "-") == 0 ||
           (strcmp(path, "/dev/null") != 0 && names_descriptor(path, STDOUT_FILENO));
}

static bool is_direct(const char *path) {
    struct stat status;
    if (output_is_stdout(path) || names_descriptor(path, STDERR_FILENO)) return true;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode) &&
           (!S_ISREG(status.st_mode) || strncmp(path, "/dev/fd/", 8) == 0);
}

/* Writes `name` in place of the last part of `path`, or of all of it if `name` is absolute. */
static bool replace_name(char path[PATH_MAX], const char *name) {
    const char *slash = strrchr(path, '/');
    const size_t kept = slash && name[0] != '/' ? slash + 1 - path : 0;
    if (snprintf(path + kept, PATH_MAX - kept, "%s", name) < (int)(PATH_MAX - kept)) return true;
    errno = ENAMETOOLONG;
    return false;
}

/* Follows symbolic links, even to a file that does not exist yet. */
static bool follow_links(const char *path, char target[PATH_MAX]) {
    target[0] = 0;
    if (!replace_name(target, path)) return false;
    for (int hop = 0; hop < MOST_LINKS; hop++) {
        char link[PATH_MAX];
        const ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0) return errno == EINVAL || (errno == ENOENT && target[0]);
        link[length] = 0;
        if (!replace_name(target, link)) return false;
    }
    errno = ELOOP;
    return false;
}

bool same_file(const char *first, const char *second) {
    struct stat a, b;
    if (stat(first, &a) == 0) return S_ISREG(a.st_mode) && stat(second, &b) == 0 && same_node(&a, &b);
    char one[PATH_MAX], other[PATH_MAX];
    return follow_links(first, one) && follow_links(second, other) &&
           strcmp(basename(one), basename(other)) == 0 && replace_name(one, ".") &&
           replace_name(other, ".") && stat(one, &a) == 0 && stat(other, &b) == 0 && same_node(&a, &b);
}

/* The new file gets the permissions of the one that it replaces. Returns a descriptor, or -1 with errno. */
static int open_temporary(Output *output) {
    if (!follow_links(output->path, output->target)) return -1;
    struct stat old;
    const bool exists = stat(output->target, &old) == 0;
    if (exists && S_ISDIR(old.st_mode)) return errno = EISDIR, -1;
    if (exists && access(output->target, W_OK) != 0) return -1;
    memcpy(output->temporary, output->target, PATH_MAX);
    if (!replace_name(output->temporary, ".krysp-XXXXXX")) return -1;
    const int descriptor = mkstemp(output->temporary);
    if (descriptor < 0) return -1;
    output->is_temporary = true;
    const mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, exists ? old.st_mode & 0777 : 0666 & ~mask);
    return descriptor;
}

static int open_direct(const char *path) {
    if (output_is_stdout(path)) return dup(STDOUT_FILENO);
    return names_descriptor(path, STDERR_FILENO) ? dup(STDERR_FILENO) : open(path, O_WRONLY | O_APPEND);
}

static bool cannot_write(const char *path, int cause, IoError *error) {
    return io_fail(error, "cannot write %.400s: %s", path, strerror(cause));
}

bool output_check(const char *path, IoError *error) {
    if (is_direct(path)) return true;
    Output trial = {.path = path};
    const int descriptor = open_temporary(&trial);
    if (descriptor < 0) return cannot_write(path, errno, error);
    close(descriptor);
    unlink(trial.temporary);
    return true;
}

Output *output_open(const char *path, IoError *error) {
    if (output_count == MOST_OUTPUTS) return cannot_write(path, EMFILE, error), NULL;
    Output *output = &outputs[output_count++];
    *output = (Output){.path = path};
    output->descriptor = is_direct(path) ? open_direct(path) : open_temporary(output);
    const char *extension = strrchr(path, '.');
    if (output->descriptor >= 0)
        output->file =
            gzdopen(output->descriptor, extension && strcmp(extension, ".gz") == 0 ? "wb1" : "wbT");
    if (output->file) return output;
    output->failure = errno;
    return cannot_write(path, output->failure, error), NULL;
}

void output_write(Output *output, const char *bytes, size_t count) {
    errno = EIO;
    if (!output->failure && gzfwrite(bytes, 1, count, output->file) != count) output->failure = errno;
}

bool output_failed(const Output *output) { return output->failure != 0; }

bool outputs_flush(IoError *error) {
    for (Output *output = outputs; output < outputs + output_count; output++) {
        const int kept = dup(output->descriptor); /* gzclose closes the first */
        errno = EIO;
        const bool flushed = gzclose(output->file) == Z_OK && (!output->is_temporary || fsync(kept) == 0);
        if (!flushed && !output->failure) output->failure = errno;
        output->file = NULL;
        if (kept >= 0) close(kept);
        if (output->failure) return cannot_write(output->path, output->failure, error);
    }
    return true;
}

bool outputs_commit(IoError *error) {
    for (Output *output = outputs; output < outputs + output_count; output++) {
        if (output->is_temporary && rename(output->temporary, output->target) != 0)
            return cannot_write(output->path, errno, error);
        output->is_temporary = false;
    }
    return true;
}

void outputs_unlink(void) {
    for (int k = 0; k < MOST_OUTPUTS; k++) {
        if (outputs[k].is_temporary) unlink(outputs[k].temporary);
        outputs[k].is_temporary = false;
    }
}

void outputs_discard(void) {
    outputs_unlink();
    while (output_count > 0) gzclose(outputs[--output_count].file);
}
