/* Rank 0 multicasts to sets that only it knows. Try: frond run -n 6 build/bin/multicast */
#include <err.h>
#include <frond/frond.h>
#include <stdio.h>
#include <stdlib.h>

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
        int *dests = calloc((size_t)frond_size(world), sizeof *dests);
        check(dests ? FROND_OK : FROND_ERR_NOMEM);
        const char words[2][16] = {"hello", "goodbye"}; /* for the odd ranks, and the even */
        for (int i = 0; i < 2; i++) {
            size_t count = 0;
            for (int rank = 1 + i; rank < frond_size(world); rank += 2)
                dests[count++] = rank;
            check(frond_mcast(world, dests, count, /* tag */ 7, words[i], sizeof words[i], NULL));
        }
        free(dests);
    } else {
        char word[16]; /* An ordinary receive: no group, and no collective call. */
        check(frond_recv(world, /* source */ 0, /* tag */ 7, word, sizeof word, NULL));
        printf("rank %d got \"%s\"\n", frond_rank(world), word);
    }
    check(frond_finalize(world));
}
