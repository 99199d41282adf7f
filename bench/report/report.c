/* missive-bench report: saved results as one page. */
#include "harness/command.h"
#include "harness/payload.h"
#include "report/page.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Each takes a few runs of gnuplot. */
enum { MOST_BENCHMARKS = 500 };

/* Static, so that what a refusal leaves behind is no leak. */
static bench_results results;
static char *content;

static bool is_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* `report -o *.txt` must not cost a result, nor `-o index.html` a site. */
static void protect(const char *output, char **inputs, int count) {
    for (int i = 0; i < count; i++)
        if (is_same_file(output, inputs[i]))
            bench_refuse("the page would replace the results in %s; name another file with -o", inputs[i]);
    struct stat facts;
    if (strcmp(output, "-") == 0 || stat(output, &facts) != 0 || !S_ISREG(facts.st_mode) || !facts.st_size)
        return;
    FILE *old = fopen(output, "re");
    if (!old)
        bench_refuse("cannot read %s to see whether it may be replaced: %s", output, strerror(errno));
    const bool ours = bench_is_page(old);
    (void)fclose(old);
    if (!ours)
        bench_refuse(
            "%s exists and is no page of missive-bench, so it is left alone; name another file with -o",
            output);
}

static void check_size(void) {
    size_t benchmarks = 0;
    for (size_t i = 0; i < results.samples.len; benchmarks++)
        i += bench_same_benchmark(results.samples.data + i, results.samples.len - i);
    if (benchmarks > MOST_BENCHMARKS)
        bench_refuse("the files hold %zu sweeps, and a page takes up to %d", benchmarks, MOST_BENCHMARKS);
}

static void save(const char *output, size_t length) {
    if (strcmp(output, "-") == 0) {
        (void)fwrite(content, 1, length, stdout);
        return;
    }
    FILE *file = fopen(output, "we");
    const bool written = file && fwrite(content, 1, length, file) == length;
    if (!file || fclose(file) != 0 || !written)
        bench_refuse("cannot write %s: %s", output, strerror(errno));
    printf("wrote %s\n", output);
}

static int run(int argc, char **argv) {
    const char *output = "report.html";
    const char *title = "Missive benchmark results";
    const bench_option options[] = {{"output", 'o', "FILE",
                                     "where the page goes (report.html); - is the standard output",
                                     .text = &output},
                                    {"title", 0, "TEXT", "its heading", .text = &title},
                                    {0}};
    const int first = bench_parse(argc, argv, "RESULTS...", options);
    if (first == argc)
        bench_refuse("report needs files of results, as saved by 'missive-bench sendrecv > sendrecv.txt'");
    protect(output, argv + first, argc - first);
    for (int i = first; i < argc; i++)
        bench_results_read(&results, argv[i]);
    bench_results_sort(&results);
    check_size();

    /* An earlier page stays until the new one is whole. */
    size_t length = 0;
    FILE *page = open_memstream(&content, &length);
    if (page)
        bench_page_write(page, &results, title);
    if (!page || fclose(page) != 0)
        bench_refuse("no memory for the page");
    save(output, length);
    free(content);
    bench_results_free(&results);
    bench_release();
    return 0;
}

BENCH_COMMAND(report) = {{.name = "report", .description = "turns saved results into a page with plots"},
                         .run = run,
                         .local = true};
