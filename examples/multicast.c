/* Rank 0 multicasts to a set that only it knows. Try: frond run -n 4 build/bin/multicast */
#include <err.h>
#include <frond/frond.h>
#include <stdio.h>

static void check(int error)
{
    if (error)
        errx(1, "%s: %s", frond_strerror(error), frond_error_detail());
}

int main(void)
{
    frond_comm *world;
    check(frond_init(&world));
    if (frond_rank(world) == 0) {
        const int dests[] = {1, 3};
        check(frond_mcast(world, dests, 2, /* tag */ 7, "hello", sizeof "hello", NULL));
    } else if (frond_rank(world) == 1 || frond_rank(world) == 3) {
        char word[16]; /* An ordinary receive: no group, and no collective call. */
        check(frond_recv(world, /* source */ 0, /* tag */ 7, word, sizeof word, NULL));
        printf("rank %d got \"%s\"\n", frond_rank(world), word);
    }
    check(frond_finalize(world));
}
