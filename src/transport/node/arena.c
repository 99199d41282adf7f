#include "transport/node/arena.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t random_identity(void) {
    uint64_t identity = 0;
    return getrandom(&identity, sizeof identity, 0) == sizeof identity ? identity | 1 : 0;
}

/* Process ids repeat across containers, so a process is known by a random number too. */
static uint64_t process_identity;

static void choose_process_identity(void) {
    process_identity = random_identity();
}

static msv_shared *map(int descriptor) {
    void *address = mmap(NULL, sizeof(msv_shared), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return address == MAP_FAILED ? NULL : address;
}

/* The limit of `ulimit -f` holds for memory files too, and going past it raises a fatal signal. */
static int create_file(void) {
    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < sizeof(msv_shared))
        return -1;
    return memfd_create("missive", MFD_CLOEXEC);
}

bool msv_arena_make(msv_arena *arena) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, choose_process_identity);
    const uint64_t identity = random_identity();
    const int descriptor = identity && process_identity ? create_file() : -1;
    if (descriptor < 0)
        return false;
    msv_shared *shared = NULL;
    if (fchmod(descriptor, S_IRUSR | S_IWUSR) == 0 && ftruncate(descriptor, sizeof *shared) == 0 &&
        posix_fallocate(descriptor, 0, offsetof(msv_shared, staging[1])) == 0)
        shared = map(descriptor);
    if (!shared) {
        (void)close(descriptor);
        return false;
    }
    /* Mapping that part again makes its page tables now, and not in the first calls. */
    (void)mmap(shared, offsetof(msv_shared, staging[1]), PROT_READ | PROT_WRITE,
               MAP_SHARED | MAP_FIXED | MAP_POPULATE, descriptor, 0);
    shared->identity = identity;
    *arena =
        (msv_arena){.shared = shared, .address = {identity, process_identity, shared, getpid(), descriptor}};
    msv_list_init(&arena->rings_with_chunks);
    msv_list_init(&arena->rings_with_units);
    arena->areas[0].is_reserved = true;
    return true;
}

bool msv_arena_reserve(const msv_arena *arena, const void *start, size_t bytes) {
    return posix_fallocate(arena->address.descriptor, (const char *)start - (const char *)arena->shared,
                           (off_t)bytes) == 0;
}

/* Gives 0, which is an empty string, once there is no room. */
uint16_t msv_arena_add_name(msv_arena *arena, const char *text, size_t place) {
    while (arena->named[place] && arena->named[place] != text)
        place = (place + 1) % MSV_NAMES;
    if (text && !arena->named[place] && arena->name_count < MSV_NAMES * 3 / 4 &&
        arena->name_bytes + MSV_SITE_FILE < MSV_NAME_SPACE) {
        arena->name_count++;
        arena->named[place] = text;
        arena->name_offsets[place] = (uint16_t)(1 + arena->name_bytes);
        arena->name_bytes += msv_copy_tail(arena->shared->names + 1 + arena->name_bytes, text, MSV_SITE_FILE);
    }
    return arena->name_offsets[place];
}

void msv_arena_destroy(msv_arena *arena) {
    if (!arena->shared)
        return;
    (void)munmap(arena->shared, sizeof *arena->shared);
    (void)close(arena->address.descriptor);
    arena->shared = NULL;
}

/* In another process namespace the path may name a stranger's file, so it is looked at before it is opened,
 * and trusted only once it shows the right identity. */
msv_shared *msv_arena_map(const msv_arena *own, const msv_arena_address *peer) {
    if (peer->process == own->address.process)
        return peer->address;
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", peer->pid, peer->descriptor);
    const bool is_given = peer->pid == MSV_HANDED_OVER;
    struct stat file;
    if ((is_given ? fstat(peer->descriptor, &file) : stat(path, &file)) != 0 || !S_ISREG(file.st_mode) ||
        file.st_size != sizeof(msv_shared))
        return NULL;
    const int descriptor = is_given ? peer->descriptor : open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    msv_shared *shared = map(descriptor);
    if (!is_given)
        (void)close(descriptor);
    if (shared && shared->identity != peer->identity) {
        msv_arena_unmap(own, peer, shared);
        return NULL;
    }
    return shared;
}

void msv_arena_unmap(const msv_arena *own, const msv_arena_address *peer, msv_shared *shared) {
    if (shared && peer->process != own->address.process)
        (void)munmap(shared, sizeof *shared);
}
