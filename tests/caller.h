/* What a CUDA program has of its own: device memory, a stream, and kernels on it. All end with the test. */
#pragma once
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { MEMORY_DEVICE, MEMORY_MANAGED, MEMORY_PINNED } MemoryKind;

void *caller_upload(MemoryKind kind, const void *host, size_t bytes);

/* Waits for nothing but the default stream. */
void *caller_download(const void *memory, size_t bytes);

/* It does not wait for the default stream, nor that for it. */
void *caller_stream(void);

/* Queues a pause of some tens of milliseconds and then the copy, and returns at once. */
void caller_copy_late(void *stream, void *to, const void *from, size_t bytes);

/* Queues y = tridiag(-1, 3, -1) x. */
void caller_stencil(void *stream, int rows, const double *x, double *y);

#ifdef __cplusplus
}
#endif
