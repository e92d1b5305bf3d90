// Reads telemetry files into a text that tests compare: "NODE/FEATURE@TIME=VALUE " for each sample,
// as far as 2 kB, or else the error. It is valid until the next call.
#pragma once

const char *read_matching(const char *pattern, const char *data_json);
// The files *.csv*.
const char *read_files(const char *data_json);
// Writes t.csv first.
const char *read_one(const char *text, const char *data_json);
