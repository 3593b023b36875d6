// Fuzzes the simulator. An input is tried as a whole module, and as the body of a kernel.
#include "tests/fuzz/fuzz.h"
#include "tests/unit/sim_trial.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    Trial trial;
    start_pattern_trial(&trial, text);
    char message[sizeof trial.message];
    sim_free(sim_load(text, message, sizeof message));
    run_trial(&trial, text);
    free(text);
    return 0;
}
