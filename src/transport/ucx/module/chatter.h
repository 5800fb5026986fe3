/* UCX's log, which would otherwise go to standard output. It goes to standard error instead, unless
 * UCX_LOG_FILE is set. An error within one of our calls is kept, to explain the failure. */
#ifndef FROND_TRANSPORT_UCX_CHATTER_H
#define FROND_TRANSPORT_UCX_CHATTER_H

/* The first error since it was last emptied. */
struct complaint {
    char text[160];
};

/* Lasts as long as the process. */
void chatter_divert(void);

/* Where this thread's errors go. Not NULL only while it is inside UCX on our behalf. */
extern _Thread_local struct complaint *chatter_listener;

#endif
