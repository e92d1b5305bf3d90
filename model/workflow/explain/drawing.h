// An explanation drawn on the DAG, or on the part of it that is in scope: the more important a job
// or an edge, the deeper its colour. Both leave errors on the stream.
#pragma once

#include "model/workflow/explain/explanation.h"

#include <stdio.h>

void drawing_write_svg(const Explanation *explanation, const char *title, FILE *out);
void drawing_write_dot(const Explanation *explanation, const char *title, FILE *out);
