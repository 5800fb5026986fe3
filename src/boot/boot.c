#include "boot/boot.h"

#include "base/error.h"
#include "boot/board.h"
#include "boot/methods.h"

#include <stdlib.h>

const frond_setting boot_settings[] = {
    {"start_timeout", FROND_SETTING_COUNT, "300", 1, 1000000,
     .help = "Under a PMIx launcher, the seconds that frond_init waits for the other ranks at each "
             "step of start-up."},
    {0},
};

/* `frond run` comes first: inside an allocation, its ranks inherit the cluster's variables too. */
int boot_open(struct boot **boot)
{
    const char *address = getenv(BOARD_ADDRESS_VARIABLE);
    if (address && *address)
        return boot_open_launched(address, getenv(BOARD_RANK_VARIABLE), boot);
    const char *namespace = boot_find_pmix_launch();
    if (namespace)
        return boot_open_pmix(namespace, boot);
    int error = boot_refuse_foreign_launch();
    return error ? error : boot_open_alone(boot);
}
