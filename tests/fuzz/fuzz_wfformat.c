// A WfFormat file that loads must give a sound run.
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    harness_read_run(harness_file(bytes, size));
    return 0;
}
