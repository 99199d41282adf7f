/* The CRC-32 of ZIP, from pieces that any ranks hold. A CRC is linear, so each piece has a share in it, and
 * the whole is the exclusive or of the shares. */
#ifndef MSV_PATTERN_IO_CRC_H
#define MSV_PATTERN_IO_CRC_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct msv_crc_piece {
    uint32_t *checksum; /* to which its share is added; with NULL nothing is computed */
    const void *data;
    size_t bytes;
    size_t following; /* the bytes of the whole that come after it */
} msv_crc_piece;

void msv_crc_add(const msv_crc_piece *piece);

/* Starts msv_crc_add in a thread, for the caller to join, if the piece is large and the process may use two
 * CPUs for each of the node's `ranks`. Says whether it did. */
bool msv_crc_start(msv_crc_piece *piece, int ranks, pthread_t *thread);

#endif
