#include "worker/protocol.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

size_t protocol_object_length(const char *text, size_t length) {
    int depth = 0;
    bool in_string = false;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"') {
            in_string = !in_string;
        } else if (in_string) {
            i += text[i] == '\\';
        } else if (text[i] == '{') {
            depth++;
        } else if (text[i] == '}' && --depth == 0) {
            return i + 1;
        }
    }
    return 0;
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
    cJSON *object = strlen(json) == size ? json_restore(json) : NULL;
    free(json);
    return object;
}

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
    } else if (text_equal(member->string, "wfhps") && cJSON_IsObject(member)) {
        cJSON_Delete(report->notes);
        report->notes = memory_check(cJSON_Duplicate(member, true));
    } else {
        if (report->attributes == NULL) {
            report->attributes = memory_check(cJSON_CreateObject());
        }
        json_set(report->attributes, member->string, cJSON_Duplicate(member, true));
    }
    return true;
}

bool protocol_refuse(const char *text, size_t length, const char *cause, Error *error) {
    while (length > 0 && isspace((unsigned char)text[length - 1])) {
        length--;
    }
    return error_fail(error, "malformed report %.*s: %s", length < 80 ? (int)length : 80, text,
                      cause);
}

bool protocol_parse(const char *text, size_t length, Report *report, Error *error) {
    if (length >= PROTOCOL_MAX_REPORT) {
        return protocol_refuse(text, length, "it must be under 64 KiB", error);
    }
    bool is_object = length > 0 && text[0] == '{' && protocol_object_length(text, length) == length;
    cJSON *object = is_object ? parse_object(text, length) : NULL;
    if (object == NULL) {
        return protocol_refuse(text, length, "expected one JSON object", error);
    }
    report->step = NO_STEP;
    report->metrics.count = 0;
    report->failure[0] = '\0';
    report->attributes = report->notes = NULL;
    Error cause;
    bool valid = true;
    for (const cJSON *member = object->child; member != NULL && valid; member = member->next) {
        valid = read_member(member, report, &cause);
    }
    cJSON_Delete(object);
    if (!valid) {
        protocol_free(report);
    }
    return valid || protocol_refuse(text, length, cause.message, error);
}

void protocol_free(Report *report) {
    cJSON_Delete(report->attributes);
    cJSON_Delete(report->notes);
    report->attributes = report->notes = NULL;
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
    fprintf(out, PROTOCOL_MARKER " %s\n", text);
    fflush(out);
    free(text);
    cJSON_Delete(object);
}
