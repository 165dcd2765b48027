#include "library.h"
#include <dlfcn.h>

void *library_load(const char *name) { return dlopen(name, RTLD_LAZY | RTLD_LOCAL); }

void *library_function(Device *device, void *library, const char *name) {
    void *function = dlsym(library, name);
    if (!function) device_fail(device, KRYSP_DEVICE_ERROR, "%s", dlerror());
    return function;
}
