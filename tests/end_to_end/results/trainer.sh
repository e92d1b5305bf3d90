#!/bin/sh
# Stands in for training, with the parameters and metrics of the manual's examples.
# Usage: trainer.sh HIDDEN_SIZE LEARNING_RATE
exec awk -v size="$1" -v rate="$2" 'BEGIN {
    if (size == 128) {
        print "</script><img src=x onerror=window.injected=1> is out of memory"
        exit 3
    }
    score = 0.9 - 0.05 * (log(rate / 0.003) / log(10)) ^ 2
    for (step = 1; step <= 3; step++) {
        printf "wfhps: {\"step\": %d, \"roc_auc\": %.6f}\n", step, score - 0.3 / step
    }
    printf "wfhps: {\"roc_auc\": %.6f, \"accuracy\": %.6f}\n", score, 0.8 + size / 1000 - rate
}'
