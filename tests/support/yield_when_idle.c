/* Preloaded into MPICH jobs. Its blocking calls spin in UCX, which costs a time slice each when ranks
 * outnumber cores. */
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>

typedef unsigned progress_function(void *worker);

progress_function ucp_worker_progress;

unsigned ucp_worker_progress(void *worker) {
    static _Atomic(void *) found;
    union {
        void *address;
        progress_function *call;
    } real = {atomic_load_explicit(&found, memory_order_relaxed)};
    if (!real.address) {
        real.address = dlsym(RTLD_NEXT, "ucp_worker_progress");
        atomic_store_explicit(&found, real.address, memory_order_relaxed);
    }
    const unsigned events = real.call(worker);
    if (events == 0)
        (void)sched_yield();
    return events;
}
