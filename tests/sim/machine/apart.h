/* Runs a function in a process of its own, so that it starts afresh and a crash can be reported. */
#ifndef TESTS_SIM_APART_H
#define TESTS_SIM_APART_H

/* The exit code, or 128 plus the signal, which is SIGKILL after `seconds` of processor time. */
int run_apart(void (*run)(const void *arg), const void *arg, unsigned seconds);

#endif
