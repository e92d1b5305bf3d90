#include "model/telemetry/learning/training.h"

#include "model/optimiser.h"

#include <math.h>
#include <stdlib.h>

// Drawing every noise value afresh would take as long as the network does.
enum { NOISE_POOL = 4096 };

struct Training {
    Profile *profile;
    const TelemetrySettings *settings;
    float *scaled; // [rows of the series][features]
    int *starts;   // of the windows
    int window_count, epoch_windows;
    long windows_done, windows_planned;
    float *noise; // NOISE_POOL + features
    Adam *adam;
    Rng rng;
};

Training *training_create(Profile *profile, const TelemetrySettings *settings, const Series *series,
                          int epoch_windows, int epochs, uint64_t seed) {
    size_t features = profile->shape.features;
    Training *training = memory_new(1, sizeof *training);
    *training = (Training){.profile = profile,
                           .settings = settings,
                           .scaled = memory_new(series->count * features, sizeof(float)),
                           .starts = memory_new(series->count, sizeof(int)),
                           .noise = memory_new(NOISE_POOL + features, sizeof(float)),
                           .adam = adam_create(autoencoder_block_size(&profile->shape)),
                           .rng = rng_make(seed, 0)};
    RunFilter filter = profile_filter(profile, true);
    for (RowRange run = {0}; series_next_run(series, &filter, series->count, &run);) {
        profile_scale(profile, series, run, training->scaled + run.from * features);
        for (int start = run.from; start + profile->shape.window <= run.to; start++) {
            training->starts[training->window_count++] = start;
        }
    }
    training->epoch_windows =
        epoch_windows < training->window_count ? epoch_windows : training->window_count;
    training->windows_planned = (long)epochs * training->epoch_windows;
    for (size_t i = 0; i < NOISE_POOL + features; i++) {
        training->noise[i] = (float)(settings->noise * rng_normal(&training->rng));
    }
    return training;
}

void training_free(Training *training) {
    if (training) {
        free(training->scaled);
        free(training->starts);
        free(training->noise);
        adam_destroy(training->adam);
        free(training);
    }
}

// The values for one row of a time-major batch.
static const float *target_of(const Training *training, const int *starts, int batch, int row) {
    return training->scaled +
           (size_t)(starts[row % batch] + row / batch) * training->profile->shape.features;
}

static void fill_input(Training *training, Matrix input, const int *starts, int batch) {
    const Profile *profile = training->profile;
    for (int row = 0; row < profile->shape.window * batch; row++) {
        const float *target = target_of(training, starts, batch, row);
        const float *noise = training->noise + rng_below(&training->rng, NOISE_POOL);
        float *values = matrix_from_row(input, row).values;
        for (int i = 0; i < profile->shape.features; i++) {
            values[i] = profile_input(training->settings,
                                      target[i] + noise[i] * profile->features[i].deviation);
        }
    }
}

// Of the mean squared error, or when robust of Huber's loss, under which no row pulls harder than
// one that is a whole deviation out.
static void loss_gradient(const Training *training, Matrix output, const int *starts, int batch) {
    const AutoencoderShape *shape = &training->profile->shape;
    float limit = training->settings->robust ? 1 : INFINITY;
    float factor = 2 / (float)(shape->window * batch * shape->features);
    for (int row = 0; row < shape->window * batch; row++) {
        const float *target = target_of(training, starts, batch, row);
        float *values = matrix_from_row(output, row).values;
        for (int i = 0; i < shape->features; i++) {
            float error = values[i] - target[i];
            error = error > limit ? limit : error;
            values[i] = factor * (error < -limit ? -limit : error);
        }
    }
}

static double learning_rate(const Training *training) {
    const TelemetrySettings *settings = training->settings;
    double progress = (double)training->windows_done / (double)training->windows_planned;
    return settings->learning_rate * (settings->anneal ? (1 + cos(M_PI * progress)) / 2 : 1);
}

void training_run_epoch(Training *training) {
    Profile *profile = training->profile;
    int batch_size = training->settings->batch_size;
    // Allocated for the epoch alone, since a search trains many nodes in step.
    Autoencoder *network = autoencoder_create(&profile->shape, batch_size);
    float *gradient = memory_new_aligned(autoencoder_block_size(&profile->shape), sizeof(float));
    unsigned subnormals = kernels_flush_subnormals();

    rng_shuffle(&training->rng, training->starts, training->window_count);
    for (int first = 0; first < training->epoch_windows; first += batch_size) {
        int left = training->epoch_windows - first;
        int batch = left < batch_size ? left : batch_size;
        const int *starts = training->starts + first;
        fill_input(training, autoencoder_input(network), starts, batch);
        loss_gradient(training, autoencoder_forward(network, profile->weights, batch), starts,
                      batch);
        autoencoder_backward(network, profile->weights, batch, gradient);
        adam_step(training->adam, profile->weights, gradient,
                  &(AdamSettings){.learning_rate = learning_rate(training)});
        training->windows_done += batch;
    }

    kernels_restore_subnormals(subnormals);
    free(gradient);
    autoencoder_destroy(network);
}

void training_transfer(Training *training, Checkpoint *checkpoint) {
    Profile *profile = training->profile;
    checkpoint_transfer(checkpoint, profile->weights,
                        autoencoder_block_size(&profile->shape) * sizeof(float));
    checkpoint_transfer(checkpoint, training->starts, training->window_count * sizeof(int));
    adam_transfer(training->adam, checkpoint);
    CHECKPOINT_VALUE(checkpoint, training->windows_done);
    CHECKPOINT_VALUE(checkpoint, training->rng);
}
