#include "dropin/frame/next.h"

#include "base/error.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static msv_function *function_in(void *scope, const char *name) {
    const union {
        void *object;
        msv_function *function;
    } symbol = {dlsym(scope, name)};
    return symbol.function;
}

msv_function *msv_next_find(const char *name) {
    msv_function *function = function_in(RTLD_NEXT, name);
    if (!function) {
        msv_next_check();
        msv_raise(&(msv_errors){0}, MSV_ERR_STATE, "the MPI library has no %s", name);
    }
    return function;
}

/* ---- Another MPI. Its handles mean something else, so calls cannot even be passed on. ---- */

/* Where the MPI that a loaded library is linked with has a function which no tool wraps; or NULL. */
static void *mpi_of(const char *library) {
    void *scope = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *mark = scope ? dlsym(scope, "PMPI_Get_library_version") : NULL;
    if (scope)
        (void)dlclose(scope);
    return mark;
}

static const char *file_of(const void *address) {
    Dl_info found;
    return dladdr(address, &found) ? found.dli_fname : "?";
}

typedef msv_vec(const char *) names;

static int list_library(struct dl_phdr_info *library, size_t size, void *state) {
    (void)size;
    names *all = state;
    if (library->dlpi_name[0] && msv_vec_make_room(all, sizeof(char *), all->len + 1))
        all->data[all->len++] = library->dlpi_name;
    return 0;
}

void msv_next_check(void) {
    static const char here;
    const void *own = mpi_of(file_of(&here));
    names libraries = {0};
    (void)dl_iterate_phdr(list_library, &libraries);
    for (size_t i = 0; i < libraries.len; i++) {
        const void *other = mpi_of(libraries.data[i]);
        if (own && other && other != own)
            msv_raise(&(msv_errors){0}, MSV_ERR_STATE,
                      "the program uses another MPI than Missive was built for\n  the program: %s\n  %s: %s\n"
                      "  run it without Missive, or build Missive with that MPI",
                      file_of(other), file_of(&here), file_of(own));
    }
    msv_vec_release(&libraries);
}

/* ---- Obstacles ---- */

static bool is_gpu_aware(void) {
    static const char *const queries[] = {"MPIX_Query_cuda_support", "MPIX_Query_rocm_support",
                                          "MPIX_Query_hip_support", "MPIX_Query_ze_support"};
    /* Of Cray's MPI, Intel's and MVAPICH, which have no such queries. */
    static const char *const switches[] = {"MPICH_GPU_SUPPORT_ENABLED", "I_MPI_OFFLOAD", "MV2_USE_CUDA",
                                           "MV2_USE_ROCM", "MVP_ENABLE_GPU"};
    for (size_t i = 0; i < MSV_LENGTH(queries); i++) {
        int (*query)(void) = (int (*)(void))function_in(RTLD_DEFAULT, queries[i]);
        if (query && query())
            return true;
    }
    for (size_t i = 0; i < MSV_LENGTH(switches); i++) {
        const char *value = getenv(switches[i]);
        if (value && value[0] && strcmp(value, "0") != 0)
            return true;
    }
    return false;
}

static bool has_gpu(void) {
    static const char *const devices[] = {"/dev/nvidiactl", "/dev/kfd", "/dev/dri/renderD128", "/dev/dxg"};
    for (size_t i = 0; i < MSV_LENGTH(devices); i++)
        if (access(devices[i], F_OK) == 0)
            return true;
    return false;
}

/* Its new calls would bypass the drop-in, and miss the messages that the others serve. */
static bool is_newer(void) {
    return (!MSV_HAS_MPI_4_CALLS && function_in(RTLD_NEXT, "PMPI_Isendrecv")) ||
           (MPI_VERSION < 4 && function_in(RTLD_NEXT, "PMPI_Send_c")) ||
           (!MSV_HAS_MPI_4_1_CALLS && function_in(RTLD_NEXT, "PMPI_Request_get_status_any"));
}

const char *msv_next_obstacle(void) {
    if (has_gpu() && is_gpu_aware())
        return "this MPI is GPU-aware and a GPU is present, so buffers may not be in host memory";
    return is_newer() ? "this MPI is newer than the one that Missive was built for" : NULL;
}
