#include "boot/boot.h"

#include "base/error.h"
#include "boot/board.h"
#include "boot/methods.h"

#include <stdlib.h>

/* `frond run` comes first: inside an allocation, its ranks inherit the cluster's variables too. */
int boot_open(struct boot **boot)
{
    const char *address = getenv(BOARD_ADDRESS_VARIABLE);
    if (address && *address)
        return boot_open_launched(address, getenv(BOARD_RANK_VARIABLE), boot);
    int error = boot_refuse_foreign_launch();
    return error ? error : boot_open_alone(boot);
}
