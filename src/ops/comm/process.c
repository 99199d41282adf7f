/* The process's one context: starting, adopting and stopping. */
#include "base/host/launcher.h"
#include "ops/comm/leaks.h"
#include "ops/comm/life.h"
#include "ops/profile/profile.h"

#if MSV_HAVE_MPI
#include "transport/mpi/handle.h"

#include <missive/mpi.h>
#endif

#include <stdio.h>
#include <stdlib.h>

/* The context lasts from first use until MPI stops, since peers keep its arena mapped. */
static struct {
    pthread_mutex_t lock;
    bool started_mpi, has_world, serves_mpi;
    msv_call stopping; /* msv_finalize, or else MPI_Finalize */
    msv_context context;
    msv_profile profile;
    msv_comm world;
} process = {.lock = PTHREAD_MUTEX_INITIALIZER, .stopping.name = "MPI_Finalize"};

/* MPI_Finalize runs callbacks in reverse order of their setting, so this one is known to be the last only if
 * msv_init started MPI. */
static void on_mpi_stop(void) {
    msv_context *context = &process.context;
    msv_comms_close(context, process.started_mpi ? MSV_CLOSE_ALL : MSV_CLOSE_LENIENTLY, process.stopping.name,
                    process.stopping.site);
    msv_profile_report(context);
    if (process.started_mpi) {
        msv_context_lock(context);
        msv_context_release(context);
        msv_context_unlock(context);
        process.has_world = false;
    } else if (!msv_list_empty(&context->comms)) {
        msv_watch_exit(context, "msv_init", process.stopping.site);
    }
}

/* A forked child has no progress thread, but may find the lock as that thread held it. */
static void forget_context(void) {
    msv_process_context = NULL;
}

/* The library may be part of a module that is being unloaded. */
__attribute__((destructor)) static void stop_helper(void) {
    if (msv_process_context)
        msv_helper_stop(&process.context);
}

static bool is_running(const char *name, msv_site site) {
    const msv_job_state state = msv_net_state();
    return state == MSV_JOB_RUNNING || msv_fail(name, site, MSV_ERR_STATE, "the call came %s",
                                                state == MSV_JOB_OVER ? "after msv_finalize or MPI_Finalize"
                                                                      : "before msv_init or MPI_Init");
}

static bool may_call(const char *name, msv_site site) {
    return is_running(name, site) &&
           (!msv_process_context ||
            msv_call_check_thread(&(msv_call){.name = name, .site = site}, &process.context));
}

/* Makes a communicator of a net that has no Missive parent. Settings are read each time. */
static msv_comm *found(msv_comm_seed seed, msv_net_result result, const char *name, msv_site site) {
    const msv_job job = msv_net_job();
    msv_settings settings;
    char text[MSV_ERROR_TEXT / 2];
    const bool valid = msv_settings_read(&settings, text, sizeof text);
    (void)pthread_mutex_lock(&process.lock);
    if (!msv_process_context) {
        msv_context_init(&process.context, job, &settings);
        process.context.profile = &process.profile;
        /* Many programs call from other threads, one at a time, without having asked MPI. */
        process.context.any_thread |= process.context.serves_mpi = process.serves_mpi;
        msv_process_context = &process.context;
        (void)pthread_atfork(NULL, NULL, forget_context);
        msv_set_job(job.rank, msv_net_abort);
        msv_net_on_stop(on_mpi_stop);
        if (job.rank == 0)
            msv_settings_warn();
    }
    (void)pthread_mutex_unlock(&process.lock);

    seed.failed = seed.failed ||
                  (job.size == 1 && !process.serves_mpi && !msv_launcher_check(msv_net_name(), name, site)) ||
                  !(valid || msv_fail(name, site, MSV_ERR_ARGUMENT, "%s", text));
    seed.context = &process.context;
    seed.settings = &settings;
    seed.mode = msv_thread_errors()->mode;
    msv_code problem = MSV_ERR_MEMORY;
    msv_comm *comm = NULL;
    if (result == MSV_NET_MADE) {
        if (!msv_net_host(&seed.net, &seed.host) && !seed.failed)
            seed.failed = !msv_fail(name, site, problem, "%s", msv_comm_problem(problem));
        msv_context_lock(&process.context);
        msv_comms_reap(&process.context);
        msv_context_unlock(&process.context);
        comm = msv_comm_make(&seed, &problem);
    }
    if (comm && comm->settings.profile)
        msv_profile_enrol(comm);
    if (!comm && !seed.failed)
        msv_fail(name, site, problem, "%s", msv_comm_problem(problem));
    return comm;
}

static bool check_threads(msv_threads wanted, msv_site site) {
    static const struct {
        int order;
        const char *name;
    } levels[] = {[MSV_THREADS_SINGLE] = {0, "single"},
                  [MSV_THREADS_FUNNELED] = {1, "funneled"},
                  [MSV_THREADS_SERIALIZED] = {2, "serialized"},
                  [MSV_THREADS_MULTIPLE] = {3, "multiple"}};
    const msv_threads granted = msv_net_job().threads;
    /* The default is no demand: plain MPI_Init grants less. */
    return wanted == MSV_THREADS_FUNNELED || levels[granted].order >= levels[wanted].order ||
           msv_fail("msv_init", site, MSV_ERR_STATE, "the thread level %s is needed, but MPI grants only %s",
                    levels[wanted].name, levels[granted].name);
}

static bool may_init(msv_threads threads, msv_site site) {
    if ((unsigned)threads > MSV_THREADS_MULTIPLE)
        return msv_fail("msv_init", site, MSV_ERR_ARGUMENT, "%d is not a thread level", (int)threads);
    if (process.has_world)
        return msv_fail("msv_init", site, MSV_ERR_STATE, "msv_init was already called");
    if (process.world.in_context.next && !msv_list_empty(&process.context.abandoned))
        return msv_fail("msv_init", site, MSV_ERR_STATE, "the call came after an msv_finalize that failed");
    return msv_net_state() == MSV_JOB_NOT_STARTED || may_call("msv_init", site);
}

msv_comm *msv_init_at(int *argc, char ***argv, const msv_init_options *options, msv_site site) {
    const msv_threads threads = options ? options->threads : MSV_THREADS_FUNNELED;
    site = MSV_SITE(options, site);
    if (!may_init(threads, site))
        return NULL;
    if (msv_net_state() == MSV_JOB_NOT_STARTED) {
        msv_net_start(argc, argv, threads);
        process.started_mpi = true;
        msv_watch_exit(&process.context, "msv_init", site);
    }
    if (process.world.in_context.next)
        msv_list_remove(&process.world.in_context);
    msv_comm_seed seed = {.name = "world",
                          .from_init = true,
                          .storage = &process.world,
                          .failed = !check_threads(threads, site)};
    const msv_net_result result = msv_net_world(&seed.net);
    /* The plans of an earlier world run on this one, and keep their tags. */
    const int next_tag = process.world.next_tag;
    process.has_world = found(seed, result, "msv_init", site) != NULL;
    if (next_tag)
        process.world.next_tag = next_tag;
    return process.has_world ? &process.world : NULL;
}

msv_comm *msv_process_serve_mpi(const char *name, msv_site site) {
    process.started_mpi = process.serves_mpi = true;
    msv_watch_exit(&process.context, name, site);
    msv_comm_seed seed = {.name = "world", .storage = &process.world};
    const msv_net_result result = msv_net_world(&seed.net);
    return found(seed, result, name, site);
}

int msv_process_stop(const char *name, msv_site site) {
    process.stopping = (msv_call){.name = name, .site = site};
    return msv_net_stop();
}

void msv_finalize_at(msv_site site) {
    if (!may_call("msv_finalize", site))
        return;
    if (!process.has_world && !process.started_mpi) {
        msv_fail("msv_finalize", site, MSV_ERR_STATE, "the call came before msv_init, or after msv_finalize");
        return;
    }
    if (process.started_mpi) {
        (void)msv_process_stop("msv_finalize", site);
    } else {
        process.has_world = false;
        msv_comms_close(&process.context, MSV_CLOSE_FROM_INIT, "msv_finalize", site);
    }
}

int msv_job_rank_at(msv_site site) {
    return is_running("msv_job_rank", site) ? msv_net_job().rank : 0;
}

int msv_job_size_at(msv_site site) {
    return is_running("msv_job_size", site) ? msv_net_job().size : 0;
}

msv_threads msv_thread_level(void) {
    return msv_net_state() == MSV_JOB_RUNNING ? msv_net_job().threads : MSV_THREADS_SINGLE;
}

void msv_abort_at(msv_site site, int status, const char *format, ...) {
    char who[32] = "rank 0";
    if (msv_net_state() == MSV_JOB_RUNNING) {
        (void)snprintf(who, sizeof who, "rank %d", msv_net_job().rank);
        msv_set_job(msv_net_job().rank, msv_net_abort);
    }
    msv_errors record = {.mode = MSV_ERRORS_RETURN};
    va_list values;
    va_start(values, format);
    msv_raise_at(&record, who, "msv_abort", site, MSV_ERR_STATE, format, values);
    va_end(values);
    msv_report(record.text);
    /* Only the low byte reaches the shell, and an abort must not look like success. */
    msv_end_job(status % 256 ? status : EXIT_FAILURE);
}

#if MSV_HAVE_MPI
msv_comm *msv_from_mpi_at(MPI_Comm comm, const msv_comm_options *options, msv_site site) {
    site = MSV_SITE(options, site);
    if (!may_call("msv_from_mpi", site))
        return NULL;
    const char *refusal = msv_net_refusal(comm);
    if (refusal) {
        msv_fail("msv_from_mpi", site, MSV_ERR_ARGUMENT, "%s cannot be wrapped", refusal);
        return NULL;
    }
    const char *plain_name = comm == MPI_COMM_WORLD ? "world" : "wrapped";
    msv_comm_seed seed = {.name = options && options->name ? options->name : plain_name};
    const msv_net_result result = msv_net_wrap(comm, &seed.net);
    return found(seed, result, "msv_from_mpi", site);
}

MPI_Comm msv_to_mpi_at(const msv_comm *comm, msv_site site) {
    msv_call call;
    if (!msv_call_enter_to_ask(&call, msv_unconst(comm), "msv_to_mpi", site))
        return MPI_COMM_NULL;
    if (comm->spans && comm->net.is_shared && !msv_net_separate(&call.comm->net, true)) {
        msv_call_fail(&call, MSV_ERR_MEMORY, "MPI has no communicator left");
        return MPI_COMM_NULL;
    }
    return msv_comm_handle(&comm->net.given);
}
#endif
