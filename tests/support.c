#include <stdbool.h>
bool test_has_gpu(void) { return false; }
