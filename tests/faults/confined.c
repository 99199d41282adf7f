/* confined CASE [last]: takes something away from all ranks, or from the last one only, as a container or a
 * batch system might. Results must stay right, and the transport must be the one expected. */
#include "support/arenas.h"
#include "support/workload.h"
#include "transport/node/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each case gives NULL, or why this machine cannot stage it. */

static const char *refuse(long call, int error) {
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)call, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (uint32_t)error),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const struct sock_fprog filter = {LENGTH_OF(steps), steps};
    const bool done = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
    return done ? NULL : "this kernel does not filter system calls";
}

static const char *no_memfd(void) {
    return refuse(SYS_memfd_create, EPERM);
}

static const char *no_pages(void) {
    return refuse(SYS_fallocate, ENOSPC);
}

static const char *no_reading_peers(void) {
    const char *obstacle = refuse(SYS_process_vm_readv, EPERM);
    return obstacle ? obstacle : refuse(SYS_process_vm_writev, EPERM);
}

/* As after `ulimit -f`. A file that grows past it kills the process. */
static const char *small_files(void) {
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}) == 0);
    return NULL;
}

static const char *undumpable(void) {
    require(prctl(PR_SET_DUMPABLE, 0) == 0);
    return NULL;
}

static const char *out_of_reach(void) {
    const char *obstacle = refuse(SYS_connect, EPERM);
    return obstacle ? obstacle : undumpable();
}

static const char *own_user_namespace(void) {
    char map[64] = "";
    FILE *file = fopen("/proc/self/uid_map", "re");
    require(file && fgets(map, sizeof map, file) && fclose(file) == 0);
    require(!strstr(map, "4294967295"));
    return NULL;
}

/* MPI has made its own segments by now, and keeps them. */
static const char *full_shm(void) {
    if (unshare(CLONE_NEWNS) != 0 || mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("full", "/dev/shm", "tmpfs", 0, "size=4k") != 0)
        return "mounting needs root";
    const int filler = open("/dev/shm/filler", O_CREAT | O_WRONLY, 0600);
    require(posix_fallocate(filler, 0, 4096) == 0 && posix_fallocate(filler, 0, 8192) == ENOSPC);
    return NULL;
}

static const char *own_pid_namespace(void) {
    require(getpid() == 1);
    return NULL;
}

static const char *being_root(void) {
    return geteuid() == 0 ? NULL : "becoming another user needs root";
}

/* No socket may bring it another user's arena. */
static const char *become_another_user(void) {
    return geteuid() == 0 && seteuid(1000) == 0 ? NULL : "becoming another user needs root";
}

static const char *nothing(void) {
    return NULL;
}

/* Root could look into any process. */
static void drop_capabilities(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    require(syscall(SYS_capset, &header, none) == 0);
}

/* The errno of opening the arena in a child that has become `user`; 0 if it opens. */
static int error_opening_as(uid_t user, bool through_own_descriptor) {
    const arena_census arenas = count_arenas();
    require(arenas.count == 1);
    char path[64];
    if (through_own_descriptor)
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", arenas.descriptor);
    else
        (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), arenas.descriptor);
    const pid_t child = fork();
    if (child == 0) {
        if (setgid(user) != 0 || setuid(user) != 0 || prctl(PR_SET_DUMPABLE, 1) != 0)
            _exit(UINT8_MAX);
        _exit(open(path, O_RDONLY) < 0 ? errno : 0);
    }
    int status = 0;
    require(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

/* The second way gets past the guard of /proc, and is stopped by the file's own mode. */
static void others_stay_out(msv_comm *world) {
    enum { ROOT = 0, NOBODY = 65534 };
    (void)world;
    require(error_opening_as(ROOT, false) == 0 && error_opening_as(ROOT, true) == 0);
    require(error_opening_as(NOBODY, false) == EACCES && error_opening_as(NOBODY, true) == EACCES);
}

/* Ranks 0 and 1 use up their slots, while the others have plenty. */
static void run_out_of_slots(msv_comm *world) {
    const int me = msv_rank(world);
    msv_comm *pairs[MSV_SLOTS] = {msv_split(world, me < 2 ? 0 : MSV_NOBODY)};
    for (int i = 1; pairs[0] && i < MSV_SLOTS; i++) {
        pairs[i] = msv_dup(pairs[0]);
        require_transport(pairs[i], i < MSV_SLOTS - 1 ? "node" : "mpi");
    }
    msv_comm *late = msv_dup(world);
    require_transport(late, "mpi");
    workload_drawn(late, 64 << 10, 1, 1);
    for (int i = 0; i < MSV_SLOTS; i++)
        msv_comm_free(pairs[i]);
    msv_comm *later = msv_dup(world);
    require_transport(later, "node");
    workload_drawn(later, 64 << 10, 1, 2);
    msv_comm_free(late);
    msv_comm_free(later);
}

typedef struct hardship {
    const char *name;
    const char *(*impose)(void);
    const char *transport;
    void (*check)(msv_comm *world);
} hardship;

static const hardship hardships[] = {{"no_memfd", no_memfd, "mpi", NULL},
                                     {"no_pages", no_pages, "mpi", NULL},
                                     {"small_files", small_files, "mpi", NULL},
                                     {"undumpable", undumpable, "node", NULL},
                                     {"out_of_reach", out_of_reach, "mpi", NULL},
                                     {"user_namespaces", own_user_namespace, "node", NULL},
                                     {"two_users", become_another_user, "mpi", NULL},
                                     {"pid_namespaces", own_pid_namespace, "node", NULL},
                                     {"no_reading_peers", no_reading_peers, "node", NULL},
                                     {"full_shm", full_shm, "node", NULL},
                                     {"small_shm", nothing, "node", NULL},
                                     {"other_user", being_root, "node", others_stay_out},
                                     {"no_slots", nothing, "node", run_out_of_slots}};

static void work(msv_comm *comm) {
    workload_drawn(comm, 16 << 10, 2, 0);
    workload_one(comm, DO_ALLREDUCE, 1 << 19);
    workload_one(comm, DO_SENDRECV, 1 << 20);
    workload_route(comm, 1000);
}

static void endure(const hardship *chosen, bool last_only) {
    msv_comm *world = msv_init(NULL, NULL);
    require_transport(world, chosen->transport);
    msv_comm *node = msv_split_node(world);
    require(msv_size(node) == msv_size(world));
    msv_comm_free(node);
    if (chosen->check)
        chosen->check(world);
    work(world);
    msv_comm *rest = msv_split(world, msv_rank(world) < msv_size(world) - 1 ? 0 : MSV_NOBODY);
    if (rest) {
        require_transport(rest, last_only ? "node" : chosen->transport);
        work(rest);
    }
    msv_barrier(world);
    msv_print(world, "all results were right\n");
    msv_finalize();
}

int main(int argc, char **argv) {
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const hardship *chosen = hardships;
    while (argc > 1 && chosen < hardships + LENGTH_OF(hardships) && strcmp(argv[1], chosen->name) != 0)
        chosen++;
    require(argc > 1 && chosen < hardships + LENGTH_OF(hardships) && ranks >= 3);
    const bool last_only = argc > 2;

    /* MPI reaches all peers first, so that the restriction affects only Missive. */
    int *ones = calloc(2 * (size_t)ranks, sizeof *ones);
    require(ones);
    MPI_Alltoall(ones, 1, MPI_INT, ones + ranks, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    free(ones);
    const char *obstacle = !last_only || rank == ranks - 1 ? chosen->impose() : NULL;
    if (chosen->impose == undumpable || chosen->impose == out_of_reach)
        drop_capabilities();
    int skips = obstacle && printf("SKIPPED: %s\n", obstacle);
    MPI_Allreduce(MPI_IN_PLACE, &skips, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    if (!skips)
        endure(chosen, last_only);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
