/* A rank's own affinity and cgroup may be its alone, so they say nothing about the job. The limits that hold
 * for all ranks are the launcher's affinity, and the cgroups that contain both the rank and the launcher. */
#include "base/host/crowding.h"

#include "base/error.h"
#include "base/host/procfs.h"

#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CPUS = 8192, NO_LIMIT = INT_MAX, MAX_LIST = 4096 };

static int min(int a, int b) {
    return a < b ? a : b;
}

/* CPU lists */

typedef struct {
    uint64_t words[MAX_CPUS / 64];
    int count; /* 0 if the list is not known */
} cpu_list;

/* Reads a list such as "0-3,8" as msv_read_value does. */
static cpu_list read_cpus(FILE *file, const char *key) {
    cpu_list cpus = {0};
    char text[MAX_LIST];
    if (!msv_read_value(file, key, text, sizeof text))
        return cpus;
    for (char *rest = text, *range; (range = strsep(&rest, ","));) {
        char *end;
        const unsigned long first = strtoul(range, &end, 10);
        const unsigned long last = *end == '-' ? strtoul(end + 1, NULL, 10) : first;
        if (end == range || last >= MAX_CPUS)
            return (cpu_list){0};
        for (unsigned long cpu = first; cpu <= last; cpu++, cpus.count++)
            cpus.words[cpu / 64] |= UINT64_C(1) << cpu % 64;
    }
    return cpus;
}

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return (size_t)snprintf(path, sizeof path, "%s/%s", folder, name) < sizeof path ? fopen(path, "re")
                                                                                    : NULL;
}

static int cpus_listed(const char *folder, const char *name) {
    const int count = read_cpus(open_in(folder, name), "").count;
    return count ? count : NO_LIMIT;
}

/* A launcher that binds a rank outside its own affinity is not limited by that. */
static int affinity_limit(const char *root, pid_t launcher) {
    static const char key[] = "Cpus_allowed_list:";
    const cpu_list own = read_cpus(msv_proc_open(root, MSV_THIS_PROCESS, "status"), key);
    const cpu_list launchers = read_cpus(msv_proc_open(root, launcher, "status"), key);
    for (size_t i = 0; i < MSV_LENGTH(own.words); i++)
        if (own.words[i] & ~launchers.words[i])
            return NO_LIMIT;
    return launchers.count ? launchers.count : NO_LIMIT;
}

/* Cgroups */

/* The number at `index` in a file of one line, or 0. */
static long long read_number(const char *folder, const char *name, int index) {
    char text[64];
    if (!msv_read_value(open_in(folder, name), "", text, sizeof text))
        return 0;
    char *rest = text;
    while (index-- > 0)
        (void)strsep(&rest, " ");
    return rest ? strtoll(rest, NULL, 10) : 0;
}

static int whole_cpus(long long quota, long long period) {
    if (quota <= 0 || period <= 0 || quota / period >= NO_LIMIT)
        return NO_LIMIT;
    return quota < period ? 1 : (int)(quota / period);
}

static int v2_limit(const char *group) {
    return min(whole_cpus(read_number(group, "cpu.max", 0), read_number(group, "cpu.max", 1)),
               cpus_listed(group, "cpuset.cpus.effective"));
}

static int v1_quota(const char *group) {
    return whole_cpus(read_number(group, "cpu.cfs_quota_us", 0), read_number(group, "cpu.cfs_period_us", 0));
}

static int v1_cpuset(const char *group) {
    return cpus_listed(group, "cpuset.effective_cpus");
}

typedef struct {
    const char *file_system, *controller; /* version 2 names no controller */
    int (*limit)(const char *group);
} hierarchy;

static const hierarchy hierarchies[] = {
    {"cgroup2", "", v2_limit}, {"cgroup", "cpu", v1_quota}, {"cgroup", "cpuset", v1_cpuset}};

/* Takes the list apart. */
static bool lists(char *list, const char *name) {
    for (const char *item; (item = strsep(&list, ","));)
        if (strcmp(item, name) == 0)
            return true;
    return false;
}

/* A process's cgroup, from lines such as "4:cpu,cpuacct:/path". */
static bool read_group(const char *root, pid_t process, const hierarchy *tree, char group[PATH_MAX]) {
    FILE *file = msv_proc_open(root, process, "cgroup");
    if (!file)
        return false;
    bool found = false;
    for (char line[PATH_MAX]; !found && fgets(line, sizeof line, file);) {
        char *rest = line;
        (void)strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        found = rest && lists(controllers, tree->controller);
        if (found)
            (void)snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    (void)fclose(file);
    return found;
}

/* The length of the longest path that contains both; 0 for "/". */
static size_t common_path(const char *a, const char *b) {
    size_t length = 0;
    for (size_t i = 0;; i++) {
        if ((!a[i] || a[i] == '/') && (!b[i] || b[i] == '/') && i > 1)
            length = i;
        if (!a[i] || a[i] != b[i])
            return length;
    }
}

/* mountinfo writes a space or a backslash as a backslash and three octal digits. */
static char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; to++) {
        const bool escaped = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = (char)(escaped ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0') : *from);
        from += escaped ? 4 : 1;
    }
    *to = '\0';
    return path;
}

/* The lowest limit of a cgroup and its ancestors, as far as the mount on this line of mountinfo shows them.
 */
static int mount_limit(const char *root, char *line, const hierarchy *tree, const char *group) {
    char *rest = strstr(line, " - ");
    if (!rest)
        return NO_LIMIT;
    rest += 3;
    const char *file_system = strsep(&rest, " ");
    (void)strsep(&rest, " ");
    if (strcmp(file_system, tree->file_system) != 0 ||
        (*tree->controller && !lists(strsep(&rest, "\n"), tree->controller)))
        return NO_LIMIT;
    char *fields[5];
    for (size_t i = 0; i < MSV_LENGTH(fields); i++)
        if (!(fields[i] = strsep(&line, " ")))
            return NO_LIMIT;
    const char *top_group = unescape(fields[3]);
    const char *mount_point = unescape(fields[4]);
    const size_t hidden = common_path(top_group, group);
    char folder[PATH_MAX];
    if (hidden != common_path(top_group, top_group) ||
        (size_t)snprintf(folder, sizeof folder, "%s%s%s/", root, mount_point, group + hidden) >=
            sizeof folder)
        return NO_LIMIT;
    int limit = NO_LIMIT;
    for (char *below = folder + strlen(root) + strlen(mount_point), *slash; (slash = strrchr(below, '/'));) {
        *slash = '\0';
        limit = min(limit, tree->limit(folder));
    }
    return limit;
}

static int cgroup_limit(const char *root, pid_t launcher, const hierarchy *tree) {
    char group[PATH_MAX];
    char launchers[PATH_MAX];
    if (!read_group(root, MSV_THIS_PROCESS, tree, group) || !read_group(root, launcher, tree, launchers))
        return NO_LIMIT;
    /* A launcher outside this process's cgroup namespace shares no cgroup that can be seen from here. */
    if (common_path(launchers, "/..") > 0)
        return NO_LIMIT;
    group[common_path(group, launchers)] = '\0';
    FILE *mounts = msv_proc_open(root, MSV_THIS_PROCESS, "mountinfo");
    if (!mounts)
        return NO_LIMIT;
    int limit = NO_LIMIT;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, mounts) > 0;)
        limit = min(limit, mount_limit(root, line, tree, group));
    free(line);
    (void)fclose(mounts);
    return limit;
}

/* Launchers */

static long plain_count(const char *text) {
    return strtol(text, NULL, 10);
}

/* "4(x2),3" stands for two nodes of 4 tasks and one of 3. */
static long slurm_count(const char *text) {
    const char *node_id = getenv("SLURM_NODEID");
    for (long node = node_id ? plain_count(node_id) : -1; text && node >= 0;) {
        char *end;
        const long tasks = strtol(text + (*text == ','), &end, 10);
        const long nodes = strncmp(end, "(x", 2) == 0 ? plain_count(end + 2) : 1;
        if (nodes < 1 || node < nodes)
            return tasks;
        node -= nodes;
        text = strchr(end, ',');
    }
    return 0;
}

static const struct {
    const char *variable;
    long (*count)(const char *text);
} local_sizes[] = {
    {"OMPI_COMM_WORLD_LOCAL_SIZE", plain_count}, {"MPI_LOCALNRANKS", plain_count},
    {"MV2_COMM_WORLD_LOCAL_SIZE", plain_count},  {"PALS_LOCAL_SIZE", plain_count},
    {"SLURM_STEP_TASKS_PER_NODE", slurm_count},
};

/* The nearest ancestor that started without the variable: wrapper scripts have it. 0 if none can be seen, as
 * from a container of one rank. */
static pid_t setter_of(const char *root, const char *variable) {
    pid_t process = msv_proc_parent(root, MSV_THIS_PROCESS);
    while (process > 0 && msv_proc_inherited(root, process, variable))
        process = msv_proc_parent(root, process);
    return process;
}

msv_node_load msv_node_load_read(const char *root) {
    msv_node_load load = {.cpus = cpus_listed(root, "sys/devices/system/cpu/online")};
    /* Of nested launchers, one starts the ranks, and the others start daemons or a shell. */
    const char *variable = NULL;
    for (size_t i = 0; i < MSV_LENGTH(local_sizes); i++) {
        const char *text = getenv(local_sizes[i].variable);
        const long ranks = text ? local_sizes[i].count(text) : 0;
        if (ranks > load.ranks && ranks <= INT_MAX) {
            load.ranks = (int)ranks;
            variable = local_sizes[i].variable;
        }
    }
    const pid_t launcher = variable ? setter_of(root, variable) : MSV_THIS_PROCESS;
    if (!launcher)
        return load;
    if (variable)
        load.cpus = min(load.cpus, affinity_limit(root, launcher));
    for (size_t i = 0; i < MSV_LENGTH(hierarchies); i++)
        load.cpus = min(load.cpus, cgroup_limit(root, launcher, &hierarchies[i]));
    return load;
}

static msv_node_load this_node;

static void read_this_node(void) {
    this_node = msv_node_load_read("");
}

bool msv_node_is_crowded(int known_ranks) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, read_this_node);
    return known_ranks > this_node.cpus || this_node.ranks > this_node.cpus;
}
