set(first_lines "only rank 0, 100%s\nline of rank 0\n")
msv_add_job(NAME printing PROGRAM job_printing RANKS 1
            MATCH "${first_lines}<first>\\.+\\[0\\]\nthreads granted\n")
msv_add_job(NAME printing PROGRAM job_printing RANKS 3 ENV MISSIVE_NODE_SIZE=2
            MATCH "${first_lines}line of rank 1\nline of rank 2\n<first><last>\\.+\\[0\\]\n\\[1\\]\n\\[2\\]\nthreads granted\n"
            NO_MATCH "only rank [12]")
