#include "transport/shm/handover.h"

#include "base/descriptor.h"
#include "base/error.h"

#include <poll.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* The kernel picks the name: a zero byte and five digits. */
struct address {
    sa_family_t family;
    char name[6];
};

/* One byte with one descriptor. */
struct parcel {
    struct msghdr message;
    struct iovec data;
    char byte;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void parcel_init(struct parcel *parcel)
{
    memset(parcel, 0, sizeof *parcel);
    parcel->data = (struct iovec){&parcel->byte, 1};
    parcel->message = (struct msghdr){.msg_iov = &parcel->data,
                                      .msg_iovlen = 1,
                                      .msg_control = parcel->control,
                                      .msg_controllen = sizeof parcel->control};
}

static bool is_same_user(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

static int listen_anonymously(int listener, struct address *address)
{
    struct sockaddr_un bound = {.sun_family = AF_UNIX};
    socklen_t size = sizeof bound;
    if (bind(listener, (struct sockaddr *)&bound, sizeof bound.sun_family) ||
        listen(listener, SOMAXCONN) || getsockname(listener, (struct sockaddr *)&bound, &size))
        return FAIL_ERRNO("listening on a Unix socket");
    memcpy(address, &bound, sizeof *address);
    return FROND_OK;
}

static int give(int connection, int descriptor)
{
    struct parcel parcel;
    parcel_init(&parcel);
    struct cmsghdr *control = CMSG_FIRSTHDR(&parcel.message);
    *control = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(control), &descriptor, sizeof descriptor);
    while (sendmsg(connection, &parcel.message, MSG_NOSIGNAL) < 0) {
        if (errno == EPIPE)
            return FAIL(FROND_ERR_PEER, "a rank on this host ended during start-up");
        if (errno != EINTR)
            return FAIL_ERRNO("passing shared memory to a rank");
    }
    return FROND_OK;
}

/* Looks at the job meanwhile, since the other end may have given up. */
static int await_input(const frond_transport_host *host, int channel)
{
    int error = FROND_OK;
    while (!error && poll(&(struct pollfd){channel, POLLIN, 0}, 1, 50) <= 0)
        error = host->intact(host->boot);
    return error;
}

static int serve(const frond_transport_host *host, int listener, int takers, int descriptor)
{
    int error = FROND_OK;
    while (takers && !error && !(error = await_input(host, listener))) {
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection < 0)
            return FAIL_ERRNO("accepting a rank's connection");
        if (is_same_user(connection)) {
            error = give(connection, descriptor);
            takers--;
        }
        close(connection);
    }
    return error;
}

static int fetch(const frond_transport_host *host, int connection, const struct address *address,
                 int *descriptor)
{
    int leader = host->hosts[host->rank];
    struct sockaddr_un target = {0};
    memcpy(&target, address, sizeof *address);
    if (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&target, sizeof *address))) {
        error_describe_errno("rank %d gave up during start-up", leader);
        return FROND_ERR_PEER;
    }
    if (!is_same_user(connection))
        return FAIL(FROND_ERR_LAUNCH, "rank %d runs as another user", leader);
    int error = await_input(host, connection);
    if (error)
        return error;
    struct parcel parcel;
    parcel_init(&parcel);
    if (TEMP_FAILURE_RETRY(recvmsg(connection, &parcel.message, MSG_CMSG_CLOEXEC)) != 1)
        return FAIL(FROND_ERR_PEER, "rank %d gave up during start-up", leader);
    struct cmsghdr *control = CMSG_FIRSTHDR(&parcel.message);
    if (!control || control->cmsg_type != SCM_RIGHTS)
        return FAIL(FROND_ERR_LIMIT, "no descriptor is free for shared memory (ulimit -n)");
    memcpy(descriptor, CMSG_DATA(control), sizeof *descriptor);
    *descriptor = descriptor_lift(*descriptor);
    return *descriptor < 0 ? FAIL_ERRNO("keeping the descriptor of shared memory") : FROND_OK;
}

int handover(const frond_transport_host *host, int members, int *descriptor)
{
    int leader = host->hosts[host->rank];
    struct address mine = {0};
    struct address *all = calloc((size_t)host->size, sizeof *all);
    if (!all)
        return FAIL_NOMEM("the ranks' addresses");
    int channel = descriptor_lift(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    int error = channel < 0 ? FAIL_ERRNO("opening a Unix socket") : FROND_OK;
    if (!error && host->rank == leader)
        error = listen_anonymously(channel, &mine);
    if (!error)
        error = host->exchange(host->boot, &mine, sizeof mine, all);
    if (!error)
        error = host->rank == leader ? serve(host, channel, members - 1, *descriptor)
                                     : fetch(host, channel, &all[leader], descriptor);
    if (channel >= 0)
        close(channel);
    free(all);
    return error;
}
