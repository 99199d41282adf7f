#ifndef MSV_TESTS_SCALE_WAITING_H
#define MSV_TESTS_SCALE_WAITING_H

/* The simulator charges nothing for computing, so this counts the basic blocks that the library has run on
 * this rank, without those of polling in vain. Unlike a time, it is the same in every run. */
extern double blocks_run;

#endif
