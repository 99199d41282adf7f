/* Starting and stopping MPI. */
#include "transport/mpi/handle.h"

static const int levels[] = {
    [MSV_THREADS_FUNNELED] = MPI_THREAD_FUNNELED,
    [MSV_THREADS_SINGLE] = MPI_THREAD_SINGLE,
    [MSV_THREADS_SERIALIZED] = MPI_THREAD_SERIALIZED,
    [MSV_THREADS_MULTIPLE] = MPI_THREAD_MULTIPLE,
};

msv_job_state msv_net_state(void) {
    int started = 0;
    int over = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&over);
    if (over)
        return MSV_JOB_OVER;
    return started ? MSV_JOB_RUNNING : MSV_JOB_NOT_STARTED;
}

void msv_net_start(int *argc, char ***argv, msv_threads threads) {
    int granted = 0;
    MPI_Init_thread(argc, argv, levels[threads], &granted);
}

int msv_net_stop(void) {
    return MPI_Finalize();
}

msv_job msv_net_job(void) {
    msv_job job = {0};
    int level = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.size);
    MPI_Query_thread(&level);
    for (int threads = MSV_THREADS_FUNNELED; threads <= MSV_THREADS_MULTIPLE; threads++)
        if (levels[threads] == level)
            job.threads = (msv_threads)threads;
    return job;
}

void msv_net_abort(int status) {
    if (msv_net_state() == MSV_JOB_RUNNING)
        MPI_Abort(MPI_COMM_WORLD, status);
}

static void (*stop_callback)(void);

static int on_attribute_deleted(MPI_Comm comm, int key, void *value, void *extra) {
    (void)comm, (void)key, (void)value, (void)extra;
    void (*callback)(void) = stop_callback;
    stop_callback = NULL;
    if (callback && msv_net_state() == MSV_JOB_RUNNING)
        callback();
    return MPI_SUCCESS;
}

/* MPI_Finalize opens by deleting the attributes of MPI_COMM_SELF. MPICH misses one that is set meanwhile, but
 * goes on to those of MPI_COMM_WORLD. */
void msv_net_on_stop(void (*callback)(void)) {
    int key = 0;
    stop_callback = callback;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_attribute_deleted, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
    MPI_Comm_free_keyval(&key);
}

const char *msv_net_name(void) {
    static char name[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(name, &length);
    name[strcspn(name, ",\n")] = '\0';
    return name;
}
