// Faults injected into normal rows, to judge a model where nobody has labelled any. A model that
// copies its input reconstructs them as well as the rest, and so cannot find them.
#pragma once

#include "model/telemetry/input/series.h"

// A copy of the rows from `from` up to `to`, about a tenth of them faulty in one of `columns`
// and labelled so. Rows that were already labelled as anomalous lose their label. The caller frees
// the copy.
Series inject_faults(const Series *rows, int from, int to, const int *columns, int column_count,
                     uint64_t seed);
