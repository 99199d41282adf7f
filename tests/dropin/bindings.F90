! The same calls through each of MPI's three bindings for Fortran. With an argument, it sends to a rank that is
! not there.
#if BINDING == 3
#define HANDLE(kind) type(kind)
#define SOURCE(status) status%MPI_SOURCE
#else
#define HANDLE(kind) integer
#define SOURCE(status) status(MPI_SOURCE)
#endif

program bindings
#if BINDING == 3
    use mpi_f08
    implicit none
    type(MPI_Status) :: status
#else
#if BINDING == 2
    use mpi
    implicit none
#else
    implicit none
    include 'mpif.h'
#endif
    integer :: status(MPI_STATUS_SIZE)
#endif
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Request) :: requests(2)
    HANDLE(MPI_Message) :: message
    HANDLE(MPI_Datatype) :: every_other
    integer :: me, ranks, left, right, error, step, which
    integer, asynchronous :: sent(4), got(4)
    double precision :: best(2)
    logical :: truth

    call MPI_Init(error)
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
    call MPI_Comm_rank(comm, me, error)
    call MPI_Comm_size(comm, ranks, error)
    left = mod(me + ranks - 1, ranks)
    right = mod(me + 1, ranks)
    call MPI_Type_vector(2, 1, 2, MPI_INTEGER, every_other, error)
    call MPI_Type_commit(every_other, error)

    do step = 1, 10
        sent = [me, -1, step, -1]
        got = 0
        call MPI_Irecv(got, 4, MPI_INTEGER, left, step, comm, requests(1), error)
        call MPI_Isend(sent, 1, every_other, right, step, comm, requests(2), error)
        call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE, error)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
        if (any(got /= [left, step, 0, 0]) .or. .not. requests(1) == MPI_REQUEST_NULL) error stop 'messages'
    end do

    call MPI_Isend(sent, 4, MPI_INTEGER, right, 0, comm, requests(1), error)
    call MPI_Mprobe(MPI_ANY_SOURCE, 0, comm, message, status, error)
    call MPI_Mrecv(got, 4, MPI_INTEGER, message, status, error)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error)
    if (got(1) /= left .or. SOURCE(status) /= left) error stop 'a matched probe'

    best = [dble(me), dble(me + 10)]
    call MPI_Allreduce(MPI_IN_PLACE, best, 1, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, comm, error)
    call MPI_Allreduce(me == 0, truth, 1, MPI_LOGICAL, MPI_LOR, comm, error)
    if (nint(best(2)) /= ranks + 9 .or. .not. truth) error stop 'reductions'

    if (command_argument_count() > 0) call MPI_Send(sent, 1, MPI_INTEGER, ranks, 0, comm, error)
    call MPI_Type_free(every_other, error)
    call MPI_Comm_free(comm, error)
    call MPI_Finalize(error)
    if (me == 0) print '(a)', 'all is well'
end program
