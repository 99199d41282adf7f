# What modules, batch systems and typing leave in the environment. Without an argument, job_fatal makes no mistake.

msv_add_job(NAME environment.foreign PROGRAM job_fatal MATCH survived NO_MATCH "missive:"
            ENV MISSIVE_ROOT=/opt MISSIVE_HOME=/opt missive_DIR=/opt)
msv_add_job(NAME environment.near_miss PROGRAM job_fatal RANKS 1 3 ENV MISSIVE_CHEK=1
            MATCH survived "warning: MISSIVE_CHEK is no setting[^\n]*MISSIVE_CHECK" NO_MATCH "CHEK.*CHEK")

# The shell plays an srun that is the innermost launcher.
msv_add_job(NAME environment.srun PROGRAM sh ARGS -c [[SLURM_STEP_NUM_TASKS=4 "$0" || exit]] $<TARGET_FILE:job_fatal>
            STATUS FAILURE MATCH "the launcher started 4 ranks \\(SLURM_STEP_NUM_TASKS\\)" --mpi NO_MATCH survived)
msv_add_job(NAME environment.outer_launchers PROGRAM job_fatal NEEDS_MPI MATCH survived NO_MATCH "missive:"
            ENV OMPI_COMM_WORLD_SIZE=4 PMI_SIZE=4 SLURM_STEP_NUM_TASKS=4)
