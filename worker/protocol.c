#include "worker/protocol.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MARKER "wfhps:"

static const char *skip_spaces(const char *text, const char *end) {
    while (text < end && isspace((unsigned char)*text)) {
        text++;
    }
    return text;
}

// Where the report's object starts, or NULL. The marker may follow other text, such as a progress
// bar that ends without a line break, but not a quote, as in a traceback that shows the source.
static const char *find_object(const char *line, const char *end) {
    const char *marker = line;
    while ((marker = memmem(marker, end - marker, MARKER, strlen(MARKER))) != NULL) {
        bool quoted = marker > line && (marker[-1] == '"' || marker[-1] == '\'');
        marker = skip_spaces(marker + strlen(MARKER), end);
        if (!quoted && marker < end && *marker == '{') {
            return marker;
        }
    }
    return NULL;
}

// If the text starts with a word for NaN or infinity, writes it in JSON and returns its length.
static size_t translate_word(const char *text, size_t length, FILE *out) {
    // cJSON reads 1e999 as infinity.
    static const struct {
        const char *word, *json;
    } words[] = {{"infinity", "1e999"}, {"inf", "1e999"}, {"-nan", "null"}, {"nan", "null"}};
    for (int i = 0; i < COUNT_OF(words); i++) {
        size_t word_length = strlen(words[i].word);
        if (length >= word_length && strncasecmp(text, words[i].word, word_length) == 0) {
            fputs(words[i].json, out);
            return word_length;
        }
    }
    return 0;
}

static cJSON *parse_object(const char *text, size_t length) {
    char *json;
    size_t size;
    FILE *out = text_stream(&json, &size);
    bool in_string = false;
    bool escaped = false;
    for (size_t i = 0; i < length;) {
        size_t translated = in_string ? 0 : translate_word(text + i, length - i, out);
        if (translated > 0) {
            i += translated;
            continue;
        }
        in_string ^= text[i] == '"' && !escaped;
        escaped = in_string && text[i] == '\\' && !escaped;
        fputc(text[i++], out);
    }
    fclose(out);
    cJSON *object = strlen(json) == size ? cJSON_ParseWithOpts(json, NULL, true) : NULL;
    free(json);
    return object;
}

// Members that are neither numbers nor booleans are left out.
static bool read_member(const cJSON *member, Report *report, Error *error) {
    if (text_equal(member->string, "step")) {
        double step = cJSON_GetNumberValue(member);
        if (!(step >= 0 && step <= INT_MAX && step == floor(step))) {
            return error_fail(error, "\"step\" must be a whole number, 0 or more");
        }
        report->step = (int)step;
    } else if (text_equal(member->string, "error") && cJSON_IsString(member)) {
        snprintf(report->failure, sizeof report->failure, "%s", member->valuestring);
    } else if (cJSON_IsNumber(member) || cJSON_IsBool(member) || cJSON_IsNull(member)) {
        double value = cJSON_IsBool(member) ? cJSON_IsTrue(member) : cJSON_GetNumberValue(member);
        // One place is kept for "seconds".
        if (!metrics_set(&report->metrics, member->string, value) ||
            report->metrics.count == METRICS_MAX) {
            return error_fail(error, "it may hold %d metrics, with names of up to %d bytes",
                              METRICS_MAX - 1, METRIC_NAME_SIZE - 1);
        }
    }
    return true;
}

static bool read_report(const char *text, size_t length, Report *report, Error *error) {
    cJSON *object = parse_object(text, length);
    if (object == NULL) {
        return error_fail(error, "expected one JSON object");
    }
    report->step = NO_STEP;
    report->metrics.count = 0;
    report->failure[0] = '\0';
    bool valid = true;
    for (const cJSON *member = object->child; member != NULL && valid; member = member->next) {
        valid = read_member(member, report, error);
    }
    cJSON_Delete(object);
    return valid;
}

LineKind protocol_parse_line(const char *line, size_t length, Report *report, Error *error) {
    const char *object = find_object(line, line + length);
    if (object == NULL) {
        return LINE_LOG;
    }
    size_t object_length = line + length - object;
    while (isspace((unsigned char)object[object_length - 1])) {
        object_length--;
    }
    if (object_length >= PROTOCOL_MAX_LINE) {
        error_set(error, ERROR_FAILURE, "it must be under %d bytes", PROTOCOL_MAX_LINE);
    } else if (read_report(object, object_length, report, error)) {
        return LINE_REPORT;
    }
    error_prepend(error, "malformed report %.*s", object_length < 80 ? (int)object_length : 80,
                  object);
    return LINE_MALFORMED;
}

void protocol_print(FILE *out, const Report *report) {
    cJSON *object = metrics_to_json(&report->metrics);
    if (report->step != NO_STEP) {
        json_set(object, "step", cJSON_CreateNumber(report->step));
    }
    if (report->failure[0] != '\0') {
        json_set(object, "error", cJSON_CreateString(report->failure));
    }
    char *text = json_print(object);
    fprintf(out, MARKER " %s\n", text);
    fflush(out);
    free(text);
    cJSON_Delete(object);
}
