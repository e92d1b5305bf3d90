// How parameters appear as columns of the store's views.
#pragma once

#include "common/experiment/experiment.h"
#include "master/store/fields.h"

// The column's name for each parameter field, as an array of texts. It is the parameter's own,
// with "param_" before it where SQL would confuse that with another column. The caller deletes it.
ALLOCATES cJSON *parameter_column_names(const Fields *fields, const Goals *goals);

// Shows each parameter's default for the trials that ran before it was added. Their JSON stays as
// it is, so that a mistaken default can be corrected.
void parameter_columns_fill_defaults(Database *database, const Fields *fields, const Space *space);
