#include "factor.h"

#include "fail.h"
#include "tasks.h"

#include <sys/queue.h>

/* How far a tile has come, on this rank. */
struct state {
    struct tile *tile;
    /* Its final data is here, or has been. */
    bool finished;
    /* For a tile of ours: the next step, and its place among those that can run. */
    int step;
    bool queued;
    STAILQ_ENTRY(state) link;
    /* For another rank's: the tasks here that have yet to read it. */
    int uses;
};

STAILQ_HEAD(queue, state);

struct scheduler {
    struct matrix *matrix;
    enum exchange_method method;
    struct state *states;
    /* One queue for each level. Those below `first_level` are empty. */
    struct queue *ready;
    int first_level;
    size_t unfinished;
    struct audience audience;
    bool *in_audience;
    struct traffic traffic;
};

static size_t number_of(const struct scheduler *scheduler, const struct tile *tile)
{
    return (size_t)(tile - scheduler->matrix->tile);
}

static struct state *state_of(const struct scheduler *scheduler, const struct tile *tile)
{
    return &scheduler->states[number_of(scheduler, tile)];
}

static void queue_if_ready(struct scheduler *scheduler, struct state *state)
{
    if (state->queued || state->finished || !matrix_owns(scheduler->matrix, state->tile))
        return;
    struct tile *inputs[2];
    for (int i = task_inputs(scheduler->matrix, state->tile, state->step, inputs); i-- > 0;)
        if (!state_of(scheduler, inputs[i])->finished)
            return;
    int level = task_level(state->tile, state->step);
    STAILQ_INSERT_TAIL(&scheduler->ready[level], state, link);
    state->queued = true;
    if (level < scheduler->first_level)
        scheduler->first_level = level;
}

static struct state *next_ready(struct scheduler *scheduler)
{
    for (; scheduler->first_level < task_levels(scheduler->matrix); scheduler->first_level++) {
        struct queue *queue = &scheduler->ready[scheduler->first_level];
        struct state *state = STAILQ_FIRST(queue);
        if (state) {
            STAILQ_REMOVE_HEAD(queue, link);
            state->queued = false;
            return state;
        }
    }
    return NULL;
}

static void mark_finished(struct scheduler *scheduler, struct state *state)
{
    state->finished = true;
    const struct tile *reader;
    for (int n = 0; (reader = task_reader(scheduler->matrix, state->tile, n)); n++)
        queue_if_ready(scheduler, state_of(scheduler, reader));
}

/* A rank is as urgent as its first reader. That is one task of the graph, which with ranks to spare
 * would run at about the sum of its row, column and step. */
static void send_to_readers(struct scheduler *scheduler, const struct tile *tile)
{
    const struct matrix *matrix = scheduler->matrix;
    struct audience *audience = &scheduler->audience;
    const struct tile *reader;
    for (int n = 0; (reader = task_reader(matrix, tile, n)); n++) {
        int rank = matrix_owner(matrix, reader);
        if (rank == matrix->rank || scheduler->in_audience[rank])
            continue;
        scheduler->in_audience[rank] = true;
        audience->ranks[audience->count] = rank;
        audience->priorities[audience->count++] = -(reader->row + reader->column + tile->column);
    }
    exchange_send(scheduler->method, audience, number_of(scheduler, tile), tile->data,
                  matrix_bytes(matrix, tile));
    while (audience->count > 0)
        scheduler->in_audience[audience->ranks[--audience->count]] = false;
}

static void release_inputs(struct scheduler *scheduler, const struct state *state)
{
    struct tile *inputs[2];
    for (int i = task_inputs(scheduler->matrix, state->tile, state->step, inputs); i-- > 0;) {
        if (matrix_owns(scheduler->matrix, inputs[i]) || --state_of(scheduler, inputs[i])->uses > 0)
            continue;
        free(inputs[i]->data);
        inputs[i]->data = NULL;
        scheduler->traffic.held--;
    }
}

static void run_step(struct scheduler *scheduler, struct state *state)
{
    task_run(scheduler->matrix, state->tile, state->step);
    release_inputs(scheduler, state);
    if (state->step++ < state->tile->column) {
        queue_if_ready(scheduler, state);
        return;
    }
    send_to_readers(scheduler, state->tile);
    mark_finished(scheduler, state);
    scheduler->unfinished--;
}

static bool receive_tile(struct scheduler *scheduler, bool wait)
{
    size_t number;
    double *data = exchange_receive(wait, &number);
    if (!data)
        return false;
    struct state *state = &scheduler->states[number];
    if (state->finished || state->uses == 0)
        fail("the factorization FAILED", "a tile arrived twice, or where it is not needed");
    state->tile->data = data;
    mark_finished(scheduler, state);
    struct traffic *traffic = &scheduler->traffic;
    traffic->received++;
    if (++traffic->held > traffic->most_held)
        traffic->most_held = traffic->held;
    return true;
}

static int count_local_readers(const struct matrix *matrix, const struct tile *tile)
{
    int count = 0;
    const struct tile *reader;
    for (int n = 0; (reader = task_reader(matrix, tile, n)); n++)
        count += matrix_owns(matrix, reader);
    return count;
}

static void plan(struct scheduler *scheduler)
{
    const struct matrix *matrix = scheduler->matrix;
    size_t expected = 0;
    for (size_t i = 0; i < matrix->tile_count; i++) {
        struct state *state = &scheduler->states[i];
        state->tile = &matrix->tile[i];
        if (matrix_owns(matrix, state->tile))
            scheduler->unfinished++;
        else
            state->uses = count_local_readers(matrix, state->tile);
        expected += state->uses > 0;
    }
    for (int level = 0; level < task_levels(matrix); level++)
        STAILQ_INIT(&scheduler->ready[level]);
    queue_if_ready(scheduler, &scheduler->states[0]);
    exchange_expect(expected, matrix_bytes(matrix, matrix_tile(matrix, 0, 0)));
}

static struct scheduler create_scheduler(struct matrix *matrix, enum exchange_method method)
{
    size_t ranks = (size_t)exchange_size();
    return (struct scheduler){
        .matrix = matrix,
        .method = method,
        .states = allocated(calloc(matrix->tile_count, sizeof(struct state))),
        .ready = allocated(calloc((size_t)task_levels(matrix), sizeof(struct queue))),
        .audience.ranks = allocated(calloc(ranks, sizeof(int))),
        .audience.priorities = allocated(calloc(ranks, sizeof(int))),
        .in_audience = allocated(calloc(ranks, sizeof(bool))),
    };
}

static void destroy_scheduler(struct scheduler *scheduler)
{
    free(scheduler->in_audience);
    free(scheduler->audience.priorities);
    free(scheduler->audience.ranks);
    free(scheduler->ready);
    free(scheduler->states);
}

struct traffic factor(struct matrix *matrix, enum exchange_method method)
{
    struct scheduler scheduler = create_scheduler(matrix, method);
    plan(&scheduler);
    while (scheduler.unfinished > 0) {
        /* Arrivals come first: they may free a task that is more urgent than those queued. */
        while (receive_tile(&scheduler, false))
            continue;
        struct state *state = next_ready(&scheduler);
        if (state)
            run_step(&scheduler, state);
        else if (!receive_tile(&scheduler, true))
            fail("the factorization FAILED", "tasks are left, but no tile is to come");
    }
    destroy_scheduler(&scheduler);
    return scheduler.traffic;
}
