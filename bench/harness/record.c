#include "harness/record.h"

#include "commit.h"
#include "harness/job.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

const char *const bench_fact_names[BENCH_FACT_COUNT] = {
#define NAME(name) #name,
    BENCH_FACTS(NAME)
#undef NAME
};

enum { FACT = sizeof(((bench_record *)0)->facts[0]) };

/* Keeps the first line, with each run of blanks as one space. */
static void keep_line(char *fact, size_t capacity, const char *text) {
    size_t used = 0;
    for (text += strspn(text, " \t"); *text && *text != '\n' && used + 1 < capacity;) {
        const size_t blanks = strspn(text, " \t");
        fact[used++] = (char)(blanks ? ' ' : *text);
        text += blanks ? blanks : 1;
    }
    while (used && fact[used - 1] == ' ')
        used--;
    fact[used] = '\0';
}

void bench_kernel_fact(const char *path, const char *key, char *value, size_t capacity) {
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char line[1024];
    while (fgets(line, sizeof line, file)) {
        const char *colon = strchr(line, ':');
        if (colon && strncmp(line, key, strlen(key)) == 0) {
            keep_line(value, capacity, colon + 1);
            break;
        }
    }
    (void)fclose(file);
}

static void describe_cpu(char *fact) {
    struct utsname machine;
    keep_line(fact, FACT, uname(&machine) == 0 ? machine.machine : "unknown");
    bench_kernel_fact("/proc/cpuinfo", "model name", fact, FACT);
}

static void describe_mpi(char *fact) {
#if MSV_HAVE_MPI
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(version, &length);
    version[strcspn(version, ",")] = '\0';
    keep_line(fact, FACT, version);
#else
    keep_line(fact, FACT, "none");
#endif
}

/* The CPUs that each rank may use, in rank order, for as many ranks as fit. */
static void describe_binding(char *fact) {
    typedef struct cpu_list {
        char text[FACT];
    } cpu_list;
    cpu_list mine = {"unknown"};
    bench_kernel_fact("/proc/self/status", "Cpus_allowed_list", mine.text, FACT);
    msv_vec(cpu_list) all = {0};
    msv_gather(bench_job.world, msv_one(mine), msv_into(&all));
    static const char more[] = " ...";
    size_t used = 0;
    fact[0] = '\0';
    for (size_t rank = 0; rank < all.len; rank++) {
        if (used + strlen(" []") + strlen(all.data[rank].text) + sizeof more > FACT) {
            memcpy(fact + used, more, sizeof more);
            break;
        }
        used += (size_t)snprintf(fact + used, FACT - used, "%s[%s]", rank ? " " : "", all.data[rank].text);
    }
    msv_vec_free(&all);
}

static bool ranks_share_cpus(void) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        memset(&cpus, 0xFF, sizeof cpus);
    msv_comm *node = msv_split_node(bench_job.world);
    msv_allreduce(node, msv_bytes(&cpus, sizeof cpus), msv_bytes(&cpus, sizeof cpus), MSV_BOR);
    const bool crowded = CPU_COUNT(&cpus) < msv_size(node);
    msv_comm_free(node);
    return bench_rank_where(crowded) >= 0;
}

void bench_record_take(bench_record *record) {
    (void)snprintf(record->facts[BENCH_FACT_format], FACT, "%d", BENCH_FORMAT);
    (void)snprintf(record->facts[BENCH_FACT_ranks], FACT, "%d", bench_job.size);
    describe_cpu(record->facts[BENCH_FACT_cpu]);
    describe_mpi(record->facts[BENCH_FACT_mpi]);
    describe_binding(record->facts[BENCH_FACT_binding]);
    keep_line(record->facts[BENCH_FACT_transport], FACT, msv_transport(bench_job.world));
    keep_line(record->facts[BENCH_FACT_commit], FACT, BENCH_COMMIT);
    if (ranks_share_cpus())
        bench_warn("there are more ranks than CPUs, so times will say little");
}

void bench_record_print(const bench_record *record, FILE *out) {
    for (size_t i = 0; i < BENCH_FACT_COUNT && bench_job.rank == 0; i++)
        (void)fprintf(out, "# %s: %s\n", bench_fact_names[i], record->facts[i]);
}
