/* Some MPIs send up to MSV_NET_INLINE bytes much faster than more, and a header must not push a payload past
 * that. Programs repeat their calls, so such a message leaves its first bytes out if they are those of the
 * last one like it. The receiver knows it by its length, which no other message has. */
#ifndef MSV_TRANSPORT_ELISION_H
#define MSV_TRANSPORT_ELISION_H

#include "base/compiler.h"
#include "transport/net.h"

/* Each end of a stream of messages has one. It begins as zeros. */
typedef struct msv_elision {
    size_t length;
    char start[48];
} msv_elision;

/* Both ends note each message that has gone whole, by the length that it had on its way. */
static inline void msv_elision_note(msv_elision *last, const char *message, size_t sent) {
    const size_t excess = sent - MSV_NET_INLINE;
    if (MSV_UNLIKELY(excess - 1 < sizeof last->start))
        memcpy(last->start, message, last->length = excess);
}

/* Gives what is to be sent of a message, which has room for one more byte. */
static inline size_t msv_elide(msv_elision *last, char *message, size_t bytes) {
    const size_t excess = bytes - MSV_NET_INLINE;
    if (MSV_LIKELY(excess > sizeof last->start) || !msv_net_has_inline_path())
        return bytes;
    if (excess == 0) {
        message[bytes] = 0;
        msv_elision_note(last, message, bytes + 1);
        return bytes + 1;
    }
    if (excess == last->length && memcmp(message, last->start, excess) == 0) {
        memmove(message, message + excess, MSV_NET_INLINE);
        return MSV_NET_INLINE;
    }
    msv_elision_note(last, message, bytes);
    return bytes;
}

/* Makes a message that has arrived with that length whole again, in place. */
static inline void msv_elision_restore(msv_elision *last, char *message, size_t arrived) {
    if (MSV_UNLIKELY(arrived == MSV_NET_INLINE)) {
        memmove(message + last->length, message, MSV_NET_INLINE);
        memcpy(message, last->start, last->length);
    }
    msv_elision_note(last, message, arrived);
}

#endif
