/* The benchmark's own access to the GPU. A failed CUDA call ends the program. */
#pragma once
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *gpu_name(void);
void *gpu_allocate(size_t bytes);
void *gpu_upload(const void *host, size_t bytes);
void gpu_download(void *host, const void *device, size_t bytes);
void gpu_zero(void *device, size_t bytes);
void gpu_free(void *device);

/* The wall clock, read once the GPU is idle. */
double gpu_clock_ms(void);

/* Bytes read plus bytes written by a large device-to-device copy. */
double gpu_copy_bytes_per_ms(void);

#ifdef __cplusplus
}
#endif
