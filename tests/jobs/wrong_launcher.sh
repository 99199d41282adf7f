#!/bin/sh
# wrong_launcher.sh MPIEXEC PROGRAM: the program, which was built for another MPI or none, must say so and fail.
set -u
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl=self,vader
export OMPI_MCA_pml=ob1 HYDRA_IFACE=lo UCX_TLS=self,sm

# Outer launchers of one rank must not hide the inner one, nor must a script between it and the program.
export OMPI_COMM_WORLD_SIZE=1 PMI_SIZE=1 SLURM_STEP_NUM_TASKS=1
output=$(timeout -k 5 30 "$1" -n 2 sh -c '"$0" || exit' "$2" 2>&1 </dev/null)
status=$?
echo "$output"
case $status in 0 | 124 | 137) echo "The job ended with status $status." && exit 1 ;; esac
echo "$output" | grep -q 'missive: the launcher started 2 ranks'
