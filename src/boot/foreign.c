/* Recognizes other launchers by their variables, so that N processes never each run as rank 0 of 1.
 */
#include "base/error.h"
#include "boot/methods.h"

#include <stdlib.h>

struct sign {
    const char *variable, *launcher;
};

static const struct sign job_sizes[] = {
    {"OMPI_COMM_WORLD_SIZE", "Open MPI's mpirun"},
    {"MV2_COMM_WORLD_SIZE", "MVAPICH's launcher"},
    {"PMI_SIZE", "a PMI launcher such as MPICH's mpiexec"},
    {"JSM_NAMESPACE_SIZE", "jsrun"},
};

/* Not SLURM_NTASKS, which is also set for a batch script that runs the program once. */
static const struct sign step_size = {"SLURM_STEP_NUM_TASKS", "Slurm's srun"};

/* Launchers that may tell a process its rank and keep the job's size to themselves. */
static const struct sign ranks[] = {
    {"PMIX_RANK", "a launcher"},  {"PMI_RANK", "a PMI launcher"},  {"PMI_ID", "a PMI launcher"},
    {"PALS_RANKID", "Cray PALS"}, {"ALPS_APP_PE", "Cray's aprun"},
};

/* Slurm numbers its batch, extern and interactive steps from here up. Each is a single process. */
#define SLURM_FIRST_SPECIAL_STEP 0xfffffff0LL

/* -1 if the variable is not set. */
static long long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text && *text ? strtoll(text, NULL, 10) : -1;
}

static const struct sign *first_from(const struct sign *signs, size_t count, long long least)
{
    for (size_t i = 0; i < count; i++)
        if (number_in(signs[i].variable) >= least)
            return &signs[i];
    return NULL;
}

static bool in_srun_step(void)
{
    long long step = number_in("SLURM_STEP_ID");
    return number_in(step_size.variable) >= 1 && step >= -1 && step < SLURM_FIRST_SPECIAL_STEP;
}

/* An mpirun's word counts before Slurm's, since it starts its own daemons as a step. */
static const struct sign *sign_of_several(void)
{
    const struct sign *sign = first_from(job_sizes, COUNT_OF(job_sizes), 2);
    if (sign || first_from(job_sizes, COUNT_OF(job_sizes), 1))
        return sign;
    if (!in_srun_step())
        return first_from(ranks, COUNT_OF(ranks), 0);
    return number_in(step_size.variable) > 1 ? &step_size : first_from(ranks, COUNT_OF(ranks), 1);
}

/* Hydra has no PMIx server, but its ranks inherit the variables of an srun that starts its proxies.
 */
static bool under_hydra(void)
{
    return number_in("PMI_SIZE") >= 1 && number_in("MPI_LOCALNRANKS") >= 1;
}

const char *boot_find_pmix_launch(void)
{
    const char *namespace = getenv("PMIX_NAMESPACE");
    return namespace && *namespace && sign_of_several() && !under_hydra() ? namespace : NULL;
}

int boot_refuse_foreign_launch(void)
{
    const struct sign *sign = sign_of_several();
    if (!sign)
        return FROND_OK;
    return FAIL(FROND_ERR_LAUNCH,
                "this process was started by %s (%s=%lld) with no PMIx server; start the job with "
                "`frond run -n N PROGRAM`, `srun --mpi=pmix` or Open MPI's mpirun, or use "
                "`frond run -n 1 PROGRAM` to make each process a job of its own",
                sign->launcher, sign->variable, number_in(sign->variable));
}
