/* Why ranks that share a node talk through MPI. */
#ifndef MSV_TRANSPORT_NODE_OBSTACLE_H
#define MSV_TRANSPORT_NODE_OBSTACLE_H

#include <stddef.h>
#include <stdint.h>

enum {
    MSV_OBSTACLE_SETTING = 1 << 0,
    MSV_OBSTACLE_RANKS = 1 << 1,
    MSV_OBSTACLE_ARENA = 1 << 2,
    MSV_OBSTACLE_SLOT = 1 << 3,
    MSV_OBSTACLE_REACH = 1 << 4
};

/* The first of a set, in words; NULL if it is empty. */
static inline const char *msv_obstacle_text(uint32_t obstacles) {
    static const char *const texts[] = {
        "MISSIVE_TRANSPORT=mpi is set", "a node has more than 256 ranks",
        "a rank could not make its shared memory: memfd_create or fallocate failed, or ulimit -f is below 8 "
        "MiB",
        "a rank is in too many communicators on its node, or has no memory for another",
        "a rank could not map another's shared memory, through /proc or a Unix socket: they differ in user "
        "or "
        "network namespace, or memory ran out"};
    return obstacles ? texts[__builtin_ctz(obstacles)] : NULL;
}

#endif
