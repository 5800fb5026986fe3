#include "core/guardian.h"

#include <frond/transport.h>

void guardians_find(int size, const int *hosts, const unsigned char *states, int *leaders,
                    int *guardians)
{
    int leader_count = 0;
    int lowest = -1;
    for (int rank = 0; rank < size; rank++) {
        int guardian = hosts[rank];
        if (guardian == rank) {
            guardian = leader_count ? leaders[(leader_count - 1) / 2] : -1;
            leaders[leader_count++] = rank;
        }
        /* A guardian is a lower rank, so its own entry is ready. */
        if (guardian >= 0 && states[guardian] == FROND_RANK_DEAD)
            guardian = guardians[guardian];
        guardians[rank] = guardian >= 0 ? guardian : lowest;
        if (lowest < 0 && states[rank] != FROND_RANK_DEAD)
            lowest = rank;
    }
}
