// Reads trials from a table with one in each row: a plain CSV of parameters and metrics,
// DeepHyper's results.csv, or Optuna's trials_dataframe() saved as CSV.
#pragma once

#include "master/exchange/importer.h"

bool trial_table_read(Importer *importer, const char *path, Error *error);
