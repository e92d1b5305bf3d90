#include "model/scores.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const classification_metrics[] = {
    "accuracy", "balanced_accuracy", "precision", "recall", "f1",
    "roc_auc",  "average_precision", "loss",      NULL,
};

// An integer that is lower where the score is higher.
static uint32_t descending_key(float score) {
    score += 0.0F; // -0 ties with 0
    uint32_t bits;
    memcpy(&bits, &score, sizeof bits);
    return bits >> 31 ? bits : ~bits & 0x7fffffffU;
}

// A radix sort, since this runs on every validation job after every epoch.
static void sort_keys(uint32_t *keys, uint32_t *spare, size_t count) {
    for (int shift = 0; shift < 32; shift += 8) {
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++) {
            starts[((keys[i] >> shift) & 255) + 1]++;
        }
        for (int digit = 0; digit < 256; digit++) {
            starts[digit + 1] += starts[digit];
        }
        for (size_t i = 0; i < count; i++) {
            spare[starts[(keys[i] >> shift) & 255]++] = keys[i];
        }
        uint32_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
}

// Lowers the threshold through each distinct score of a positive.
static RankScores sweep(const uint32_t *positives, size_t positive_count, const uint32_t *negatives,
                        size_t negative_count) {
    double pairs_won = 0;
    double precision_sum = 0;
    size_t above = 0;
    for (size_t found = 0; found < positive_count;) {
        uint32_t key = positives[found];
        size_t first = found;
        while (found < positive_count && positives[found] == key) {
            found++;
        }
        while (above < negative_count && negatives[above] < key) {
            above++;
        }
        size_t reached = above;
        while (reached < negative_count && negatives[reached] == key) {
            reached++;
        }
        double tied = (double)(found - first);
        pairs_won += tied * ((double)negative_count - (double)(above + reached) / 2);
        precision_sum += tied * (double)found / (double)(found + reached);
        above = reached;
    }
    return (RankScores){pairs_won / (double)positive_count / (double)negative_count,
                        precision_sum / (double)positive_count};
}

RankScores scores_rank(const float *scores, const bool *positive, size_t count) {
    // Positives fill the keys from the front, and negatives from the back.
    uint32_t *keys = memory_new(2 * count, sizeof *keys);
    size_t positives = 0;
    size_t negatives = 0;
    bool ordered = true;
    for (size_t i = 0; i < count; i++) {
        ordered &= !isnan(scores[i]);
        keys[positive[i] ? positives++ : count - ++negatives] = descending_key(scores[i]);
    }
    RankScores result = {NAN, NAN};
    if (ordered && positives > 0 && negatives > 0) {
        sort_keys(keys, keys + count, positives);
        sort_keys(keys + positives, keys + count, negatives);
        result = sweep(keys, positives, keys + positives, negatives);
    }
    free(keys);
    return result;
}

static double share(long part, long whole) {
    return whole > 0 ? (double)part / (double)whole : 0;
}

HitScores scores_hits(long true_positives, long false_positives, long false_negatives) {
    return (HitScores){
        .precision = share(true_positives, true_positives + false_positives),
        .recall = share(true_positives, true_positives + false_negatives),
        .f1 = share(2 * true_positives, 2 * true_positives + false_positives + false_negatives),
    };
}

int scores_verdict(const float *probabilities, int class_count) {
    int best = 0;
    for (int c = 1; c < class_count; c++) {
        best = probabilities[c] > probabilities[best] ? c : best;
    }
    return best;
}

void scores_confuse(const Predictions *predictions, long (*confusion)[ASSESSMENT_MAX_CLASSES]) {
    int classes = predictions->class_count;
    for (size_t i = 0; i < predictions->count; i++) {
        if (predictions->labels[i] >= 0) {
            int verdict = scores_verdict(predictions->probabilities + i * classes, classes);
            confusion[predictions->labels[i]][verdict]++;
        }
    }
}

static double scores_loss(const Predictions *predictions) {
    const float floor = 1e-7F; // so that one certain mistake does not make the loss infinite
    double sum = 0;
    long count = 0;
    for (size_t i = 0; i < predictions->count; i++) {
        if (predictions->labels[i] >= 0) {
            float p =
                predictions->probabilities[i * predictions->class_count + predictions->labels[i]];
            sum -= logf(p < floor ? floor : p);
            count++;
        }
    }
    return sum / (double)count;
}

static RankScores rank_class(const Predictions *predictions, int class) {
    float *scores = memory_new(predictions->count, sizeof *scores);
    bool *positive = memory_new(predictions->count, sizeof *positive);
    size_t count = 0;
    for (size_t i = 0; i < predictions->count; i++) {
        if (predictions->labels[i] >= 0) {
            scores[count] = predictions->probabilities[i * predictions->class_count + class];
            positive[count++] = predictions->labels[i] == class;
        }
    }
    RankScores result = scores_rank(scores, positive, count);
    free(scores);
    free(positive);
    return result;
}

typedef struct {
    double sum;
    int count;
} Mean;

static void mean_add(Mean *mean, double value) {
    mean->sum += value;
    mean->count++;
}

static double mean_of(Mean mean) {
    return mean.count > 0 ? mean.sum / mean.count : NAN;
}

void scores_classify(const Predictions *predictions, Metrics *metrics) {
    int classes = predictions->class_count;
    long confusion[ASSESSMENT_MAX_CLASSES][ASSESSMENT_MAX_CLASSES] = {{0}};
    scores_confuse(predictions, confusion);

    long correct = 0;
    long total = 0;
    Mean balanced = {0}, precision = {0}, recall = {0}, f1 = {0}, roc = {0}, average = {0};
    for (int c = 0; c < classes; c++) {
        long actual = 0;
        long predicted = 0;
        for (int other = 0; other < classes; other++) {
            actual += confusion[c][other];
            predicted += confusion[other][c];
        }
        long found = confusion[c][c];
        HitScores hits = scores_hits(found, predicted - found, actual - found);
        correct += found;
        total += actual;
        if (actual > 0) {
            mean_add(&balanced, hits.recall);
        }
        if (classes == 2 ? c == 1 : actual + predicted > 0) {
            mean_add(&precision, hits.precision);
            mean_add(&recall, hits.recall);
            mean_add(&f1, hits.f1);
        }
        if (classes == 2 ? c == 1 : actual > 0) {
            RankScores rank = rank_class(predictions, c);
            mean_add(&roc, rank.roc_auc);
            mean_add(&average, rank.average_precision);
        }
    }
    metrics_set(metrics, "accuracy", (double)correct / (double)total);
    metrics_set(metrics, "balanced_accuracy", mean_of(balanced));
    metrics_set(metrics, "precision", mean_of(precision));
    metrics_set(metrics, "recall", mean_of(recall));
    metrics_set(metrics, "f1", mean_of(f1));
    metrics_set(metrics, "roc_auc", mean_of(roc));
    metrics_set(metrics, "average_precision", mean_of(average));
    metrics_set(metrics, "loss", scores_loss(predictions));
}
