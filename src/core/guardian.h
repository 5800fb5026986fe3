/* The tree along which news of ranks' states spreads, as a pure function. */
#ifndef FROND_CORE_GUARDIAN_H
#define FROND_CORE_GUARDIAN_H

/* For each rank, the living rank that looks after it, or -1 for the lowest. `hosts` is as in
 * frond_transport_host, `states` has a frond_rank_state for each rank, and `leaders` is scratch
 * space as large as `guardians`. Only the entries of living ranks mean anything. */
void guardians_find(int size, const int *hosts, const unsigned char *states, int *leaders,
                    int *guardians);

#endif
