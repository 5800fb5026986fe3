/* The promises that are hard to keep across relays, each in the situation that strains it. */
#include "sim/directed/errand.h"

int main(void)
{
    int failures = test_delivery();
    failures += test_memory();
    failures += test_priority();
    return failures + test_damage();
}
