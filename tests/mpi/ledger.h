/* Counts what a process asks of MPI, through the profiling interface. Freeing a communicator that
 * has a message waiting fails the test. */
#ifndef TESTS_MPI_LEDGER_H
#define TESTS_MPI_LEDGER_H

#include <stdint.h>

extern struct ledger {
    _Atomic int requests, communicators; /* that have been made and not yet freed */
    _Atomic int64_t bytes_sent;          /* by nonblocking sends */
} ledger;

#endif
