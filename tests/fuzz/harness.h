// What the libFuzzer harnesses share.
#pragma once

#include "common/base/error.h"

#include <stddef.h>
#include <stdint.h>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// The path of a file in memory that holds these bytes, until the next call.
const char *harness_file(const void *bytes, size_t size);
// The same for a safetensors file, with the length of its header put right and without its
// checksum, so that a changed file reaches the code behind them.
const char *harness_model_file(const void *bytes, size_t size);

#define harness_require(condition) ((condition) ? (void)0 : harness_fail(#condition))
_Noreturn void harness_fail(const char *condition);

// A refusal must say why.
void harness_require_message(const Error *error);

// Reads a Pegasus or WfFormat run, which must be refused, or else have known states and values
// within the limit.
void harness_read_run(const char *path);
