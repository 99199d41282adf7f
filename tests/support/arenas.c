#include "support/arenas.h"

#include "base/compiler.h"
#include "support/workload.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

arena_census count_arenas(void) {
    arena_census census = {.descriptor = -1};
    DIR *folder = opendir("/proc/self/fd");
    require(folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char target[256] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0 ||
            target != strstr(target, "/memfd:missive"))
            continue;
        struct stat file;
        census.descriptor = (int)strtol(entry->d_name, NULL, 10);
        require(fstat(census.descriptor, &file) == 0);
        census.count++;
        census.most_bytes =
            msv_max_size(census.most_bytes, msv_max_size((size_t)file.st_size, (size_t)file.st_blocks * 512));
    }
    (void)closedir(folder);
    return census;
}
