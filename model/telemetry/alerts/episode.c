#include "model/telemetry/alerts/episode.h"

#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_BLAMED = 4 };

// Of the strongest feature's evidence.
static const float BLAME_SHARE = 0.5F;

void episode_clear(Episode *episode) {
    free(episode->evidence);
    *episode = (Episode){0};
}

bool episode_is_over(const Episode *episode, int64_t step, int quiet) {
    return episode->open && step - episode->end > quiet;
}

void episode_extend(Episode *episode, int64_t step, const Profile *profile, const RowScores *scores,
                    int row) {
    if (!episode->open) {
        episode->open = true;
        episode->start = step;
    }
    episode->end = step;
    episode->peak = fmaxf(episode->peak, scores->scores[row]);
    for (int i = 0; i < scores->features; i++) {
        int column = profile->columns[i];
        if (column >= episode->width) {
            episode->evidence = memory_resize(episode->evidence, column + 1, sizeof(float));
            while (episode->width <= column) {
                episode->evidence[episode->width++] = 0;
            }
        }
        episode->evidence[column] += scores->evidence[(size_t)row * scores->features + i];
    }
}

char *episode_blame(const Episode *episode, const Catalog *catalog) {
    float *left = memory_copy(episode->evidence, episode->width, sizeof *left);
    char *text = NULL;
    size_t length = 0;
    FILE *out = text_stream(&text, &length);
    float least = 0;
    for (int count = 0; count < MAX_BLAMED; count++) {
        int strongest = LABEL_COLUMN;
        for (int column = 0; column < episode->width; column++) {
            strongest = left[column] > left[strongest] ? column : strongest;
        }
        if (strongest == LABEL_COLUMN || left[strongest] < least) {
            break;
        }
        least = fmaxf(least, BLAME_SHARE * left[strongest]);
        fprintf(out, "%s%s", count > 0 ? ", " : "", catalog->features.items[strongest]);
        left[strongest] = 0;
    }
    fclose(out);
    free(left);
    return text;
}
