"""Arrays, pickled objects and threads through mpi4py."""
from concurrent.futures import ThreadPoolExecutor

import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size


def exchange(comm):
    for size in (1, 100000):
        sent = comm.isend({"from": comm.rank, "text": "x" * size}, right)
        assert comm.recv(source=left) == {"from": left, "text": "x" * size}
        sent.wait()
        total = numpy.full(size, comm.rank + 1.0)
        comm.Allreduce(MPI.IN_PLACE, total)
        assert (total == comm.size * (comm.size + 1) / 2).all()
    assert comm.allgather(str(comm.rank)) == [str(rank) for rank in range(comm.size)]
    comm.Free()


with ThreadPoolExecutor(3) as threads:
    list(threads.map(exchange, [world.Dup() for _ in range(6)]))

try:
    world.Send(numpy.zeros(1), world.size)
    raise AssertionError("a rank that is not there was accepted")
except MPI.Exception as error:
    assert error.Get_error_class() == MPI.ERR_RANK
print("all is well")
