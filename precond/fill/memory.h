/* Two helpers that the sparse and the dense factorisations share. */
#pragma once
#include "device/device.h"
#include <unistd.h>

/* In bytes. */
static inline double host_memory(void) {
    return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

static inline void *device_duplicate(Arena *arena, const void *from, Offset count, size_t size) {
    void *to = arena_device_bytes(arena, count, size);
    device_copy(arena->device, to, from, count * size);
    return to;
}

#define DEVICE_COPY(arena, Type, from, count) ((Type *)device_duplicate(arena, from, count, sizeof(Type)))
