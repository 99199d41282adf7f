/* Sends and receives. A ready send is a standard one. */
#include "dropin/calls/messages.h"

/* ---- Buffered sends are copied to Missive's own memory, so the program's buffer only sets a limit. ---- */

static _Atomic size_t attached_bytes;

static int attach(int result, const void *buffer, MPI_Count bytes) {
#if MSV_HAS_MPI_4_1_CALLS
    bytes = buffer == MPI_BUFFER_AUTOMATIC ? PTRDIFF_MAX : bytes;
#endif
    (void)buffer;
    if (result == MPI_SUCCESS)
        attached_bytes = msv_max_size(attached_bytes, (size_t)bytes);
    return result;
}

#define ATTACH(name, COUNT, DISPL, unused)                        \
    MSV_ENTRY(name, (void *buffer, COUNT bytes), (buffer, bytes), \
              attach(MSV_NEXT(name)(buffer, bytes), buffer, bytes))
#define ATTACH_TO(name, COUNT, DISPL, Owner)                                          \
    MSV_ENTRY(name, (Owner owner, void *buffer, COUNT bytes), (owner, buffer, bytes), \
              attach(MSV_NEXT(name)(owner, buffer, bytes), buffer, bytes))

MSV_EACH_WIDTH(ATTACH, Buffer_attach, 0)
#if MSV_HAS_MPI_4_1_CALLS
MSV_EACH_WIDTH(ATTACH_TO, Comm_attach_buffer, MPI_Comm)
MSV_EACH_WIDTH(ATTACH_TO, Session_attach_buffer, MPI_Session)
#endif

/* Open MPI sends a short message without looking at the buffer. */
static bool check_room(msv_mpi_call *call, size_t bytes) {
#ifdef OPEN_MPI
    const size_t unbuffered = 4000;
#else
    const size_t unbuffered = 0;
#endif
    const size_t room = attached_bytes;
    if (bytes > room && bytes <= unbuffered)
        msv_mpi_warn(call->comm, call->name, msv_mpi_site(call), MSV_ERR_MEMORY,
                     "the message has %zu bytes, and the attached buffer %zu", bytes, room);
    return bytes <= msv_max_size(room, unbuffered) ||
           msv_mpi_fail(call, MPI_ERR_BUFFER, "the message has %zu bytes, and the attached buffer %zu", bytes,
                        room);
}

static MSV_NOINLINE bool send_buffered(msv_mpi_call *call, msv_buffer data, msv_side out) {
    if (out.peer != MSV_NOBODY && !check_room(call, msv_bytes_in(&data)))
        return false;
    data.form = MSV_FORM_VALUE;
    out.buffer = &data;
    msv_token *token = msv_token_take(call);
    msv_token_load(token, call,
                   msv_message_launch(call->comm, call->name, msv_mpi_site(call), out, MSV_NO_SIDE, false), 0,
                   false);
    msv_token_orphan(token);
    return true;
}

/* ---- One side ---- */

MSV_INLINE bool resolve(msv_mpi_call *call, bool receives, msv_mpi_data data, int peer, int tag,
                        msv_buffer *buffer, msv_side *side) {
    side->buffer = buffer;
    return msv_mpi_buffer(call, receives ? MSV_USE_DESTINATION : MSV_USE_SOURCE, data, 1, buffer) &&
           msv_mpi_address(call, peer, tag, receives, side);
}

MSV_INLINE int send(msv_mpi_call *call, msv_send_mode mode, msv_mpi_data data, int to, int tag,
                    MPI_Comm comm) {
    if (!msv_mpi_enter(call, comm))
        return MSV_PASS_ON;
    msv_buffer buffer;
    msv_side out;
    if (!resolve(call, false, data, to, tag, &buffer, &out))
        return msv_mpi_leave(call);
    if (mode == MSV_MODE_BUFFERED)
        (void)send_buffered(call, buffer, out);
    else
        (void)msv_message_run(call->comm, call->name, msv_mpi_site(call),
                              (msv_side){&buffer, out.peer, out.tag}, MSV_NO_SIDE,
                              mode == MSV_MODE_SYNCHRONOUS);
    return msv_mpi_leave(call);
}

MSV_INLINE int receive(msv_mpi_call *call, msv_mpi_data data, int from, int tag, MPI_Comm comm,
                       MPI_Status *status) {
    if (!msv_mpi_enter(call, comm))
        return MSV_PASS_ON;
    msv_buffer buffer;
    msv_side in;
    if (!resolve(call, true, data, from, tag, &buffer, &in) || !msv_mpi_check_status(call, status))
        return msv_mpi_leave(call);
    msv_status result = msv_message_run(call->comm, call->name, msv_mpi_site(call), MSV_NO_SIDE,
                                        (msv_side){&buffer, in.peer, in.tag}, false);
    return msv_mpi_leave_received(call, &result, msv_bytes_in(&buffer), status);
}

/* Gives the token, which it takes unless it is given one; or NULL. */
static msv_token *launch(msv_mpi_call *call, msv_token *token, msv_send_mode mode, msv_mpi_data data,
                         int peer, int tag) {
    const bool receives = mode == MSV_MODE_RECEIVE;
    msv_buffer buffer;
    msv_side side;
    if (!resolve(call, receives, data, peer, tag, &buffer, &side) ||
        (mode == MSV_MODE_BUFFERED && !send_buffered(call, buffer, side)))
        return NULL;
    const msv_side given = {&buffer, side.peer, side.tag};
    msv_request *request = NULL;
    if (receives)
        request = msv_message_launch(call->comm, call->name, msv_mpi_site(call), MSV_NO_SIDE, given, false);
    else if (mode != MSV_MODE_BUFFERED)
        request = msv_message_launch(call->comm, call->name, msv_mpi_site(call), given, MSV_NO_SIDE,
                                     mode == MSV_MODE_SYNCHRONOUS);
    token = token ? token : msv_token_take(call);
    msv_token_load(token, call, request, msv_bytes_in(&buffer), false);
    if (mode == MSV_MODE_BUFFERED)
        token->status = msv_no_message();
    return token;
}

bool msv_mpi_start_message(msv_mpi_call *call, msv_token *token, const msv_persistent *message) {
    return launch(call, token, message->mode, message->data, message->peer, message->tag);
}

static int start_slowly(msv_mpi_call *call, msv_send_mode mode, msv_mpi_data data, int peer, int tag,
                        MPI_Request *request) {
    const msv_token *token =
        msv_mpi_check_request(call, request) ? launch(call, NULL, mode, data, peer, tag) : NULL;
    if (token)
        *request = token->handle;
    return msv_mpi_leave(call);
}

MSV_INLINE int start(msv_mpi_call *call, msv_send_mode mode, msv_mpi_data data, int peer, int tag,
                     MPI_Comm comm, MPI_Request *request) {
    if (!msv_mpi_enter(call, comm))
        return MSV_PASS_ON;
    const msv_datatype *type = msv_plain_type_of(data);
    if (MSV_UNLIKELY(!type || !request || mode == MSV_MODE_BUFFERED || call->comm->settings.check))
        return start_slowly(call, mode, data, peer, tag, request);
    const bool sends = mode != MSV_MODE_RECEIVE;
    msv_side side;
    if (!msv_mpi_address(call, peer, tag, !sends, &side))
        return call->error;
    const size_t bytes = (size_t)data.count * type->bytes;
    msv_request *started = msv_message_launch_checked(
        call->comm, call->name, msv_mpi_site(call), msv_region_of(data.base, bytes, type->element), side.peer,
        side.tag, sends, mode == MSV_MODE_SYNCHRONOUS);
    msv_token *token = msv_token_take(call);
    msv_token_load(token, call, started, bytes, false);
    *request = token->handle;
    return MPI_SUCCESS;
}

/* The arguments are checked now, and resolved again at each start. */
static int prepare(msv_mpi_call *call, msv_persistent message, MPI_Comm comm, MPI_Request *request) {
    if (!msv_mpi_enter(call, comm))
        return MSV_PASS_ON;
    msv_buffer buffer;
    msv_side side;
    if (!msv_mpi_check_request(call, request) ||
        !resolve(call, message.mode == MSV_MODE_RECEIVE, message.data, message.peer, message.tag, &buffer,
                 &side))
        return msv_mpi_leave(call);
    message.data.type =
        message.data.count ? msv_datatype_keep(msv_datatype_of(call, message.data.type)) : MPI_DATATYPE_NULL;
    msv_token *token = msv_token_take(call);
    token->state = MSV_TOKEN_INACTIVE;
    token->persistent = msv_need(msv_allocate(1, sizeof message));
    *token->persistent = message;
    *request = token->handle;
    return msv_mpi_leave(call);
}

#define DATA ((msv_mpi_data){base, count, type})
#define SEND(name, COUNT, DISPL, mode)                                                                  \
    MSV_ENTRY(name, (const void *base, COUNT count, MPI_Datatype type, int to, int tag, MPI_Comm comm), \
              (base, count, type, to, tag, comm), send(&call, mode, DATA, to, tag, comm))
#define RECEIVE(name, COUNT, DISPL, unused)                                                                 \
    MSV_ENTRY(                                                                                              \
        name,                                                                                               \
        (void *base, COUNT count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status *status), \
        (base, count, type, from, tag, comm, status), receive(&call, DATA, from, tag, comm, status))
#define WITH_REQUEST(name, COUNT, Base, served)                                               \
    MSV_ENTRY(name,                                                                           \
              (Base * base, COUNT count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, \
               MPI_Request *request),                                                         \
              (base, count, type, peer, tag, comm, request), served)
#define START(name, COUNT, DISPL, Base, mode) \
    WITH_REQUEST(name, COUNT, Base, start(&call, mode, DATA, peer, tag, comm, request))
#define PREPARE(name, COUNT, DISPL, Base, mode) \
    WITH_REQUEST(name, COUNT, Base, prepare(&call, (msv_persistent){mode, DATA, peer, tag}, comm, request))
#define ALL_SENDS(blocking, started, mode)           \
    MSV_EACH_WIDTH(SEND, blocking, mode)             \
    MSV_EACH_WIDTH(START, started, const void, mode) \
    MSV_EACH_WIDTH(PREPARE, blocking##_init, const void, mode)

ALL_SENDS(Send, Isend, MSV_MODE_STANDARD)
ALL_SENDS(Rsend, Irsend, MSV_MODE_STANDARD)
ALL_SENDS(Ssend, Issend, MSV_MODE_SYNCHRONOUS)
ALL_SENDS(Bsend, Ibsend, MSV_MODE_BUFFERED)
MSV_EACH_WIDTH(RECEIVE, Recv, 0)
MSV_EACH_WIDTH(START, Irecv, void, MSV_MODE_RECEIVE)
MSV_EACH_WIDTH(PREPARE, Recv_init, void, MSV_MODE_RECEIVE)

/* ---- Both sides ---- */

typedef struct leg {
    msv_mpi_data data;
    int peer, tag;
} leg;

/* `ending` is a status, or the request of a call that only `starts`. */
MSV_INLINE int exchange(msv_mpi_call *call, leg to, leg from, MPI_Comm comm, void *ending, bool starts) {
    if (!msv_mpi_enter(call, comm))
        return MSV_PASS_ON;
    msv_buffer source;
    msv_buffer destination;
    msv_side out;
    msv_side in;
    if (!resolve(call, false, to.data, to.peer, to.tag, &source, &out) ||
        !resolve(call, true, from.data, from.peer, from.tag, &destination, &in) ||
        !(starts ? msv_mpi_check_request(call, ending) : msv_mpi_check_status(call, ending)))
        return msv_mpi_leave(call);
    if (!starts) {
        msv_status result = msv_message_run(call->comm, call->name, msv_mpi_site(call), out, in, false);
        return msv_mpi_leave_received(call, &result, msv_bytes_in(&destination), ending);
    }
    msv_token *token = msv_token_take(call);
    msv_token_load(token, call,
                   msv_message_launch(call->comm, call->name, msv_mpi_site(call), out, in, false),
                   msv_bytes_in(&destination), false);
    *(MPI_Request *)ending = token->handle;
    return msv_mpi_leave(call);
}

#define EXCHANGE(name, COUNT, DISPL, Ending, starts)                                                        \
    MSV_ENTRY(name,                                                                                         \
              (const void *base, COUNT count, MPI_Datatype type, int to, int tag, void *in, COUNT in_count, \
               MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, Ending *ending),                  \
              (base, count, type, to, tag, in, in_count, in_type, from, in_tag, comm, ending),              \
              exchange(&call, (leg){DATA, to, tag}, (leg){{in, in_count, in_type}, from, in_tag}, comm,     \
                       ending, starts))
#define REPLACE(name, COUNT, DISPL, Ending, starts)                                               \
    MSV_ENTRY(name,                                                                               \
              (void *base, COUNT count, MPI_Datatype type, int to, int tag, int from, int in_tag, \
               MPI_Comm comm, Ending *ending),                                                    \
              (base, count, type, to, tag, from, in_tag, comm, ending),                           \
              exchange(&call, (leg){DATA, to, tag}, (leg){DATA, from, in_tag}, comm, ending, starts))

MSV_EACH_WIDTH(EXCHANGE, Sendrecv, MPI_Status, false)
MSV_EACH_WIDTH(REPLACE, Sendrecv_replace, MPI_Status, false)
#if MSV_HAS_MPI_4_CALLS
MSV_EACH_WIDTH(EXCHANGE, Isendrecv, MPI_Request, true)
MSV_EACH_WIDTH(REPLACE, Isendrecv_replace, MPI_Request, true)
#endif
