#include "model/workflow/detector/settings.h"

const char *const detector_kind_names[] = {"gcn", "forest", NULL};
const char *const keep_names[] = {"last", "loss", "accuracy", "balanced_accuracy", "roc_auc", NULL};

#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})
// NOLINTBEGIN(bugprone-macro-parentheses): offsetof allows no parentheses in a designator.
#define KEY(group, field, kind)                                                                    \
    .name = #field, .type = (kind), .offset = offsetof(DetectorSettings, group.field)
// NOLINTEND(bugprone-macro-parentheses)

// The first four decide what is validated, so trials that differed in them could not be compared.
// clang-format off
#define SHARED_SETTINGS                                                                            \
    {KEY(task, level, SETTING_CHOICE), CHOICES("node", "graph"), .flags = SETTING_FIXED,           \
     .help = "Judge each job (node, the default) or each run (graph)."},                           \
    {KEY(task, classes, SETTING_CHOICE), CHOICES("binary", "multi"), .flags = SETTING_FIXED,       \
     .help = "Score normal against anomalous (binary, the default) or each cause (multi)."},       \
    {KEY(task, split, SETTING_CHOICE), CHOICES("run", "job", "group"), .flags = SETTING_FIXED,     \
     .help = "Split the data by run (the default), by job as the paper does, or by group, which "  \
             "keeps together the runs that were collected together."},                             \
    {KEY(task, folds, SETTING_INT), .low = 1, .high = DETECTOR_MAX_FOLDS, .flags = SETTING_FIXED,  \
     .help = "Cross-validate on this many folds of all but the test data (default 1, which is "    \
             "one validation part; 4 without labels)."},                                           \
    {KEY(task, false_alarms, SETTING_FLOAT), .low = 0.001, .high = 0.5,                            \
     .flags = SETTING_FIXED | SETTING_NEUTRAL,                                                     \
     .help = "Without labels: the share of normal runs that may be flagged (default 0.05)."},      \
    {KEY(task, learn_causes, SETTING_BOOL),                                                        \
     .help = "Have a binary model learn the causes too, so that it names them (default true)."},   \
    {KEY(task, class_weights, SETTING_CHOICE), CHOICES("none", "paper", "sqrt", "balanced"),       \
     .help = "How much more a rare class counts in training (default none)."},                     \
    {KEY(features, scaling, SETTING_CHOICE), CHOICES("minmax", "standard", "log"),                 \
     .help = "How each feature is scaled (default log: standardised logarithms)."},                \
    {KEY(features, derived_features, SETTING_BOOL),                                                \
     .help = "Add each job's overhead, CPU share and transfer rates (default true)."},             \
    {KEY(features, z_scores, SETTING_BOOL),                                                        \
     .help = "Add each feature's z-score among the same job's training runs (default true)."},     \
    {KEY(features, ranks, SETTING_BOOL),                                                           \
     .help = "Add each feature's rank among the same job's training runs (default true; false "    \
             "without labels)."},                                                                  \
    {KEY(features, peer_scores, SETTING_BOOL),                                                     \
     .help = "Add how each z-score differs from those of like jobs in the run (default true)."},   \
    {KEY(features, robust_scores, SETTING_BOOL),                                                   \
     .help = "Clip outliers in what the z-scores are taken from (default false; true without "     \
             "labels)."},                                                                          \
    {KEY(features, reference, SETTING_CHOICE), CHOICES("all", "normal"),                           \
     .help = "The training runs that z-scores and ranks compare with (default normal)."}
// clang-format on

const Setting gcn_settings[] = {
    {SETTING(DetectorSettings, preset, SETTING_CHOICE), CHOICES("default", "paper"),
     .help = "The defaults of the other settings; paper gives the published model and training."},
    SHARED_SETTINGS,
    {KEY(network, hidden_size, SETTING_INT), .low = 1, .high = 1024,
     .help = "The width of every layer (default 64)."},
    {KEY(network, layers, SETTING_INT), .low = 1, .high = GCN_MAX_LAYERS,
     .help = "Graph convolutions (default 2)."},
    {KEY(network, edges, SETTING_CHOICE), CHOICES("down", "up", "both", "separate"),
     .help = "Whom a job hears: parents, children, both (the default), or each by own weights."},
    {KEY(network, skip, SETTING_CHOICE), CHOICES("none", "identity", "learned"),
     .help = "What a layer adds of the job's own input (default learned)."},
    {KEY(network, pooling, SETTING_CHOICE), CHOICES("none", "mean", "max", "both"),
     .help = "How a run's jobs are pooled for the head (default both); graph level takes none as "
             "mean."},
    {KEY(network, job_vectors, SETTING_BOOL),
     .help = "Learn a vector for each job (default true)."},
    {KEY(network, ensemble, SETTING_INT), .low = 1, .high = DETECTOR_MAX_NETWORKS,
     .help = "Networks that are trained side by side and averaged (default 1)."},
    {KEY(training, epochs, SETTING_INT), .low = 1, .high = 1e6,
     .help = "Passes over the training runs (default 60)."},
    {KEY(training, batch_size, SETTING_INT), .low = 0, .high = 1e9,
     .help = "Runs for each step, or 0 for all of them (default 16)."},
    {KEY(training, learning_rate, SETTING_FLOAT), .low = 0, .high = 10,
     .help = "The optimiser's largest step size (default 0.005)."},
    {KEY(training, schedule, SETTING_CHOICE), CHOICES("constant", "cosine"),
     .help = "How the learning rate changes (default cosine, after a short warm-up)."},
    {KEY(training, weight_decay, SETTING_FLOAT), .low = 0, .high = 100,
     .help = "The L2 penalty that joins the gradient, as in Adam (default 0)."},
    {KEY(training, decoupled_decay, SETTING_FLOAT), .low = 0, .high = 100,
     .help = "The decay that shrinks the weights directly, as in AdamW (default 0.5)."},
    {KEY(training, dropout, SETTING_FLOAT), .low = 0, .high = 0.95,
     .help = "The dropout rate in the head (default 0.1)."},
    {KEY(training, layer_dropout, SETTING_FLOAT), .low = 0, .high = 0.95,
     .help = "The dropout rate after each convolution (default 0.25)."},
    {KEY(training, vector_dropout, SETTING_FLOAT), .low = 0, .high = 0.95,
     .help = "The chance that a run trains without job vectors (default 0; 0.25 for several "
             "workflows)."},
    {KEY(training, profile_dropout, SETTING_FLOAT), .low = 0, .high = 1,
     .help = "The share of runs that also train as if of an unknown workflow (default 0; 0.2 for "
             "several workflows)."},
    {KEY(training, averaging, SETTING_FLOAT), .low = 0, .high = 1e6,
     .help = "The epochs that a moving average of the weights spans, or 0 for none (default 2)."},
    {KEY(training, keep, SETTING_CHOICE), .choices = keep_names,
     .help = "Keep the last epoch, or the best by this validation metric (default loss)."},
    {KEY(training, patience, SETTING_INT), .low = 0, .high = 1e6,
     .help = "Stop after this many epochs with no better one to keep, or 0 never (the default)."},
    {KEY(training, arithmetic, SETTING_CHOICE), CHOICES("float32", "bfloat16"),
     .help = "What training multiplies in (default float32); bfloat16 needs AVX-512 BF16."},
    {KEY(training, device, SETTING_CHOICE), CHOICES("cpu", "cuda"),
     .flags = SETTING_FIXED | SETTING_NEUTRAL,
     .help = "Train on the processor or, in a build with CUDA, on a GPU (default cpu)."},
    {0},
};

const Setting forest_settings[] = {
    SHARED_SETTINGS,
    {KEY(forest, trees, SETTING_INT), .low = 1, .high = 10000, .help = "Trees (default 100)."},
    {KEY(forest, max_depth, SETTING_INT), .low = 0, .high = 1000,
     .help = "The deepest level of a tree, or 0 for no limit (the default)."},
    {KEY(forest, min_leaf, SETTING_INT), .low = 1, .high = 1e6,
     .help = "The fewest jobs or runs in a leaf (default 2)."},
    {KEY(forest, feature_share, SETTING_FLOAT), .low = 0, .high = 1,
     .help = "The share of the features that a split tries, or 0 for their square root (default "
             "0.1)."},
    {KEY(forest, random_splits, SETTING_BOOL),
     .help = "Try one random threshold a feature, as extra trees do (default false)."},
    {KEY(forest, bootstrap, SETTING_BOOL),
     .help = "Grow each tree on rows drawn with replacement (default true)."},
    {KEY(forest, flatten, SETTING_BOOL),
     .help = "At graph level on one workflow, see every job as well as the run's summary (default "
             "true)."},
    {0},
};

static const DetectorSettings presets[] = {
    [PRESET_DEFAULT] =
        {
            .task = {.folds = 1, .false_alarms = 0.05, .learn_causes = true},
            .features = {.scaling = SCALING_LOG,
                         .derived_features = true,
                         .z_scores = true,
                         .ranks = true,
                         .peer_scores = true,
                         .reference = REFERENCE_NORMAL},
            .network = {.hidden_size = 64,
                        .layers = 2,
                        .edges = GCN_EDGES_BOTH,
                        .skip = GCN_SKIP_LEARNED,
                        .pooling = GCN_POOL_BOTH,
                        .job_vectors = true,
                        .ensemble = 1},
            .training = {.epochs = 60,
                         .batch_size = 16,
                         .schedule = SCHEDULE_COSINE,
                         .keep = KEEP_LOSS,
                         .learning_rate = 5e-3,
                         .decoupled_decay = 0.5,
                         .averaging = 2,
                         .dropout = 0.1,
                         .layer_dropout = 0.25},
            .forest = {.trees = 100,
                       .min_leaf = 2,
                       .feature_share = 0.1,
                       .bootstrap = true,
                       .flatten = true},
        },
    [PRESET_PAPER] =
        {
            .task = {.folds = 1, .false_alarms = 0.05, .class_weights = WEIGHTS_PAPER},
            .features = {.scaling = SCALING_MINMAX},
            .network = {.hidden_size = 64, .layers = 2, .ensemble = 1},
            .training = {.epochs = 500, .learning_rate = 1e-3},
        },
};

const Setting *detector_settings_table(DetectorKind kind) {
    return kind == DETECTOR_GCN ? gcn_settings : forest_settings;
}

static bool check_split(const DetectorSettings *settings, DataTraits data, Error *error) {
    if (settings->task.split == SPLIT_BY_JOB && data.unlabelled) {
        return error_usage(error, "model.split: a split by job needs labels");
    }
    if (settings->task.split == SPLIT_BY_JOB && settings->task.level == GCN_GRAPH_LEVEL) {
        return error_usage(error, "model.split: a split by job needs \"level\": \"node\"");
    }
    return true;
}

bool detector_settings_read(DetectorKind kind, const cJSON *json, DataTraits data,
                            DetectorSettings *settings, Error *error) {
    const Setting *table = detector_settings_table(kind);
    DetectorSettings given = {0};
    if (!settings_read(table, json, "model", &given, error)) {
        return false;
    }
    *settings = presets[given.preset];
    settings->kind = kind;
    if (data.unlabelled) {
        settings->task.folds = 4;
        settings->features.robust_scores = true;
    }
    // The model that is kept has no validation runs to choose an epoch by, so neither do the folds.
    if ((given.task.folds > 0 ? given.task.folds : settings->task.folds) > 1 || data.unlabelled) {
        settings->training.keep = KEEP_LAST;
    }
    if (data.unlabelled && given.preset == PRESET_DEFAULT) {
        settings->features.ranks = false;
        settings->network.hidden_size = 32;
        settings->training.epochs = 15;
    } else if (data.workflow_count > 1 && given.preset == PRESET_DEFAULT) {
        settings->training.vector_dropout = 0.25;
        settings->training.profile_dropout = 0.2;
    }
    return settings_read(table, json, "model", settings, error) &&
           check_split(settings, data, error);
}

bool feature_settings_equal(const FeatureSettings *a, const FeatureSettings *b) {
    return a->scaling == b->scaling && a->derived_features == b->derived_features &&
           a->z_scores == b->z_scores && a->ranks == b->ranks && a->peer_scores == b->peer_scores &&
           a->robust_scores == b->robust_scores && a->reference == b->reference;
}
