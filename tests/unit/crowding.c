/* The ranks and CPUs of a node, read from made-up /proc and /sys trees. */
#include "base/host/crowding.h"

#include "support/test.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[64];
static char **real_environment;

static void put_bytes(const char *name, const char *bytes, size_t length) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

#define put(name, text) put_bytes(name, text, sizeof(text) - 1)
#define process(id, parent, cpus) \
    put("proc/" id "/status",     \
        "Name:\tx\nPPid:\t" parent "\nCpus_allowed:\tff\nCpus_allowed_list:\t" cpus "\n")

#define expect(expected_ranks, expected_cpus)                \
    do {                                                     \
        const msv_node_load load = msv_node_load_read(root); \
        assert_int_equal(load.ranks, expected_ranks);        \
        assert_int_equal(load.cpus, expected_cpus);          \
    } while (0)

static void set_variables(const char *first, const char *second, const char *third) {
    static const char *variables[4];
    variables[0] = first;
    variables[1] = second;
    variables[2] = third;
    memcpy(&environ, &(const char **){variables}, sizeof environ);
}

/* A node of 16 CPUs, on which a shell (10) has started a launcher (20), and that 8 ranks. */
static int make_node(void **state) {
    (void)state;
    (void)snprintf(root, sizeof root, "crowding-XXXXXX");
    assert_non_null(mkdtemp(root));
    real_environment = environ;
    set_variables("MPI_LOCALNRANKS=8", NULL, NULL);
    put("sys/devices/system/cpu/online", "0-15\n");
    process("10", "0", "0-15");
    process("20", "10", "0-15");
    put("proc/20/environ", "HOME=/\0MPI_LOCALNRANKS_=8\0");
    process("self", "20", "0-15");
    put("proc/self/mountinfo", "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
                               "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
    put("proc/self/cgroup", "0::/jobs/one\n");
    put("proc/20/cgroup", "0::/jobs/one\n");
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_node(void **state) {
    (void)state;
    environ = real_environment;
    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void launchers_give_the_ranks(void **state) {
    (void)state;
    expect(8, 16);
    set_variables("OMPI_COMM_WORLD_LOCAL_SIZE=24", "SLURM_STEP_TASKS_PER_NODE=1(x4)", "SLURM_NODEID=3");
    expect(24, 16);
    const char *const nodes[] = {"SLURM_NODEID=0", "SLURM_NODEID=1", "SLURM_NODEID=2",
                                 "SLURM_NODEID=5", "SLURM_NODEID=6", NULL};
    const int tasks[] = {40, 40, 3, 7, 0, 0};
    for (size_t i = 0; i < sizeof tasks / sizeof *tasks; i++) {
        set_variables("SLURM_STEP_TASKS_PER_NODE=40(x2),3,7(x3)", nodes[i], NULL);
        expect(tasks[i], 16);
    }
    set_variables("MPI_LOCALNRANKS=-3", "PALS_LOCAL_SIZE=99999999999", "OMPI_COMM_WORLD_LOCAL_SIZE=many");
    expect(0, 16);
}

static void the_launchers_affinity_limits_the_job(void **state) {
    (void)state;
    process("20", "10", "0-1,8,10-11");
    process("self", "20", "0-1,8,10-11");
    expect(8, 5);
    process("self", "20", "8");
    expect(8, 5);
    process("self", "20", "9");
    expect(8, 16);
}

static void a_bound_rank_has_the_whole_node(void **state) {
    (void)state;
    process("self", "20", "3");
    expect(8, 16);
    process("self", "20", "0-3");
    expect(8, 16);
    set_variables(NULL, NULL, NULL);
    expect(0, 16);
}

static void wrapper_scripts_are_passed_over(void **state) {
    (void)state;
    process("self", "40", "3");
    process("40", "30", "3");
    process("30", "20", "3");
    put("proc/40/environ", "MPI_LOCALNRANKS=8\0");
    put("proc/30/environ", "HOME=/\0MPI_LOCALNRANKS=8\0");
    expect(8, 16);
    process("20", "10", "2-5");
    expect(8, 4);
}

static void quotas_of_version_2_count_with_their_ancestors(void **state) {
    (void)state;
    put("sys/fs/cgroup/jobs/one/cpu.max", "max 100000\n");
    expect(8, 16);
    put("sys/fs/cgroup/jobs/one/cpuset.cpus.effective", "0-5,8-13\n");
    expect(8, 12);
    put("sys/fs/cgroup/jobs/one/cpu.max", "750000 100000\n");
    expect(8, 7);
    put("sys/fs/cgroup/jobs/cpu.max", "200000 50000\n");
    expect(8, 4);
    put("sys/fs/cgroup/cpu.max", "1000 100000\n");
    expect(8, 1);
    set_variables(NULL, NULL, NULL);
    expect(0, 1);
}

static void quotas_of_version_1_count_as_a_container_mounts_them(void **state) {
    (void)state;
    put("proc/self/mountinfo",
        "31 22 0:27 /box\\134x2d1 /sys/cpu\\040time rw - cgroup cgroup rw,cpuacct,cpu\n"
        "32 22 0:27 /box /sys/other rw - cgroup cgroup rw,cpuacct,cpu\n"
        "33 22 0:28 / /sys/sets rw master:3 - cgroup cgroup rw,cpuset\n");
    put("proc/self/cgroup", "3:cpuset:/set\n2:cpuacct,cpu:/box\\x2d1/job\n0::/\n");
    put("proc/20/cgroup", "3:cpuset:/set\n2:cpuacct,cpu:/box\\x2d1/job\n0::/\n");
    put("sys/other/cpu.cfs_quota_us", "100000\n");
    put("sys/other/cpu.cfs_period_us", "100000\n");
    put("sys/cpu time/job/cpu.cfs_quota_us", "-1\n");
    put("sys/cpu time/job/cpu.cfs_period_us", "100000\n");
    expect(8, 16);
    put("sys/sets/set/cpuset.effective_cpus", "4-9\n");
    expect(8, 6);
    put("sys/cpu time/cpu.cfs_quota_us", "300000\n");
    put("sys/cpu time/cpu.cfs_period_us", "100000\n");
    expect(8, 3);
}

static void a_cgroup_of_one_rank_does_not_limit_the_job(void **state) {
    (void)state;
    put("proc/self/cgroup", "0::/jobs/one/task_1\n");
    put("proc/20/cgroup", "0::/jobs/one/task_10\n");
    put("sys/fs/cgroup/jobs/one/task_1/cpu.max", "100000 100000\n");
    put("sys/fs/cgroup/jobs/one/task_1/cpuset.cpus.effective", "1\n");
    put("sys/fs/cgroup/jobs/one/cpuset.cpus.effective", "0-7\n");
    expect(8, 8);
}

static void nor_does_a_container_of_one_rank(void **state) {
    (void)state;
    put("sys/fs/cgroup/cpu.max", "100000 100000\n");
    put("proc/self/cgroup", "0::/\n");
    put("proc/20/cgroup", "0::/../../session\n");
    expect(8, 16);
    process("self", "1", "3");
    process("1", "0", "3");
    put("proc/1/environ", "MPI_LOCALNRANKS=8\0");
    put("proc/1/cgroup", "0::/\n");
    expect(8, 16);
}

static void what_cannot_be_read_sets_no_limit(void **state) {
    (void)state;
    assert_int_equal(msv_node_load_read("crowding-nowhere").cpus, INT_MAX);
    put("sys/devices/system/cpu/online", "0-99999\n");
    process("20", "10", "");
    put("sys/fs/cgroup/jobs/one/cpu.max", "100000\n");
    put("sys/fs/cgroup/jobs/one/cpuset.cpus.effective", "\n");
    expect(8, INT_MAX);
    put("proc/self/mountinfo", "\n - cgroup2\n1 - cgroup2 x\n1 - cgroup\n");
    expect(8, INT_MAX);
}

static void this_node_holds_one_rank_but_not_a_million(void **state) {
    (void)state;
    set_variables(NULL, NULL, NULL);
    assert_false(msv_node_is_crowded(1));
    assert_true(msv_node_is_crowded(1000000));
}

#define on_node(test) cmocka_unit_test_setup_teardown(test, make_node, remove_node)

int main(void) {
    const struct CMUnitTest tests[] = {on_node(launchers_give_the_ranks),
                                       on_node(the_launchers_affinity_limits_the_job),
                                       on_node(a_bound_rank_has_the_whole_node),
                                       on_node(wrapper_scripts_are_passed_over),
                                       on_node(quotas_of_version_2_count_with_their_ancestors),
                                       on_node(quotas_of_version_1_count_as_a_container_mounts_them),
                                       on_node(a_cgroup_of_one_rank_does_not_limit_the_job),
                                       on_node(nor_does_a_container_of_one_rank),
                                       on_node(what_cannot_be_read_sets_no_limit),
                                       on_node(this_node_holds_one_rank_but_not_a_million)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
