/* Tells a host that has vanished from a peer that is idle, stopped or slow. */
#ifndef FROND_TRANSPORT_UCX_SILENCE_H
#define FROND_TRANSPORT_UCX_SILENCE_H

#include <netinet/tcp.h>
#include <stdint.h>

/* For how long the other host has failed to answer; 0 unless it has missed several chances. The age
 * of its last answer is not enough: with no data, or no room for any, it is seldom asked. */
static inline uint32_t silence_ms(const struct tcp_info *info)
{
    enum { MISSED_PROBES = 3, MISSED_RETRANSMISSIONS = 2 };
    uint32_t answer_age = info->tcpi_last_ack_recv;
    if (info->tcpi_state != TCP_ESTABLISHED)
        return 0;
    if (info->tcpi_probes > MISSED_PROBES)
        return answer_age;
    /* The timeout doubles with each retransmission. So the one before the last was half a timeout
     * before it, and the first transmission almost a whole one. */
    uint32_t timeout = info->tcpi_rto / 1000;
    uint32_t last_try_age = info->tcpi_last_data_sent;
    if (info->tcpi_retransmits < MISSED_RETRANSMISSIONS ||
        answer_age <= last_try_age + timeout / 8 * 5)
        return 0;
    uint32_t first_try_age = last_try_age + timeout;
    return answer_age < first_try_age ? answer_age : first_try_age;
}

#endif
