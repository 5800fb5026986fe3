/* Taking one measurement of a case. Every call is collective. */
#ifndef BENCH_SAMPLE_H
#define BENCH_SAMPLE_H

#include "case.h"

struct sampler {
    const struct job *job;
    uint64_t next_iteration;
    /* Seconds for an iteration when last measured, or 0. All ranks have the same value, and so
     * agree on the length of each batch without a word in the timed loop. */
    double pace;
};

struct sample {
    double value;
    const char *unit;
    uint64_t iterations;
};

struct sample take_sample(struct sampler *sampler);

#endif
