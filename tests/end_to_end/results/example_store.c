#include "tests/end_to_end/results/example_store.h"

ShellResult search_example(const char *options) {
    write_json("e.json",
               "{'model': {'type': 'command', 'run': ['sh', '" RESULTS_FOLDER "/trainer.sh',"
               "  '{hidden_size}', '{learning_rate}']},"
               " 'space': {'hidden_size': {'type': 'ordinal', 'values': [16, 32, 64, 128]},"
               "  'learning_rate': {'type': 'float', 'low': 1e-5, 'high': 0.1, 'log': true}},"
               " 'objectives': {'roc_auc': 'maximize', 'accuracy': 'maximize'},"
               " 'search': {'surrogate': 'random', 'trials': 30}}");
    return shell_run(SEARCH " --workers 1 %s", options);
}
