// Writes a search's finished trials in the formats of DeepHyper and Optuna.
#pragma once

#include "master/results/results.h"

typedef enum { EXPORT_DEEPHYPER, EXPORT_OPTUNA } ExportFormat;

// By ExportFormat, NULL-terminated.
extern const char *const export_format_names[];

// The file appears whole or not at all.
bool export_write(Results *results, ExportFormat format, const char *path, Error *error);
