// A C++ program, built against the installed library.
#include <frond/frond.h>
#include <frond/tsd.h>

#include <cstdio>
#include <numeric>
#include <vector>

static void count_call(void *key, const frond_status *)
{
    ++*static_cast<int *>(frond_tsd_get(*static_cast<frond_tsd_key *>(key)));
}

int main()
{
    frond_comm *world = nullptr;
    if (frond_init(&world) || frond_tsd_init() || frond_tsd_allocate())
        return 1;
    frond_tsd_key calls = frond_tsd_create_key(sizeof(int), nullptr, nullptr);

    std::vector<int> everyone(frond_size(world));
    std::iota(everyone.begin(), everyone.end(), 0);
    const int sent = 42;
    if (frond_rank(world) == 0 && frond_imcast(world, everyone.data(), everyone.size(), 0, &sent,
                                               sizeof sent, nullptr, nullptr))
        return 1;

    int received = 0;
    frond_recv_opts opts{};
    opts.notify = count_call;
    opts.notify_arg = &calls;
    frond_request *request = nullptr;
    if (frond_irecv(world, 0, 0, &received, sizeof received, &opts, &request) ||
        frond_wait(&request, nullptr))
        return 1;
    std::printf("got %d, notified %d\n", received, *static_cast<int *>(frond_tsd_get(calls)));
    frond_tsd_fini();
    return frond_finalize(world);
}
