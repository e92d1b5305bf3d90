// `wfhps worker`: takes trials from the socket on its standard input and supervises them. When the
// other side goes away, however that happens, it ends every process that its trials started.
#pragma once

#include "common/base/error.h"

bool worker_run(Error *error);
