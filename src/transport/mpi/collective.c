/* MPI's own collectives. */
#include "base/compiler.h"
#include "transport/mpi/handle.h"

#define COLLECT(blocking_form, started_form, ...)                         \
    (c->blocking ? blocking_form(__VA_ARGS__, msv_comm_handle(&net->own)) \
                 : started_form(__VA_ARGS__, msv_comm_handle(&net->own), msv_request_handle(request)))

static void move(const msv_net *net, const msv_net_collective *c, msv_net_request *request) {
    const int bytes = (int)c->count;
    const void *send = c->in_place ? MPI_IN_PLACE : c->send;
    switch (c->operation) {
    case MSV_BCAST:
        COLLECT(MPI_Bcast, MPI_Ibcast, c->recv, bytes, MPI_BYTE, c->root);
        break;
    case MSV_GATHER:
        COLLECT(MPI_Gather, MPI_Igather, send, bytes, MPI_BYTE, c->recv, bytes, MPI_BYTE, c->root);
        break;
    case MSV_ALLGATHER:
        COLLECT(MPI_Allgather, MPI_Iallgather, send, bytes, MPI_BYTE, c->recv, bytes, MPI_BYTE);
        break;
    case MSV_ALLGATHERV:
        COLLECT(MPI_Allgatherv, MPI_Iallgatherv, send, bytes, MPI_BYTE, c->recv, c->counts, c->displs,
                MPI_BYTE);
        break;
    case MSV_SCATTER:
        COLLECT(MPI_Scatter, MPI_Iscatter, c->send, bytes, MPI_BYTE, c->in_place ? MPI_IN_PLACE : c->recv,
                bytes, MPI_BYTE, c->root);
        break;
    case MSV_ALLTOALL:
        COLLECT(MPI_Alltoall, MPI_Ialltoall, c->send, bytes, MPI_BYTE, c->recv, bytes, MPI_BYTE);
        break;
    default:
        if (c->blocking)
            MPI_Barrier(msv_comm_handle(&net->own));
        else
            MPI_Ibarrier(msv_comm_handle(&net->own), msv_request_handle(request));
    }
}

static MPI_Datatype native_type(msv_type type) {
    switch (msv_scalar_of(type)) {
    case MSV_I32:
        return MPI_INT32_T;
    case MSV_I64:
        return MPI_INT64_T;
    case MSV_U32:
        return MPI_UINT32_T;
    case MSV_U64:
        return MPI_UINT64_T;
    case MSV_FLOAT:
        return MPI_FLOAT;
    case MSV_DOUBLE:
        return MPI_DOUBLE;
    default:
        return MPI_DATATYPE_NULL;
    }
}

/* Only where every MPI is right: some saturate narrow sums, compare unsigned as signed, or lose NaN. */
static MPI_Op native_op(msv_op op, msv_type type) {
    const bool orders_right = type.kind == MSV_KIND_SIGNED;
    switch (op) {
    case MSV_SUM:
        return MPI_SUM;
    case MSV_BAND:
        return MPI_BAND;
    case MSV_BOR:
        return MPI_BOR;
    case MSV_BXOR:
        return MPI_BXOR;
    case MSV_MIN:
        return orders_right ? MPI_MIN : MPI_OP_NULL;
    case MSV_MAX:
        return orders_right ? MPI_MAX : MPI_OP_NULL;
    default:
        return MPI_OP_NULL;
    }
}

/* MPI gives an operator's function no context, so the reducer rides on the datatype. */
static int reducer_key = MPI_KEYVAL_INVALID;

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
static void apply_reducer(void *left, void *right, int *count, MPI_Datatype *type) {
    const msv_reducer *reducer = NULL;
    int found = 0;
    MPI_Type_get_attr(*type, reducer_key, (void *)&reducer, &found);
    msv_reducer_apply(reducer, right, left, right, (size_t)*count);
}

static void reduce_with(const msv_net *net, const msv_net_collective *c, MPI_Datatype type, MPI_Op op,
                        msv_net_request *request) {
    const int count = (int)c->count;
    const void *send = c->in_place ? MPI_IN_PLACE : c->send;
    switch (c->operation) {
    case MSV_REDUCE:
        COLLECT(MPI_Reduce, MPI_Ireduce, send, c->recv, count, type, op, c->root);
        break;
    case MSV_ALLREDUCE:
        COLLECT(MPI_Allreduce, MPI_Iallreduce, send, c->recv, count, type, op);
        break;
    case MSV_SCAN:
        COLLECT(MPI_Scan, MPI_Iscan, send, c->recv, count, type, op);
        break;
    case MSV_EXSCAN: {
        /* Rank 0 gets no result, yet MPICH refuses a null destination there. */
        static max_align_t unused;
        COLLECT(MPI_Exscan, MPI_Iexscan, send, c->recv ? c->recv : &unused, count, type, op);
        break;
    }
    default:
        COLLECT(MPI_Reduce_scatter, MPI_Ireduce_scatter, send, c->recv, c->counts, type, op);
    }
}

static void reduce(const msv_net *net, const msv_net_collective *c, msv_net_task *task) {
    MPI_Datatype type = native_type(c->type);
    MPI_Op op = native_op(c->op, c->type);
    if (type != MPI_DATATYPE_NULL && op != MPI_OP_NULL) {
        reduce_with(net, c, type, op, &task->request);
        return;
    }
    if (reducer_key == MPI_KEYVAL_INVALID)
        MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &reducer_key, NULL);
    MPI_Type_contiguous((int)c->reducer->size, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Type_set_attr(type, reducer_key, msv_unconst(c->reducer));
    MPI_Op_create(apply_reducer, c->commutes, &op);
    reduce_with(net, c, type, op, &task->request);
    memcpy(&task->type, &type, sizeof(MPI_Datatype));
    memcpy(&task->op, &op, sizeof(MPI_Op));
}

void msv_net_collect(const msv_net *net, const msv_net_collective *collective, msv_net_task *task) {
    MPI_Op none = MPI_OP_NULL;
    memcpy(&task->op, &none, sizeof(MPI_Op));
    if (collective->operation >= MSV_REDUCE)
        reduce(net, collective, task);
    else
        move(net, collective, &task->request);
    task->request.active = !collective->blocking;
}

bool msv_net_collected(msv_net_task *task) {
    if (!msv_net_done(&task->request))
        return false;
    MPI_Op op;
    memcpy(&op, &task->op, sizeof(MPI_Op));
    if (op != MPI_OP_NULL) {
        MPI_Datatype type;
        memcpy(&type, &task->type, sizeof(MPI_Datatype));
        MPI_Type_free(&type);
        MPI_Op_free(&op);
        memcpy(&task->op, &op, sizeof(MPI_Op));
    }
    return true;
}
