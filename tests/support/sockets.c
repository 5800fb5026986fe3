#include "support/sockets.h"

#include "support/usage.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

static _Thread_local struct sockets total;

static void add(int descriptor, const char *name)
{
    (void)name;
    struct tcp_info info = {0};
    int listens = 0;
    if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}))
        return;
    getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
    total.listeners += listens;
    total.connections += !listens;
    total.sent += (int64_t)(info.tcpi_bytes_sent - info.tcpi_bytes_retrans);
    total.received += (int64_t)info.tcpi_bytes_received;
}

struct sockets sockets_count(void)
{
    total = (struct sockets){0};
    each_descriptor(add);
    return total;
}
