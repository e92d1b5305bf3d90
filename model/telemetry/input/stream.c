#include "model/telemetry/input/stream.h"

#include "common/base/clock.h"
#include "model/telemetry/formats/reader.h"
#include "model/telemetry/input/counters.h"
#include "model/telemetry/input/description.h"
#include "model/telemetry/input/resolver.h"
#include "model/telemetry/input/survey.h"

#include <stdlib.h>

// A pipe that never pauses is surveyed at the first of these sizes, if it has its rounds by then.
enum { USUAL_CELLS = 50000, MAX_CELLS = 5000000, PREVIEW_ROUNDS = 3 };

static const double LOOK_SECONDS = 1;

typedef struct {
    const char *path;
    Catalog *catalog;
    const TelemetrySettings *settings;
    const StreamSink *sink;
    int rounds;
    PointLog log;
    size_t counted_cells; // when the rounds were last counted
    double next_look;
    Resolver resolver;
    bool previewed, started, stopped, failed;
    Error failure;
} LiveStream;

static void give_sample(LiveStream *stream, const SensorSample *sample) {
    stream->stopped |= !stream->sink->on_sample(stream->sink->context, sample);
}

static void convert_sample(void *context, const SensorSample *sample) {
    LiveStream *stream = context;
    SensorSample converted = *sample;
    if (counters_convert(stream->catalog, &converted)) {
        give_sample(stream, &converted);
    }
}

static void start(LiveStream *stream) {
    Recording first = {0};
    stream->started = true;
    stream->failed = !recording_from_points(&first, &stream->log, &stream->path, stream->catalog,
                                            &stream->failure);
    point_log_free(&stream->log);
    if (!stream->failed) {
        stream->sink->on_start(stream->sink->context, &first);
        for (size_t i = 0; i < first.count; i++) {
            give_sample(stream, &first.samples[i]);
        }
    }
    recording_free(&first);
}

// With a catalog of its own, since more points may yet change what is decided.
static void preview(LiveStream *stream) {
    Catalog trial;
    Recording first = {0};
    Error ignored;
    stream->previewed = true;
    if (catalog_copy_sources(&trial, stream->catalog, &ignored) &&
        recording_from_points(&first, &stream->log, &stream->path, &trial, &ignored)) {
        char *text = describe_telemetry(&trial, recording_bucket(&first, stream->settings));
        stream->sink->on_preview(stream->sink->context, text);
        free(text);
    }
    recording_free(&first);
    catalog_free(&trial);
}

// Counting takes a sort, so it waits until the log has grown by a share.
static void consider_starting(LiveStream *stream, bool paused) {
    size_t cells = stream->log.cell_count;
    stream->next_look = clock_monotonic() + LOOK_SECONDS;
    if (cells <= stream->counted_cells + (cells < USUAL_CELLS ? 0 : stream->counted_cells / 8)) {
        return;
    }
    stream->counted_cells = cells;
    int rounds = survey_rounds(&stream->log);
    if (rounds >= stream->rounds || cells >= MAX_CELLS) {
        start(stream);
    } else if (paused && rounds >= PREVIEW_ROUNDS && !stream->previewed) {
        preview(stream);
    }
}

static bool on_idle(void *context) {
    LiveStream *stream = context;
    if (!stream->started) {
        consider_starting(stream, true);
    }
    stream->stopped |= !stream->failed && !stream->sink->on_idle(stream->sink->context);
    return !stream->stopped && !stream->failed;
}

static PointOutcome on_point(void *context, const Point *point, Error *error) {
    LiveStream *stream = context;
    if (stream->started && !resolver_take(&stream->resolver, point, error)) {
        return POINT_REFUSED;
    }
    if (!stream->started) {
        point_log_add(&stream->log, point);
        if (clock_monotonic() >= stream->next_look) {
            on_idle(stream);
        } else if (stream->log.cell_count >= USUAL_CELLS) {
            consider_starting(stream, false);
        }
    }
    return stream->stopped || stream->failed ? POINT_LAST : POINT_TAKEN;
}

bool stream_read(const char *path, Catalog *catalog, const TelemetrySettings *settings, int rounds,
                 const StreamSink *sink, Error *error) {
    LiveStream stream = {.path = path,
                         .catalog = catalog,
                         .settings = settings,
                         .sink = sink,
                         .rounds = rounds,
                         .next_look = clock_monotonic() + LOOK_SECONDS};
    stream.resolver = (Resolver){
        .catalog = catalog, .on_sample = convert_sample, .context = &stream, .unsurveyed = true};
    PointSink points = {.on_point = on_point, .on_idle = on_idle, .context = &stream};
    bool ok = telemetry_read(path, catalog, &points, error) || stream.stopped;
    // A state would keep for good what so few points suggest.
    bool too_early = stream.stopped && survey_rounds(&stream.log) < stream.rounds;
    if (!stream.started && stream.log.count > 0 && !too_early) {
        start(&stream);
    }
    point_log_free(&stream.log);
    if (stream.failed) {
        *error = stream.failure;
    }
    return ok && !stream.failed;
}
