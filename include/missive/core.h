/** @file
 * What every call shares: call sites, error codes and the status.
 *
 * @code
 * const int right = (msv_rank(world) + 1) % msv_size(world);
 * double values[100] = {1, 2, 3};
 * msv_status got = msv_sendrecv(world, msv_span(values, 3), right, msv_span(values, 100), MSV_ANY);
 * printf("%zu values from rank %d\n", got.count, got.source);
 * @endcode
 *
 * In every header, `comm` is the communicator that a call works on, ranks count from 0 within it, and its
 * error mode applies. A macro's options follow its arguments by name, and are 0 if left out. A function whose
 * name ends in `_at` takes its macro's arguments, then a pointer to those `options` and the caller's `site`,
 * and returns what the macro does. It takes a type `T` as an #msv_type or as its size.
 *
 * A call that fails returns only if errors are returned (see msv_on_error()). Its #msv_status or #msv_code
 * then holds the cause, and any other result is 0, false or NULL unless the call says otherwise.
 */
#ifndef MISSIVE_CORE_H
#define MISSIVE_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__cplusplus) && __cplusplus < 201703L
#error "Missive needs C++17 or later"
#elif !defined(__cplusplus) && (!defined(__STDC_VERSION__) || __STDC_VERSION__ < 201112L)
#error "Missive needs C11 or later: compile with -std=c11"
/** @cond */
/* The rest is let through as an extension, so that this error is the only one. */
#undef _Static_assert
#define inline __inline__
#pragma GCC diagnostic ignored "-Wpedantic"
#pragma GCC diagnostic ignored "-Wlong-long"
#pragma GCC diagnostic ignored "-Wvariadic-macros"
/** @endcond */
#endif

/** The release, as text. */
#define MSV_VERSION "0.1.0"

/** @cond */
#ifdef __cplusplus
#define MSV_API extern "C" __attribute__((visibility("default")))
#else
#define MSV_API extern __attribute__((visibility("default")))
#endif
/** @endcond */

/** A group of ranks, with its own messages and its own order of collectives. */
typedef struct msv_comm msv_comm;
/** An operation that was started and has not been waited for. */
typedef struct msv_request msv_request;
/** Where non-contiguous elements lie. */
typedef struct msv_layout msv_layout;

/** A place in the program, as error messages and the profile show it. */
typedef struct msv_site {
    const char *file; /**< Must outlive the job, as `__FILE__` does. */
    int line;         /**< Counted from 1. */
} msv_site;

#ifdef __cplusplus
#define MSV_HERE (msv_site{__FILE__, __LINE__})
#else
/** The site of the line where it stands. */
#define MSV_HERE ((msv_site){__FILE__, __LINE__})
#endif

/** Why a call failed. */
typedef enum msv_code {
    MSV_OK,           /**< It did not. */
    MSV_ERR_ARGUMENT, /**< A value is out of range, missing or meaningless here. */
    MSV_ERR_TYPE,     /**< Element types differ, or do not suit the operator. */
    MSV_ERR_COUNT,    /**< Counts do not add up, or a size overflows. */
    MSV_ERR_TRUNCATE, /**< The destination is too small. */
    MSV_ERR_OVERLAP,  /**< Buffers overlap, and not in place. */
    MSV_ERR_MISMATCH, /**< Ranks disagree on a collective. */
    MSV_ERR_PEER,     /**< The call failed on another rank. */
    MSV_ERR_MEMORY,   /**< An allocation failed. */
    MSV_ERR_STATE,    /**< The call came before init, after finalize or out of turn. */
    MSV_ERR_FILE,     /**< A file cannot be read or written, or holds something else. */
    MSV_ERR_LEAK,     /**< A request was never waited for, or a message never received. */
    MSV_ERR_DEADLOCK  /**< Ranks wait for each other. Always ends the job. */
} msv_code;

/** What a call did. */
typedef struct msv_status {
    size_t count;   /**< Elements that arrived, in all; for a send, elements sent. */
    size_t bytes;   /**< The same in bytes. */
    int source;     /**< The sender of a message. */
    int tag;        /**< The tag of a message. */
    msv_code error; /**< #MSV_OK, unless errors are returned and the call failed. */
    bool cancelled; /**< The receive was cancelled before anything matched it. */
} msv_status;

/** @cond */
/* 0, or a compile error with that text. */
#define MSV_REQUIRE_(condition, text)     \
    (0 * sizeof(struct {                  \
         _Static_assert(condition, text); \
         int unused;                      \
     }))

/* Every options struct opens with these. The second keeps an initialiser from being empty. */
#define MSV_OPTIONS_HEAD_ \
    msv_site site;        \
    char start_

#define MSV_OPTIONS_NEED_NAMES_ "too many arguments: options go by name, as in .root = 0 or .tag = 7"

/* A call without options passes NULL, and so builds no struct. Their text may be longer than ISO C allows. */
#define MSV_OPTIONS_(type, ...)                                                                            \
    (__extension__(sizeof(#__VA_ARGS__) +                                                                  \
                   MSV_REQUIRE_(sizeof(#__VA_ARGS__) == 1 || __builtin_strncmp(#__VA_ARGS__, ".", 1) == 0, \
                                MSV_OPTIONS_NEED_NAMES_)) > 1                                              \
         ? &(const type){.start_ = 0, __VA_ARGS__}                                                         \
         : (const type *)0)

/* The expansion of a call macro with 1 to 5 required arguments. Callers append an empty argument. */
#define MSV_CALL1_(function, type, a, ...) function(a, MSV_OPTIONS_(type, __VA_ARGS__), MSV_HERE)
#define MSV_CALL2_(function, type, a, b, ...) function(a, b, MSV_OPTIONS_(type, __VA_ARGS__), MSV_HERE)
#define MSV_CALL3_(function, type, a, b, c, ...) function(a, b, c, MSV_OPTIONS_(type, __VA_ARGS__), MSV_HERE)
#define MSV_CALL4_(function, type, a, b, c, d, ...) \
    function(a, b, c, d, MSV_OPTIONS_(type, __VA_ARGS__), MSV_HERE)
#define MSV_CALL5_(function, type, a, b, c, d, e, ...) \
    function(a, b, c, d, e, MSV_OPTIONS_(type, __VA_ARGS__), MSV_HERE)
/** @endcond */

/** The options of a call that has only `.site`, through which a wrapper passes its caller's site. */
typedef struct msv_options {
    MSV_OPTIONS_HEAD_;
} msv_options;

#endif
