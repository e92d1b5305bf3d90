#include "cli/command.h"

extern const Command init_command;
extern const Command check_command;
extern const Command search_command;
extern const Command status_command;
extern const Command logs_command;
extern const Command add_command;
extern const Command extend_command;
extern const Command stop_command;
extern const Command retry_command;
extern const Command exclude_command;
extern const Command best_command;
extern const Command pareto_command;
extern const Command confirm_command;
extern const Command query_command;
extern const Command importance_command;
extern const Command report_command;
extern const Command export_command;
extern const Command train_command;
extern const Command detect_command;
extern const Command explain_command;
extern const Command simulate_command;
extern const Command convert_command;
extern const Command monitor_command;
extern const Command schema_command;
extern const Command worker_command;
extern const Command evaluate_command;
extern const Command propose_command;

const Command *const commands[] = {
    &init_command,     &check_command,    &search_command,     &status_command,
    &logs_command,     &add_command,      &extend_command,     &stop_command,
    &retry_command,    &exclude_command,  &best_command,       &pareto_command,
    &confirm_command,  &query_command,    &importance_command, &report_command,
    &export_command,   &train_command,    &detect_command,     &explain_command,
    &simulate_command, &convert_command,  &monitor_command,    &schema_command,
    &worker_command,   &evaluate_command, &propose_command,    NULL,
};
