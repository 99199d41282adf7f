from pathlib import Path

from spack.package import *


class Missive(CMakePackage):
    """Typed collectives and messages on top of MPI, for C and C++."""

    # The recipe builds the checkout that holds it.
    git = Path(__file__).resolve().parents[4].as_uri()
    homepage = git

    license("MIT")

    version("main", branch="main")

    variant("mpi", default=True, description="Build on MPI; without it every program runs on one rank")

    depends_on("c", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("zlib-api")
    depends_on("mpi@3.1:", when="+mpi")
    depends_on("elfutils", when="+mpi")

    def cmake_args(self):
        args = [self.define("BUILD_TESTING", False), self.define_from_variant("MISSIVE_MPI", "mpi")]
        if self.spec.satisfies("+mpi"):
            args.append(self.define("MPI_HOME", self.spec["mpi"].prefix))
        return args
