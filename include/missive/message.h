/** @file
 * Messages between two ranks. Those from one sender that match one receive arrive in the order sent.
 *
 * @code
 * const int me = msv_rank(world);
 * msv_vec(int) values = {0};
 * msv_request *sent = msv_isend(world, msv_value(me), (me + 1) % msv_size(world), .tag = 7);
 * msv_status got = msv_recv(world, msv_into(&values), MSV_ANY, .tag = 7);
 * printf("%zu values from %d\n", got.count, got.source);
 * msv_wait(&sent);
 * msv_vec_free(&values);
 * @endcode
 *
 * `data`, `send` and `recv` are buffers. `to` and `from` are ranks or #MSV_NOBODY, and `from` may be
 * #MSV_ANY. The tag is 0 unless an option gives one. The blocking calls return an #msv_status, which after a
 * receive or a probe has the message's source, tag and count.
 */
#ifndef MISSIVE_MESSAGE_H
#define MISSIVE_MESSAGE_H

#include <missive/buffer.h>
#include <missive/comm.h>

/** Options of a send, a receive or a probe. */
typedef struct msv_tag_options {
    MSV_OPTIONS_HEAD_;
    int tag; /**< 0 or more; #MSV_ANY in a receive or a probe. */
} msv_tag_options;

/** Options of msv_sendrecv(). */
typedef struct msv_sendrecv_options {
    MSV_OPTIONS_HEAD_;
    int send_tag; /**< 0 or more. */
    int recv_tag; /**< 0 or more, or #MSV_ANY. */
} msv_sendrecv_options;

/** `msv_send(comm, data, to)` returns once `data` may be changed. A large message waits for its receive,
 * unless it goes to this rank itself. */
#define msv_send(...) MSV_CALL3_(msv_send_at, msv_tag_options, __VA_ARGS__, )
/** `msv_ssend(comm, data, to)` returns only once a receive has matched the message. */
#define msv_ssend(...) MSV_CALL3_(msv_ssend_at, msv_tag_options, __VA_ARGS__, )
/** `msv_recv(comm, data, from)` receives one message. A span is a capacity, and a vector is sized to fit. */
#define msv_recv(...) MSV_CALL3_(msv_recv_at, msv_tag_options, __VA_ARGS__, )
/** `msv_sendrecv(comm, send, to, recv, from)` does both at once, and gives the receive's status. The two
 * buffers may be the same. */
#define msv_sendrecv(...) MSV_CALL5_(msv_sendrecv_at, msv_sendrecv_options, __VA_ARGS__, )
/** `msv_probe(comm, from)` waits for a message and describes it, in the sender's elements, without receiving
 * it. */
#define msv_probe(...) MSV_CALL2_(msv_probe_at, msv_tag_options, __VA_ARGS__, )
/** `msv_try_probe(comm, from, &status)` says whether such a message is here now. `status` may be NULL. */
#define msv_try_probe(...) MSV_CALL3_(msv_try_probe_at, msv_tag_options, __VA_ARGS__, )
/** How many elements of type `T` a status stands for. If its bytes are no whole number of them, that is
 * #MSV_ERR_TYPE, an error without a communicator. */
#define msv_count_as(T, status) msv_count_as_at(sizeof(T), (status).bytes, MSV_HERE)

/** @name Non-blocking forms
 * Each takes the arguments of its blocking form, waits for no peer, and gives a request. Descriptors,
 * options and values are copied; other memory belongs to the request until it is waited for.
 * @{ */
#define msv_isend(...) MSV_CALL3_(msv_isend_at, msv_tag_options, __VA_ARGS__, )
#define msv_issend(...) MSV_CALL3_(msv_issend_at, msv_tag_options, __VA_ARGS__, )
#define msv_irecv(...) MSV_CALL3_(msv_irecv_at, msv_tag_options, __VA_ARGS__, )
#define msv_isendrecv(...) MSV_CALL5_(msv_isendrecv_at, msv_sendrecv_options, __VA_ARGS__, )
/** @} */

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_status msv_send_at(msv_comm *comm, msv_buffer data, int to, const msv_tag_options *options,
                               msv_site site);
MSV_API msv_request *msv_isend_at(msv_comm *comm, msv_buffer data, int to, const msv_tag_options *options,
                                  msv_site site);
MSV_API msv_status msv_ssend_at(msv_comm *comm, msv_buffer data, int to, const msv_tag_options *options,
                                msv_site site);
MSV_API msv_request *msv_issend_at(msv_comm *comm, msv_buffer data, int to, const msv_tag_options *options,
                                   msv_site site);
MSV_API msv_status msv_recv_at(msv_comm *comm, msv_buffer data, int from, const msv_tag_options *options,
                               msv_site site);
MSV_API msv_request *msv_irecv_at(msv_comm *comm, msv_buffer data, int from, const msv_tag_options *options,
                                  msv_site site);
MSV_API msv_status msv_sendrecv_at(msv_comm *comm, msv_buffer send, int to, msv_buffer recv, int from,
                                   const msv_sendrecv_options *options, msv_site site);
MSV_API msv_request *msv_isendrecv_at(msv_comm *comm, msv_buffer send, int to, msv_buffer recv, int from,
                                      const msv_sendrecv_options *options, msv_site site);
MSV_API msv_status msv_probe_at(msv_comm *comm, int from, const msv_tag_options *options, msv_site site);
MSV_API bool msv_try_probe_at(msv_comm *comm, int from, msv_status *status, const msv_tag_options *options,
                              msv_site site);
MSV_API size_t msv_count_as_at(size_t element_size, size_t bytes, msv_site site);
/** @} */

#endif
