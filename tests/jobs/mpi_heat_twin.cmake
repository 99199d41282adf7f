msv_add_job(NAME twins.heat PROGRAM job_mpi_heat_twin RANKS 4)
