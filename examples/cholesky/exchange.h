/* All the communication of the example. An error ends the job. */
#ifndef CHOLESKY_EXCHANGE_H
#define CHOLESKY_EXCHANGE_H

#include <stdbool.h>
#include <stddef.h>

enum exchange_method { EXCHANGE_MULTICAST, EXCHANGE_SEND_LOOPS };

/* The ranks that need a tile, most urgent first. */
struct audience {
    int *ranks;
    int *priorities;
    size_t count;
};

void exchange_open(void);
void exchange_close(void);
int exchange_rank(void);
int exchange_size(void);

void exchange_barrier(void);
void exchange_sum(double *values, size_t count);

/* Starts sending a tile. Its data must stay unchanged until exchange_close. */
void exchange_send(enum exchange_method method, const struct audience *to, size_t tile,
                   const double *data, size_t bytes);

/* Announces how many tiles will arrive, and the size of the largest. */
void exchange_expect(size_t count, size_t max_bytes);

/* The data of a tile that has arrived, for the caller to free. NULL if there is none yet and `wait`
 * is false, or none is left to come. Also moves the sends along. */
double *exchange_receive(bool wait, size_t *tile);

#endif
