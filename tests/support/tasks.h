/* What the kernel knows of this process's threads. */
#ifndef MSV_TESTS_SUPPORT_TASKS_H
#define MSV_TESTS_SUPPORT_TASKS_H

/* The id of the progress thread, or 0 if there is none. */
long progress_thread_id(void);
/* A figure from a thread's status file, such as "voluntary_ctxt_switches"; 0 if it has none. */
unsigned long long task_figure(long id, const char *name, int base);
/* The CPU time of the calling thread. */
double cpu_seconds(void);

#endif
