#include "transport/build_id.h"

#include "common/base/hash.h"
#include "common/os/process.h"

#include <stdio.h>

uint32_t build_id(void) {
    uint64_t hash = hash_text(0, WFHPS_VERSION);
    FILE *program = fopen(PROCESS_OWN_PROGRAM, "re");
    if (program != NULL) {
        char bytes[65536];
        for (size_t count; (count = fread(bytes, 1, sizeof bytes, program)) > 0;) {
            hash = hash_bytes(hash, bytes, count);
        }
        fclose(program);
    }
    return (uint32_t)hash | 1;
}
