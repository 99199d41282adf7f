/* Whether the job has more ranks on this node than CPUs, judged without communication. */
#ifndef MSV_BASE_HOST_CROWDING_H
#define MSV_BASE_HOST_CROWDING_H

#include <stdbool.h>

typedef struct {
    int ranks; /* the job's on this node, as its launcher says; 0 if none does */
    int cpus;  /* how many they can keep busy together: at least 1, and INT_MAX if nothing is known */
} msv_node_load;

/* Reads the environment, and /proc and /sys under `root`. */
msv_node_load msv_node_load_read(const char *root);

/* `known_ranks` of the job are known to be on this node. The system is read in the first call only. Ranks may
 * get different answers. */
bool msv_node_is_crowded(int known_ranks);

#endif
