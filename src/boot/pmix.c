/* A rank of a PMIx launcher, such as Open MPI's mpirun or `srun --mpi=pmix`.
 *
 * Each exchange is a round: every rank publishes a note, and all meet in a fence. A rank that gives
 * up says so in the note of its next round, and start-up ends with a round, so there always is a
 * next one. That takes nothing of a launcher but fences, and leaves none open for an MPI library
 * in the same program to fall into. */
#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "boot/lineage.h"
#include "boot/methods.h"
#include "boot/pmix_client.h"
#include "boot/pmix_descriptors.h"

#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OWNER_VARIABLE "FROND_BOOT_OWNER"
#define WATCH_PERIOD   (100 * MILLISECOND)

const struct module boot_pmix_module = {
    .name = PMIX_CLIENT_NAME,
    .summary = "Start-up under a PMIx launcher, such as Open MPI's mpirun or srun --mpi=pmix.",
    .library = "libpmix",
    .package = "libpmix-dev",
};

struct pmix_boot {
    struct boot boot;
    const struct pmix_client *client;
    uint64_t seconds;         /* the time limit of a round */
    uint64_t deadline;        /* of the wait in progress */
    bool in_step;             /* the other ranks will come to another round */
    struct lineage *lineages; /* of every rank, once known */
    char key[32];             /* of this round's notes */
};

struct note {
    char gave_up;
    char bytes[BOOT_EXCHANGE_MAX]; /* or, for one that gave up, the reason */
};

/* These belong to the process, as its PMIx connection does. A server keeps old notes, so no key is
 * used twice. */
static unsigned rounds;
static bool has_failed;

static struct pmix_boot *pmix_of(struct boot *boot)
{
    return CONTAINER_OF(boot, struct pmix_boot, boot);
}

/* Launchers do not all report a death, least of all one under a wrapper script. */
static int check_neighbours(const struct pmix_boot *pmix)
{
    const struct lineage *all = pmix->lineages;
    for (int rank = 0; all && rank < pmix->boot.size; rank++)
        if (lineage_shares_pids(&all[pmix->boot.rank], &all[rank]) && kill(all[rank].pids[0], 0) &&
            errno == ESRCH)
            return FAIL(FROND_ERR_PEER, "rank %d ended during start-up", rank);
    return FROND_OK;
}

static int check_patience(const struct pmix_boot *pmix)
{
    int error = check_neighbours(pmix);
    if (error || clock_now() < pmix->deadline)
        return error;
    return FAIL(FROND_ERR_PEER,
                "not every rank came to frond_init within %llu s; if one is only late, raise the "
                "setting start_timeout",
                (unsigned long long)pmix->seconds);
}

static int await_fence(const struct pmix_boot *pmix)
{
    const char *failure = NULL;
    /* One more wait follows bad news, as a rank may have ended after doing its part. */
    for (int error = FROND_OK; !pmix->client->await(WATCH_PERIOD, &failure);) {
        if (error)
            return error;
        error = check_patience(pmix);
    }
    if (failure)
        return FAIL(FROND_ERR_PEER, "a rank or the launcher ended during start-up (PMIx: %s)",
                    failure);
    return FROND_OK;
}

static int meet(struct pmix_boot *pmix, bool gave_up, const void *bytes, size_t size)
{
    struct note note = {.gave_up = (char)gave_up};
    if (size)
        memcpy(note.bytes, bytes, size);
    snprintf(pmix->key, sizeof pmix->key, "frond.%u", rounds++);
    pmix->deadline = clock_now() + pmix->seconds * SECOND;
    const char *failure = pmix->client->give(pmix->key, &note, offsetof(struct note, bytes) + size);
    if (failure)
        return FAIL(FROND_ERR_PEER, "the launcher does not answer (PMIx: %s)", failure);
    return await_fence(pmix);
}

static int read_note(const struct pmix_boot *pmix, int rank, size_t size, char *all)
{
    struct note note = {0};
    size_t length = sizeof note;
    const char *failure = pmix->client->take(rank, pmix->key, &note, &length);
    if (failure)
        return FAIL(FROND_ERR_PEER, "rank %d has ended, or is not in frond_init (PMIx: %s)", rank,
                    failure);
    if (note.gave_up)
        return FAIL(FROND_ERR_PEER, "rank %d failed to start: %.300s", rank, note.bytes);
    if (length != offsetof(struct note, bytes) + size)
        return FAIL(FROND_ERR_LAUNCH,
                    "rank %d is out of step in start-up; do all ranks use one build of frond?",
                    rank);
    if (size)
        memcpy(all + (size_t)rank * size, note.bytes, size);
    return FROND_OK;
}

static int pmix_exchange(struct boot *boot, const void *mine, size_t size, void *all)
{
    assert(size <= BOOT_EXCHANGE_MAX);
    struct pmix_boot *pmix = pmix_of(boot);
    if (!pmix->in_step)
        return FAIL(FROND_ERR_PEER, "start-up has already failed");
    int error = meet(pmix, false, mine, size);
    for (int rank = 0; !error && rank < boot->size; rank++)
        error = read_note(pmix, rank, size, all);
    pmix->in_step = !error;
    pmix->deadline = clock_now() + pmix->seconds * SECOND;
    return error;
}

static int pmix_begin(struct boot *boot, const uint64_t *settings)
{
    struct pmix_boot *pmix = pmix_of(boot);
    pmix->seconds = settings[0];
    struct lineage mine;
    lineage_read(&mine);
    struct lineage *all = calloc((size_t)boot->size, sizeof *all);
    int error = all ? pmix_exchange(boot, &mine, sizeof mine, all) : FAIL_NOMEM("the ranks' ids");
    if (error) {
        free(all);
        return error;
    }
    pmix->lineages = all;
    boot->launcher_pid = lineage_common_ancestor(all, boot->size, boot->rank);
    return FROND_OK;
}

/* Ranks on other hosts cannot be watched, so the time limit applies between rounds too. */
static int pmix_intact(struct boot *boot)
{
    return check_patience(pmix_of(boot));
}

/* Whatever comes of it, the caller's error keeps its detail. */
static void say_farewell(struct pmix_boot *pmix)
{
    char reason[BOOT_EXCHANGE_MAX];
    snprintf(reason, sizeof reason, "%s", frond_error_detail());
    meet(pmix, true, reason, strlen(reason));
    frond_error_describe("%s", reason);
}

static void pmix_close(struct boot *boot, bool finalized)
{
    struct pmix_boot *pmix = pmix_of(boot);
    if (!finalized && pmix->in_step)
        say_farewell(pmix);
    has_failed = !finalized;
    pmix->client->disconnect();
    free(pmix->lineages);
    free(pmix);
}

/* MPI may share the connection, but a child has no thread of PMIx's that could use it. */
static void pmix_abandon(struct boot *boot)
{
    (void)boot;
    pmix_descriptors_abandon();
}

static const struct boot_ops pmix_ops = {
    .name = "PMIx",
    .begin = pmix_begin,
    .exchange = pmix_exchange,
    .intact = pmix_intact,
    .close = pmix_close,
    .abandon = pmix_abandon,
};

/* A program that a rank starts inherits its variables, and the server would take it for that rank.
 * So the rank adds one: "PID:NAMESPACE". */
static int claim_rank(const char *namespace)
{
    const char *owner = getenv(OWNER_VARIABLE);
    char *rest = NULL;
    long pid = owner ? strtol(owner, &rest, 10) : 0;
    if (owner && *rest == ':' && !strcmp(rest + 1, namespace))
        return pid == getpid() ? FROND_OK
                               : FAIL(FROND_ERR_LAUNCH,
                                      "this program was started by a rank (process %ld); use "
                                      "`frond run` to give it a job of its own",
                                      pid);
    char claim[320];
    snprintf(claim, sizeof claim, "%d:%s", getpid(), namespace);
    return setenv(OWNER_VARIABLE, claim, 1) ? FAIL_NOMEM("a variable") : FROND_OK;
}

static int connect_client(struct pmix_boot *pmix)
{
    const struct module_header *table = NULL;
    int error = module_load(&boot_pmix_module, &table);
    if (error)
        return FAIL(error, "started by a PMIx launcher, but %s", frond_error_detail());
    pmix->client = CONTAINER_OF(table, const struct pmix_client, header);
    /* A server drops a rank that disconnects from the fences that quicker ranks have already begun,
     * so a second connection would work only most of the time. */
    if (pmix->client->was_closed())
        return FAIL(FROND_ERR_LAUNCH,
                    "cannot join again: frond_finalize or MPI_Finalize has ended this process's "
                    "connection to the launcher; finalize once, at the end, or use `frond run`");
    struct descriptor_census before = pmix_descriptors_census();
    const char *failure = pmix->client->connect(&pmix->boot.rank, &pmix->boot.size);
    pmix_descriptors_adopt(before);
    has_failed = failure != NULL;
    if (failure)
        return FAIL(FROND_ERR_LAUNCH,
                    "cannot join the job that PMIX_NAMESPACE names (PMIx: %s); if that job has "
                    "ended, unset the PMIX_* variables or use `frond run -n N PROGRAM`",
                    failure);
    return FROND_OK;
}

int boot_open_pmix(const char *namespace, struct boot **boot)
{
    if (has_failed)
        return FAIL(FROND_ERR_LAUNCH, "this rank cannot join: it has already failed to start");
    int error = claim_rank(namespace);
    if (error)
        return error;
    struct pmix_boot *pmix = malloc(sizeof *pmix);
    if (!pmix)
        return FAIL_NOMEM("the bootstrap");
    *pmix = (struct pmix_boot){.boot.ops = &pmix_ops, .in_step = true};
    /* A rank whose settings are bad must say farewell without them. */
    setting_parse(boot_settings, boot_settings->initial, &pmix->seconds);
    error = connect_client(pmix);
    if (error)
        free(pmix);
    else
        *boot = &pmix->boot;
    return error;
}
