/* A benchmark system A x = b, held on the host and on the GPU. */
#pragma once
#include "baseline.h"
#include "io/io.h"
#include <stddef.h>

typedef struct {
    HostMatrix a;
    bool symmetric;
    int loads;
    double *b; /* `loads` vectors, one after another */
    GpuMatrix gpu_a;
    double *gpu_b, *gpu_x;
} System;

/* `name` is a generated problem or a file. */
bool system_open(const char *name, int loads, System *system, IoError *error);
void system_free(System *system);

/* The same system with its unknowns sorted by a greedy colouring. */
System system_by_colour(const System *system);

void system_clear_solution(const System *system);

/* The worst |b - A x| / |b| of the solutions on the GPU, computed on the host. */
double system_residual(const System *system);

GpuMatrix system_lower_triangle(const System *system);
void gpu_matrix_free(GpuMatrix *a);

/* Zeroed host memory. Ends the program if there is none. */
void *host_allocate(size_t count, size_t size);
