// Small simulated data sets for the detector's tests.
#pragma once

#include "model/workflow/detector/corpus.h"

// `data` and `model` are written as for test_json.
ALLOCATES Dataset *test_dataset(const char *data);
DetectorSettings test_settings(DetectorKind kind, const char *model);
// 100 runs of 12 jobs with strong faults, prepared with these settings.
ALLOCATES Corpus *test_corpus(DetectorKind kind, const char *model);
