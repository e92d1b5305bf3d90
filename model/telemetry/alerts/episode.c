#include "model/telemetry/alerts/episode.h"

#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_BLAMED = 4, JOINING_ROWS = 6 };

// Of the strongest feature's evidence.
static const float BLAME_SHARE = 0.5F;

void episode_clear(Episode *episode) {
    free(episode->features);
    *episode = (Episode){0};
}

bool episode_is_over(const Episode *episode, int64_t step, int quiet) {
    return episode->open && step - episode->end > quiet;
}

void episode_extend(Episode *episode, EpisodeKind kind, int64_t start, int64_t end, float score) {
    if (!episode->open) {
        episode->kind = kind;
        episode->open = true;
        episode->start = start;
    }
    episode->end = end;
    episode->peak = fmaxf(episode->peak, score);
}

static EpisodeFeature *feature_at(Episode *episode, int column) {
    if (column >= episode->width) {
        episode->features = memory_resize(episode->features, column + 1, sizeof(EpisodeFeature));
        while (episode->width <= column) {
            episode->features[episode->width++] = (EpisodeFeature){0};
        }
    }
    return &episode->features[column];
}

static bool has_joined(const EpisodeFeature *feature) {
    return feature->streak >= JOINING_ROWS;
}

void episode_weigh(Episode *episode, const Profile *profile, const RowScores *scores, int row,
                   bool may_join) {
    const float *evidence = scores->evidence + (size_t)row * scores->features;
    const bool *outlying = scores->outlying + (size_t)row * scores->features;
    int strongest = 0;
    for (int i = 0; i < scores->features; i++) {
        strongest = evidence[i] > evidence[strongest] ? i : strongest;
    }
    for (int i = 0; i < scores->features; i++) {
        EpisodeFeature *feature = feature_at(episode, profile->columns[i]);
        feature->evidence += evidence[i];
        if (may_join && !has_joined(feature)) {
            feature->streak = outlying[i] || i == strongest ? feature->streak + 1 : 0;
        }
    }
}

void episode_join(Episode *episode, int column) {
    feature_at(episode, column)->streak = JOINING_ROWS;
}

bool episode_has_news(const Episode *episode) {
    for (int column = 0; column < episode->width; column++) {
        if (has_joined(&episode->features[column]) && episode->features[column].announced == 0) {
            return episode->open;
        }
    }
    return episode->open && !episode->announced;
}

void episode_mark_announced(Episode *episode) {
    int *columns = episode_columns(episode);
    for (const int *column = columns; *column != LABEL_COLUMN; column++) {
        episode->features[*column].announced = 1;
    }
    episode->announced = true;
    free(columns);
}

int *episode_columns(const Episode *episode) {
    const EpisodeFeature *features = episode->features;
    int *columns = memory_new(episode->width + 1, sizeof *columns);
    bool *listed = memory_new(episode->width + 1, sizeof *listed);
    int count = 0;
    for (float least = 0; count < MAX_BLAMED;) {
        int strongest = LABEL_COLUMN;
        float most = 0;
        for (int column = LABEL_COLUMN + 1; column < episode->width; column++) {
            if (!listed[column] && features[column].evidence > most) {
                strongest = column;
                most = features[column].evidence;
            }
        }
        if (strongest == LABEL_COLUMN || most < least) {
            break;
        }
        least = fmaxf(least, BLAME_SHARE * most);
        listed[strongest] = true;
        columns[count++] = strongest;
    }
    for (int column = LABEL_COLUMN + 1; column < episode->width; column++) {
        if (!listed[column] && has_joined(&features[column])) {
            columns[count++] = column;
        }
    }
    free(listed);
    return columns;
}

char *episode_blame(const Episode *episode, const Catalog *catalog) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = text_stream(&text, &length);
    int *columns = episode_columns(episode);
    for (int i = 0; columns[i] != LABEL_COLUMN; i++) {
        fprintf(out, "%s%s%s", i > 0 ? ", " : "", catalog->features.items[columns[i]],
                episode->kind == EPISODE_SILENT_SENSORS ? " (silent)" : "");
    }
    fputs(episode->kind == EPISODE_SILENT_NODE ? "(silent)" : "", out);
    fclose(out);
    free(columns);
    return text;
}
