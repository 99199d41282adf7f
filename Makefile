# A thin front for CMake.

MPI ?= openmpi
BUILD ?= build/$(MPI)$(if $(SANITIZE),-sanitize)
JOBS ?= $(shell nproc)

mpi_flag = $(if $(filter none,$(MPI)),-DMISSIVE_MPI=OFF,$(if $(filter /%,$(MPI)),-DMPI_HOME=$(MPI),-DMPI_EXECUTABLE_SUFFIX=.$(MPI)))

.PHONY: build test clean

build:
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(mpi_flag) -DMISSIVE_WERROR=$(if $(WERROR),ON,OFF) \
	    $(if $(SANITIZE),-DMISSIVE_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1)
	@cmake --build $(BUILD) -j $(JOBS) $(if $(TARGETS),--target $(TARGETS))

test: build
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure $(ARGS)

clean:
	rm -rf build
