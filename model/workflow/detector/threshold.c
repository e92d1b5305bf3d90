#include "model/workflow/detector/threshold.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/statistics/ranking.h"
#include "model/workflow/runs/formats/run_format.h"
#include "model/workflow/runs/job_match.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    double *scores;
    const char **names;
    int count;
} HeldOutRuns;

// How fast the upper tail thins out, were it exponential: from the median to the fourth quintile.
static double tail_scale(const double *scores, int count) {
    const double least = 0.5;
    double rise = scores[(count - 1) * 4 / 5] - scores[(count - 1) / 2];
    return fmax(rise / log(0.5 / 0.2), least);
}

// A new run outscores the kth highest of n with a chance of k / (n + 1), on average over training
// sets (conformal prediction). Aiming lower keeps most sets within the allowed share, and lower
// still if runs were left out, since those may have been normal after all.
Threshold threshold_from_scores(const double *scores, int count, double false_alarms) {
    const double bad_share = 0.15;
    const double margin = 0.05;
    double scale = tail_scale(scores, count);
    double fence = scores[(count - 1) / 2] + scale * log(5.0 * count);
    int most_bad = (int)fmax(bad_share * count, 1);
    int kept = count;
    while (kept > count - most_bad && kept > 1 && scores[kept - 1] > fence) {
        kept--;
    }
    double rank = (kept + 1) * false_alarms * (kept < count ? 0.5 : 0.7);
    double score = scores[kept - 1] - scale * log(rank);
    if (rank >= 1) {
        const double *above = &scores[kept - (int)rank];
        score = above[0] - (rank - floor(rank)) * (above[0] - above[-1]);
    }
    return (Threshold){score + margin, kept};
}

static double score_run(Detector *detector, const SubsetRun *member) {
    float *inputs = detector_encode(detector, member->workflow, member->run->features);
    float *probabilities = detector_predict(detector, &(EncodedRun){member->workflow, inputs}, 1);
    int cases = detector_case_count(detector, member->workflow);
    double highest = log((double)FLT_MIN);
    for (int c = 0; c < cases; c++) {
        const float *own = probabilities + c * detector->output_count;
        if (cases == 1 || member->job_labels[c] != LABEL_LEFT_OUT) {
            double fault = detector_verdict(detector, own).probability;
            highest = fmax(highest, log(fault / fmaxf(own[CLASS_NORMAL], FLT_MIN)));
        }
    }
    free(probabilities);
    free(inputs);
    return highest;
}

static void score_part(HeldOutRuns *runs, Corpus *corpus, SplitPart part, int workflow) {
    int count;
    const SubsetRun *members = subset_workflow(&corpus->sources.parts[part], workflow, &count);
    for (int m = 0; m < count; m++) {
        runs->names[runs->count] = members[m].run->name;
        runs->scores[runs->count++] = score_run(corpus->detector, &members[m]);
    }
}

static void report(const char *workflow, const HeldOutRuns *runs, Threshold threshold,
                   double false_alarms) {
    int *order = ranking_order(runs->scores, runs->count);
    NameList bad = {0};
    for (int i = runs->count - 1; i >= threshold.kept; i--) {
        char *run = run_format_run_path(runs->names[order[i]]);
        name_list_add(&bad, path_name(run));
        free(run);
    }
    if (bad.count > 0) {
        char *names = name_list_describe(&bad);
        log_note("Left out of the threshold, as far from the other runs: %s.", names);
        free(names);
    }
    if ((threshold.kept + 1) * false_alarms >= 1) {
        log_note("Set the threshold of %s on %d held-out runs, for at most %g%% false alarms.",
                 workflow, threshold.kept, 100 * false_alarms);
    } else {
        log_warning("the threshold of %s rests on only %d held-out runs, too few to support %g%% "
                    "false alarms: up to %.0f%% of normal runs may be flagged, and weak faults "
                    "will be missed; it takes %.0f runs or more",
                    workflow, threshold.kept, 100 * false_alarms, 100.0 / (threshold.kept + 1),
                    ceil(1 / false_alarms - 1));
    }
    free(bad.text);
    free(order);
}

void threshold_set(Corpus *whole, Corpus *const *folds, int fold_count) {
    Detector *detector = whole->detector;
    double false_alarms = detector->settings.task.false_alarms;
    for (int w = 0; w < detector->workflow_count; w++) {
        int most = whole->dataset->workflows[w].run_count;
        HeldOutRuns runs = {memory_new(most, sizeof(double)), memory_new(most, sizeof(char *)), 0};
        for (int f = 0; f < fold_count; f++) {
            score_part(&runs, folds[f], PART_VALIDATION, w);
        }
        score_part(&runs, whole, PART_TEST, w);
        if (runs.count > 0) {
            double *sorted = ranking_sorted(runs.scores, runs.count);
            Threshold threshold = threshold_from_scores(sorted, runs.count, false_alarms);
            detector->workflows[w].normal_odds = exp(fmin(fmax(threshold.log_odds, 0), 60));
            report(detector->workflows[w].name, &runs, threshold, false_alarms);
            free(sorted);
        }
        free(runs.scores);
        free(runs.names);
    }
}
