/* Matches the calls that ranks have posted, and moves their data. */
#ifndef STANDIN_EXCHANGE_H
#define STANDIN_EXCHANGE_H

#include "clique.h"

/* Posts one group, and carries out what that completes. False if the clique is busy. */
bool exchange_post(const struct seat *seat, const struct call *calls, int count, bool captured);
/* Whether all that this rank posted is done. */
bool exchange_done(const struct seat *seat);

#endif
