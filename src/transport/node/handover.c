#include "transport/node/handover.h"

#include "base/host/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { BACKLOG = 16, USUAL_OVERFLOW_UID = 65534 };

/* Gives the socket, after binding or connecting it; or -1. */
static int open_socket(uint64_t identity, int slot, bool listens) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    const int letters =
        snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "missive-%016" PRIx64 "-%d", identity, slot);
    const socklen_t length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)letters);
    const int made = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (made < 0 || (listens ? bind(made, (struct sockaddr *)&name, length) == 0 && listen(made, BACKLOG) == 0
                             : connect(made, (struct sockaddr *)&name, length) == 0))
        return made;
    (void)close(made);
    return -1;
}

/* All users that this namespace does not map look alike, so that one number proves nothing. */
static bool is_own_user(int connection) {
    char text[32];
    const bool is_known = msv_read_value(fopen("/proc/sys/kernel/overflowuid", "re"), "", text, sizeof text);
    const unsigned long unmapped = is_known ? strtoul(text, NULL, 10) : USUAL_OVERFLOW_UID;
    struct ucred peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid() && peer.uid != unmapped;
}

/* An identity, and beside it a descriptor. */
typedef struct parcel {
    struct msghdr message;
    struct iovec body;
    uint64_t identity;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} parcel;

static void wrap(parcel *made) {
    memset(made, 0, sizeof *made);
    made->body = (struct iovec){&made->identity, sizeof made->identity};
    made->message.msg_iov = &made->body;
    made->message.msg_iovlen = 1;
    made->message.msg_control = made->control;
    made->message.msg_controllen = sizeof made->control;
}

int msv_handover_listen(uint64_t identity, int slot) {
    return open_socket(identity, slot, true);
}

bool msv_handover_give(const msv_arena *arena, uint64_t identity, int slot) {
    const int connection = open_socket(identity, slot, false);
    if (connection < 0)
        return false;
    parcel sent;
    wrap(&sent);
    sent.identity = arena->address.identity;
    struct cmsghdr *rights = (struct cmsghdr *)(void *)sent.control;
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &arena->address.descriptor, sizeof(int));
    const bool is_sent = is_own_user(connection) && sendmsg(connection, &sent.message, MSG_NOSIGNAL) > 0;
    (void)close(connection);
    return is_sent;
}

/* A peer that has connected sends at once, so this may wait for it. */
int msv_handover_take(int listener, uint64_t *identity) {
    for (int connection; (connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        parcel got;
        wrap(&got);
        const bool has_come = is_own_user(connection) &&
                              TEMP_FAILURE_RETRY(recvmsg(connection, &got.message, MSG_CMSG_CLOEXEC)) > 0;
        (void)close(connection);
        const struct cmsghdr *rights = has_come ? CMSG_FIRSTHDR(&got.message) : NULL;
        if (!rights || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len < CMSG_LEN(sizeof(int)))
            continue;
        int descriptor = -1;
        memcpy(&descriptor, got.control + CMSG_LEN(0), sizeof descriptor);
        *identity = got.identity;
        return descriptor;
    }
    return -1;
}
