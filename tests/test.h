/* The test harness. A TEST runs once; a DEVICE_TEST runs on each back end, named by `device`. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef struct Test {
    const char *name;
    void (*run)(const char *device);
    bool on_each_device;
    struct Test *next;
} Test;

void test_register(Test *test);

/* Zeroed memory, and any other resource, until the test ends. */
void *test_allocate(size_t count, size_t size);
void test_defer(void (*release)(void *), void *resource);

/* Names the case at hand, for the report of a failure. */
void test_describe(const char *text);

/* Reports the failure and leaves the test. */
_Noreturn void test_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define DEFINE_TEST(name, on_each_device)                                                                    \
    static void test_##name(const char *device);                                                             \
    __attribute__((constructor)) static void register_##name(void) {                                         \
        static Test test = {#name, test_##name, on_each_device, 0};                                          \
        test_register(&test);                                                                                \
    }                                                                                                        \
    static void test_##name(const char *device __attribute__((unused)))

#define TEST(name) DEFINE_TEST(name, false)
#define DEVICE_TEST(name) DEFINE_TEST(name, true)

#define CHECK(holds) EXPECT(holds, "%s", #holds)
#define EXPECT(holds, ...) ((holds) ? (void)0 : test_fail(__FILE__, __LINE__, __VA_ARGS__))
