#include "model/telemetry/input/survey.h"

#include "common/base/hash.h"
#include "model/telemetry/input/series.h"
#include "model/telemetry/input/spacing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FILE_SOURCE = -1,   // stands for a point's file, as if that were a column
    ENOUGH_ROUNDS = 12, // to show that a pattern is no accident
    NUMBERS_TRIED = 16, // keys stand at the left of a table
    GAPS_TRIED = 4096,
    MAX_KEYS = 8,
    ENOUGH_TAGGED_ROUNDS = 2, // since the format itself says that tags define a series
};

// A point in its group: those of one node and shape, with equal values of every key so far.
typedef struct {
    uint64_t group;
    double time;
    size_t point;
    int round; // points that were sampled together share one
} Entry;

typedef struct {
    double separated; // the rows that it tells apart
    double values;    // summed over the groups
    size_t distinct;  // its values over all groups together
    size_t length;    // of one of its texts; 0 for a number
    size_t example;   // one of those rows' points
} KeyEvidence;

typedef struct {
    const PointLog *log;
    Catalog *catalog;
    Entry *entries;
    size_t count;
    KeyEvidence *evidence; // by source, after one for the file
    size_t *tried_in;      // by source: the end of the latest group that it was tried in
} Survey;

// How one column behaves within one group.
typedef struct {
    int rounds, crowded_rounds; // the second have several rows
    int mixed_rounds;           // crowded, with several values
    int repeated_rounds;        // with the same values as the round before
    size_t separated;           // rows with a value that is new in their round, but for its first
    size_t interleaved;         // rows whose value comes back on time, after others
    size_t values;
} ColumnPattern;

typedef struct {
    uint64_t value;
    double time, gap;
    int round; // from 1; 0 in an empty slot
} ValueSlot;

static const LoggedPoint *point_of(const Survey *survey, const Entry *entry) {
    return &survey->log->points[entry->point];
}

static uint64_t cell_hash(const LoggedCell *cell) {
    uint64_t hash = rng_derive(cell->source, cell->text);
    return cell->text >= 0 ? hash : hash_bytes(hash, &cell->value, sizeof cell->value);
}

static uint64_t value_of(const Survey *survey, const Entry *entry, int source) {
    const LoggedPoint *point = point_of(survey, entry);
    const LoggedCell *cells = survey->log->cells + point->first_cell;
    for (int i = 0; source != FILE_SOURCE && i < point->count; i++) {
        if (cells[i].source == source) {
            return cell_hash(&cells[i]);
        }
    }
    return source == FILE_SOURCE ? rng_derive(0, point->file) : 0;
}

static uint64_t content_of(const Survey *survey, const Entry *entry) {
    const LoggedPoint *point = point_of(survey, entry);
    uint64_t sum = 0;
    for (int i = 0; i < point->count; i++) {
        sum += cell_hash(&survey->log->cells[point->first_cell + i]);
    }
    return sum;
}

static int compare_entries(const void *left, const void *right) {
    const Entry *a = left;
    const Entry *b = right;
    if (a->group != b->group) {
        return a->group < b->group ? -1 : 1;
    }
    return a->time != b->time ? (a->time < b->time ? -1 : 1)
                              : (a->point > b->point) - (a->point < b->point);
}

// Sorts the entries, and drops repeats, as overlapping files hold them.
static void sort_entries(Survey *survey) {
    Entry *entries = survey->entries;
    qsort(entries, survey->count, sizeof *entries, compare_entries);
    size_t kept = 0;
    for (size_t i = 0; i < survey->count; i++) {
        const Entry *last = &entries[kept - (kept > 0)];
        if (kept == 0 || last->group != entries[i].group || last->time != entries[i].time ||
            content_of(survey, last) != content_of(survey, &entries[i])) {
            entries[kept++] = entries[i];
        }
    }
    survey->count = kept;
}

static Survey survey_start(const PointLog *log, Catalog *catalog) {
    Survey survey = {.log = log,
                     .catalog = catalog,
                     .entries = memory_new(log->count, sizeof(Entry)),
                     .count = log->count};
    for (size_t i = 0; i < log->count; i++) {
        const LoggedPoint *point = &log->points[i];
        survey.entries[i] = (Entry){rng_derive(point->shape, point->node), point->time, i, 0};
    }
    return survey;
}

// Numbers the rounds of the group that starts at `from`, and returns its end.
static size_t mark_rounds(const Survey *survey, size_t from) {
    Entry *entries = survey->entries;
    float gaps[GAPS_TRIED];
    int count = 0;
    size_t to = from + 1;
    for (; to < survey->count && entries[to].group == entries[from].group; to++) {
        if (count < GAPS_TRIED && entries[to].time > entries[to - 1].time) {
            gaps[count++] = (float)(entries[to].time - entries[to - 1].time);
        }
    }
    double together = spacing_of_gaps(gaps, count) / 4;
    entries[from].round = 1;
    for (size_t i = from + 1; i < to; i++) {
        entries[i].round =
            entries[i - 1].round + (entries[i].time - entries[i - 1].time > together);
    }
    return to;
}

static ValueSlot *find_slot(ValueSlot *slots, size_t count, uint64_t value) {
    size_t at = value % count;
    while (slots[at].round && slots[at].value != value) {
        at = (at + 1) % count;
    }
    return &slots[at];
}

static ColumnPattern find_pattern(const Survey *survey, size_t from, size_t to, int source) {
    size_t slot_count = 2 * (to - from) + 1;
    ValueSlot *slots = memory_new(slot_count, sizeof *slots);
    ColumnPattern pattern = {0};
    uint64_t previous = 0;
    uint64_t last_round_sum = 0;
    for (size_t i = from; i < to;) {
        int round = survey->entries[i].round;
        size_t rows = 0;
        size_t values = 0;
        uint64_t sum = 0;
        for (; i < to && survey->entries[i].round == round; i++, rows++) {
            uint64_t value = value_of(survey, &survey->entries[i], source);
            ValueSlot *slot = find_slot(slots, slot_count, value);
            double gap = slot->round ? survey->entries[i].time - slot->time : 0;
            pattern.values += !slot->round;
            pattern.interleaved += value != previous && fabs(gap - slot->gap) < gap / 4;
            values += slot->round != round;
            sum += value;
            previous = value;
            *slot = (ValueSlot){value, survey->entries[i].time, gap, round};
        }
        pattern.rounds++;
        pattern.crowded_rounds += rows > 1;
        pattern.mixed_rounds += values > 1;
        pattern.repeated_rounds += sum == last_round_sum;
        pattern.separated += values - 1;
        last_round_sum = sum;
    }
    free(slots);
    return pattern;
}

// A name is a key if it differs between the rows of a round, or if its values take turns. What may
// as well be a sensor must also hold the same values in round after round.
static bool is_key(const ColumnPattern *pattern, size_t rows, bool may_be_sensor, bool is_tag) {
    int enough = is_tag ? ENOUGH_TAGGED_ROUNDS : ENOUGH_ROUNDS;
    bool splits_rounds = pattern->mixed_rounds >= 0.9 * pattern->crowded_rounds &&
                         pattern->mixed_rounds >= fmin(enough, pattern->rounds / 2.0);
    if (may_be_sensor) {
        return splits_rounds && pattern->rounds > 2 &&
               pattern->repeated_rounds >= 0.8 * (pattern->rounds - 1);
    }
    bool recurs = 2 * pattern->values <= rows || pattern->rounds < 4;
    return (splits_rounds && recurs) || (rows >= ENOUGH_ROUNDS && 2 * pattern->interleaved >= rows);
}

static void try_source(const Survey *survey, size_t from, size_t to, int source,
                       bool may_be_sensor) {
    ColumnPattern pattern = find_pattern(survey, from, to, source);
    double separated = (double)(pattern.separated + pattern.interleaved);
    bool is_tag = source != FILE_SOURCE && survey->catalog->sources[source].kind == SOURCE_TAG;
    // Files may overlap a little, as two exports from a dashboard do.
    if (is_key(&pattern, to - from, may_be_sensor, is_tag) &&
        (source != FILE_SOURCE || (4 * separated >= (double)(to - from) && pattern.rounds > 2))) {
        KeyEvidence *evidence = &survey->evidence[source + 1];
        evidence->separated += separated;
        evidence->values += (double)pattern.values;
        evidence->example = survey->entries[from].point;
    }
}

static void try_group(const Survey *survey, size_t from, size_t to) {
    bool crowded = (size_t)survey->entries[to - 1].round < to - from;
    bool several_files = false;
    for (size_t i = from; i < to; i++) {
        const LoggedPoint *point = point_of(survey, &survey->entries[i]);
        several_files |= point->file != point_of(survey, &survey->entries[from])->file;
        for (int at = 0; at < point->count; at++) {
            const LoggedCell *cell = &survey->log->cells[point->first_cell + at];
            const MetricSource *source = &survey->catalog->sources[cell->source];
            bool is_name = cell->text >= 0 || source->kind == SOURCE_IDENTIFIER;
            bool is_candidate =
                is_name || (crowded && i == from && at < NUMBERS_TRIED && !point->has_tags &&
                            cell->value == floor(cell->value) && source->column != LABEL_COLUMN);
            if (is_candidate && survey->tried_in[cell->source] != to && source->key < KEY_FOUND) {
                survey->tried_in[cell->source] = to;
                survey->evidence[cell->source + 1].length =
                    cell->text >= 0 ? strlen(survey->log->texts.items[cell->text]) : 0;
                try_source(survey, from, to, cell->source, !is_name);
            }
        }
    }
    if (several_files) {
        try_source(survey, from, to, FILE_SOURCE, false);
    }
}

// Of columns that tell as many rows apart, an index is a better name than a model or a UUID: it
// gives every node the same features.
static bool is_better_key(const Survey *survey, int source, int best) {
    const KeyEvidence *a = &survey->evidence[source + 1];
    const KeyEvidence *b = &survey->evidence[best + 1];
    const MetricSource *sources = survey->catalog->sources;
    if (best == FILE_SOURCE || a->separated != b->separated) {
        return a->separated > (best == FILE_SOURCE ? 0 : b->separated);
    }
    if (a->values != b->values) {
        return a->values < b->values;
    }
    if (a->distinct != b->distinct) {
        return a->distinct < b->distinct;
    }
    bool is_identifier = sources[source].kind == SOURCE_IDENTIFIER;
    if (is_identifier != (sources[best].kind == SOURCE_IDENTIFIER)) {
        return is_identifier;
    }
    return a->length < b->length;
}

// FILE_SOURCE if no column is a key.
static int find_next_key(Survey *survey) {
    int sources = survey->catalog->metrics.count;
    for (int source = 0; source <= sources; source++) {
        survey->evidence[source] = (KeyEvidence){0};
        survey->tried_in[source] = 0;
    }
    sort_entries(survey);
    for (size_t from = 0, to; from < survey->count; from = to) {
        to = mark_rounds(survey, from);
        try_group(survey, from, to);
    }
    int best = FILE_SOURCE;
    for (int source = 0; source < sources; source++) {
        KeyEvidence *evidence = &survey->evidence[source + 1];
        if (evidence->separated > 0) {
            evidence->distinct = find_pattern(survey, 0, survey->count, source).values;
        }
        best = is_better_key(survey, source, best) ? source : best;
    }
    return best;
}

static void split_groups(const Survey *survey, int source) {
    for (Entry *entry = survey->entries; entry < survey->entries + survey->count; entry++) {
        entry->group = rng_derive(entry->group, value_of(survey, entry, source));
    }
}

static bool check_new_key(const Survey *survey, int key, Error *error) {
    const LoggedPoint *point = &survey->log->points[survey->evidence[key + 1].example];
    for (int i = 0; i < point->count; i++) {
        const LoggedCell *cell = &survey->log->cells[point->first_cell + i];
        if (survey->catalog->sources[cell->source].column > LABEL_COLUMN) {
            return error_usage(error,
                               "\"%s\" tells several series apart here, but not in the history or "
                               "state; name it in data.node or data.metric, and learn again",
                               survey->catalog->metrics.items[key]);
        }
    }
    return true;
}

// NaN unless the entry's point has a number from that source in that place.
static double number_at(const Survey *survey, size_t entry, int at, int source) {
    const LoggedPoint *point = point_of(survey, &survey->entries[entry]);
    const LoggedCell *cell = at < point->count ? &survey->log->cells[point->first_cell + at] : NULL;
    return cell && cell->source == source && cell->text < 0 ? cell->value : NAN;
}

// Where one sensor is sampled faster than its clock ticks, a value is nearest to the one before it.
// Where several take turns, it is nearest to the one a round earlier.
static bool takes_turns(const Survey *survey, size_t from, size_t to, int at, int source) {
    int rounds = survey->entries[to - 1].round;
    size_t size = (size_t)lround((double)(to - from) / rounds);
    size_t votes = 0;
    size_t objections = 0;
    for (size_t i = from + size; size > 1 && i < to; i++) {
        double value = number_at(survey, i, at, source);
        double to_previous = fabs(value - number_at(survey, i - 1, at, source));
        double to_earlier = fabs(value - number_at(survey, i - size, at, source));
        votes += 2 * to_earlier < to_previous;
        objections += 2 * to_previous < to_earlier;
    }
    return rounds >= ENOUGH_ROUNDS && votes >= ENOUGH_ROUNDS + 4 * objections &&
           5 * votes >= to - from;
}

// For what is left once the keys have split the groups.
static bool check_unnamed_series(const Survey *survey, const char *const *paths, Error *error) {
    for (size_t from = 0, to; from < survey->count; from = to) {
        to = mark_rounds(survey, from);
        const LoggedPoint *point = point_of(survey, &survey->entries[from]);
        for (int at = 0; at < point->count; at++) {
            int number = survey->log->cells[point->first_cell + at].source;
            const MetricSource *source = &survey->catalog->sources[number];
            if (source->kind == SOURCE_METRIC && takes_turns(survey, from, to, at, number)) {
                return error_usage(error,
                                   "%s: \"%s\" holds several series, each with a value at the same "
                                   "time, and no column tells them apart; export the node or "
                                   "device too, such as nvidia-smi's index",
                                   paths[point->file], survey->catalog->metrics.items[number]);
            }
        }
    }
    return true;
}

static bool find_keys(Survey *survey, const char *const *paths, Error *error) {
    Catalog *catalog = survey->catalog;
    for (int source = 0; source < catalog->metrics.count; source++) {
        if (catalog->sources[source].key >= KEY_FOUND) {
            split_groups(survey, source);
        }
    }
    for (int count = 0, key; (key = find_next_key(survey)) != FILE_SOURCE; count++) {
        if (count == MAX_KEYS) {
            return error_usage(error, "more than %d columns tell series apart", MAX_KEYS);
        }
        if (!check_new_key(survey, key, error)) {
            return false;
        }
        catalog->sources[key].key = KEY_FOUND;
        split_groups(survey, key);
    }
    const KeyEvidence *files = &survey->evidence[0];
    return files->separated == 0 ||
           error_usage(error,
                       "%s and other files give the same sensors other values over the same time; "
                       "if each is a node, set data.node_pattern to find it in their paths, such "
                       "as \"([^/]*)[.]csv\"",
                       paths[survey->log->points[files->example].file]);
}

bool survey_keys(const PointLog *log, const char *const *paths, Catalog *catalog, Error *error) {
    Survey survey = survey_start(log, catalog);
    survey.evidence = memory_new(catalog->metrics.count + 1, sizeof *survey.evidence);
    survey.tried_in = memory_new(catalog->metrics.count + 1, sizeof *survey.tried_in);
    bool ok = find_keys(&survey, paths, error) &&
              (catalog->literal || check_unnamed_series(&survey, paths, error));
    for (size_t i = 0; i < log->cell_count; i++) {
        MetricSource *source = &catalog->sources[log->cells[i].source];
        source->key = source->key == KEY_UNDECIDED ? KEY_NO : source->key;
    }
    free(survey.entries);
    free(survey.evidence);
    free(survey.tried_in);
    return ok;
}

int survey_rounds(const PointLog *log) {
    Survey survey = survey_start(log, NULL);
    sort_entries(&survey);
    int most = 0;
    for (size_t to = 0; to < survey.count;) {
        to = mark_rounds(&survey, to);
        most = survey.entries[to - 1].round > most ? survey.entries[to - 1].round : most;
    }
    free(survey.entries);
    return most;
}
