#include "pattern/io/crc.h"

#include "base/thread.h"

#include <sched.h>
#include <zlib.h>

_Static_assert(sizeof(z_off_t) >= sizeof(size_t), "zlib must take any length");

/* So much takes several times as long as starting a thread. */
enum { MIN_FOR_THREAD = 1 << 20 };

void msv_crc_add(const msv_crc_piece *piece) {
    if (piece->checksum)
        *piece->checksum ^=
            (uint32_t)crc32_combine(crc32_z(0, piece->data, piece->bytes), 0, (z_off_t)piece->following);
}

static void *add_in_thread(void *piece) {
    msv_crc_add(piece);
    return NULL;
}

bool msv_crc_start(msv_crc_piece *piece, int ranks, pthread_t *thread) {
    cpu_set_t allowed;
    return piece->checksum && piece->bytes >= MIN_FOR_THREAD &&
           sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) >= 2 * ranks &&
           msv_background_start(thread, add_in_thread, piece);
}
