/* The MISSIVE_ environment variables. */
#ifndef MSV_BASE_SETTINGS_H
#define MSV_BASE_SETTINGS_H

#include <missive/core.h>

/* X(field, name, default, choices, min, max, help). A setting with choices, which '|' separates,
 * holds the index of the one chosen; any other holds a whole number from min to max. */
#define MSV_SETTINGS(X)                                                                                     \
    X(transport, "MISSIVE_TRANSPORT", 0, "auto|mpi", 0, 0, "mpi turns the shared-memory path off")          \
    X(collectives, "MISSIVE_COLLECTIVES", 0, "auto|mpi", 0, 0,                                              \
      "mpi hands collectives that span nodes straight to MPI, unchecked")                                   \
    X(check, "MISSIVE_CHECK", 0, MSV_SWITCH, 0, 0,                                                          \
      "makes sends synchronous, and catches a buffer changed while a request owns it")                      \
    X(profile, "MISSIVE_PROFILE", 0, MSV_SWITCH, 0, 0, "prints time by call site at the end")               \
    X(wait_notice, "MISSIVE_WAIT_NOTICE", 60, NULL, 0, INT32_MAX,                                           \
      "seconds after which a rank says where it waits; 0 is never")                                         \
    X(progress, "MISSIVE_PROGRESS", 1, MSV_SWITCH, 0, 0,                                                    \
      "a thread advances requests while the rank is outside Missive")                                       \
    X(wait, "MISSIVE_WAIT", 0, "auto|spin|yield", 0, 0, "what a wait does with its core")                   \
    X(simd, "MISSIVE_SIMD", 0, "auto|portable|avx2|avx512", 0, 0, "the widest kernels that may be used")    \
    X(node_size, "MISSIVE_NODE_SIZE", 0, NULL, 0, INT32_MAX,                                                \
      "treats each so many ranks as a node; 0 follows the hardware")                                        \
    X(fan_in, "MISSIVE_FAN_IN", 16, NULL, 2, 256, "ranks of a node in one handshake step; more use a tree") \
    X(dense_ranks, "MISSIVE_DENSE_RANKS", 32, NULL, 0, INT32_MAX,                                           \
      "across nodes, the most ranks whose sparse exchanges are an all-to-all")                              \
    X(slices, "MISSIVE_SLICES", 0, NULL, 0, 256,                                                            \
      "shares a node's large reductions out as among at least so many ranks")                               \
    X(split_bytes, "MISSIVE_SPLIT_BYTES", 1 << 30, NULL, 64, 1 << 30, "the most bytes in one MPI call")     \
    X(first_sequence, "MISSIVE_FIRST_SEQUENCE", 0, NULL, 0, UINT32_MAX,                                     \
      "where 32-bit counters start, to test their wrap")

#define MSV_SWITCH "0|1"

enum { MSV_SETTING_AUTO, MSV_SETTING_MPI };
enum { MSV_WAIT_AUTO, MSV_WAIT_SPIN, MSV_WAIT_YIELD };

typedef struct msv_settings {
#define MSV_SETTING_FIELD(field, ...) uint32_t field;
    MSV_SETTINGS(MSV_SETTING_FIELD)
#undef MSV_SETTING_FIELD
} msv_settings;

/* Reads the environment. Returns false, with the cause in `problem`, for a wrong value; the settings are then
 * the valid ones and the defaults. */
bool msv_settings_read(msv_settings *settings, char *problem, size_t capacity);

/* The setting that the name in `variable`, which is NAME=value, nearly spells. NULL if there is none, or if
 * it is a setting itself. */
const char *msv_setting_meant(const char *variable);

/* Prints a line for each such near miss in the environment. One rank of a job calls this, once. */
void msv_settings_warn(void);

#endif
