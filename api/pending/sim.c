// Linked only while runtime/sim/ does not define sim_launch.
#include "runtime/sim/sim.h"

#include <stdio.h>

SimModule *sim_load(const char *ptx, char *message, size_t message_size) {
    (void)ptx;
    snprintf(message, message_size, "this build has no simulator");
    return NULL;
}

bool sim_launch(const SimModule *module, const SimLaunch *launch, char *message, size_t message_size) {
    (void)module, (void)launch, (void)message, (void)message_size;
    return false;
}

void sim_free(SimModule *module) {
    (void)module;
}
