#include "harness/drop_in.h"

#include <dlfcn.h>

bool bench_has_drop_in;

#if MSV_HAVE_MPI
#define OWN(name) MPI_##name,

bench_mpi_calls bench_mpi = {BENCH_MPI_CALLS(OWN)};
static bench_mpi_calls served_calls;
static const bench_mpi_calls own_calls = {BENCH_MPI_CALLS(OWN)};

void bench_drop_in_load(void) {
    void *library = dlopen("libmissive-mpi.so", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        bench_refuse("--drop-in: %s", dlerror());
#define FIND(name) *(void **)&served_calls.name = dlsym(library, "MPI_" #name);
    BENCH_MPI_CALLS(FIND)
    if (served_calls.Send == own_calls.Send)
        bench_refuse("--drop-in loads the drop-in itself, so it does not run under missive-run");
    bench_mpi.Init_thread = served_calls.Init_thread;
    bench_mpi.Finalize = served_calls.Finalize;
    bench_has_drop_in = true;
}

void bench_drop_in_choose(bool served) {
    bench_mpi = served ? served_calls : own_calls;
    bench_mpi.Finalize = served_calls.Finalize;
}
#else
void bench_drop_in_load(void) {
    bench_refuse("--drop-in needs a build with MPI");
}

void bench_drop_in_choose(bool served) {
    (void)served;
}
#endif
