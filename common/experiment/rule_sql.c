#include "common/experiment/rule_sql.h"

#include "common/base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_RULE_BYTES = 10000 };

typedef struct {
    const char *name;
    double (*of_one)(double);
} MathFunction;

// SQLite has these only from 3.35 on, and only in some builds.
static MathFunction math_functions[] = {{"sqrt", sqrt}, {"exp", exp},     {"ln", log},
                                        {"log2", log2}, {"log10", log10}, {"floor", floor},
                                        {"ceil", ceil}, {"pow", NULL}};

static const char *const pure_functions[] = {
    "abs",    "min",   "max",   "round",    "pow",    "sqrt",   "exp",   "ln",
    "log2",   "log10", "floor", "ceil",     "length", "lower",  "upper", "instr",
    "substr", "like",  "glob",  "coalesce", "ifnull", "nullif", NULL};

static void call_math(sqlite3_context *context, int count, sqlite3_value **arguments) {
    const MathFunction *function = sqlite3_user_data(context);
    for (int i = 0; i < count; i++) {
        if (sqlite3_value_type(arguments[i]) == SQLITE_NULL) {
            return;
        }
    }
    double x = sqlite3_value_double(arguments[0]);
    sqlite3_result_double(context, function->of_one ? function->of_one(x)
                                                    : pow(x, sqlite3_value_double(arguments[1])));
}

static int authorize(void *context, int action, const char *first, const char *function,
                     const char *database, const char *view) {
    (void)context, (void)first, (void)database, (void)view;
    bool allowed = action == SQLITE_SELECT ||
                   (action == SQLITE_FUNCTION && text_find_any_case(pure_functions, function) >= 0);
    return allowed ? SQLITE_OK : SQLITE_DENY;
}

sqlite3 *rule_sql_open(void) {
    sqlite3 *database = NULL;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    database = memory_check(sqlite3_open_v2(":memory:", &database, flags, NULL) ? NULL : database);
    for (int i = 0; i < COUNT_OF(math_functions); i++) {
        MathFunction *function = &math_functions[i];
        sqlite3_create_function(database, function->name, function->of_one ? 1 : 2,
                                SQLITE_UTF8 | SQLITE_DETERMINISTIC, function, call_math, NULL,
                                NULL);
    }
    sqlite3_set_authorizer(database, authorize, NULL);
    return database;
}

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_' || (character & 0x80);
}

// The longest name that stands here as a word of its own, and is not a call. Names need no quotes,
// even if they hold dots or dashes or are keywords.
static int parameter_at(const Space *space, const char *at) {
    int found = -1;
    size_t longest = 0;
    for (int i = 0; i < space->count; i++) {
        size_t length = strlen(space->parameters[i].name);
        bool exact = strncmp(at, space->parameters[i].name, length) == 0;
        if ((length > longest || (length == longest && exact)) &&
            strncasecmp(at, space->parameters[i].name, length) == 0 &&
            !is_word_character(at[length]) && at[length] != '(') {
            found = i;
            longest = length;
        }
    }
    return found;
}

static size_t token_length(const char *at) {
    size_t length = 1;
    if (*at == '\'' || *at == '"') {
        const char *close = strchr(at + 1, *at);
        return close ? (size_t)(close - at) + 1 : strlen(at);
    }
    if (strchr("<>", *at)) {
        return strspn(at, "<>=");
    }
    while (is_word_character(*at) && (is_word_character(at[length]) || at[length] == '.')) {
        length++;
    }
    return length;
}

static bool is_choice(const Space *space, const char *text) {
    cJSON *value = memory_check(cJSON_CreateString(text));
    bool found = false;
    for (int i = 0; i < space->count; i++) {
        found |= choice_index_find(&space->parameters[i].index, value) >= 0;
    }
    cJSON_Delete(value);
    return found;
}

typedef struct {
    const Space *space;
    FILE *sql;
    bool *named;
    int depth;
    bool compared[MAX_RULE_BYTES + 1]; // by depth: a < or > since the last AND, OR or comma
} RuleTranslation;

static void write_parameter(RuleTranslation *translation, int parameter) {
    translation->named[parameter] = true;
    fprintf(translation->sql, " ?%d ", parameter + 1);
}

// SQLite would take a misspelt name in double quotes for a text, and say nothing.
static bool write_quoted(RuleTranslation *translation, char *token, Error *error) {
    token[strlen(token) - 1] = '\0';
    const char *name = token + 1;
    int parameter = space_find(translation->space, name);
    if (parameter >= 0) {
        write_parameter(translation, parameter);
        return true;
    }
    char *text = memory_check(sqlite3_mprintf("%Q", name));
    fputs(text, translation->sql);
    sqlite3_free(text);
    return is_choice(translation->space, name) || space_unknown(translation->space, name, error);
}

// Refuses what SQL accepts with another meaning than the writer has in mind.
static bool check_token(RuleTranslation *translation, const char *token, char next, Error *error) {
    static const char *const separators[] = {"and", "or", ",", "(", "when", "then", "else", NULL};
    static const char *const comparisons[] = {"<", "<=", ">", ">=", NULL};
    static const char *const foreign[] = {";", "?", ":", "@", "$", "#", "select", NULL};
    translation->depth += (*token == '(') - (*token == ')');
    if (translation->depth < 0 || text_find_any_case(foreign, token) >= 0) {
        return error_usage(error, "expected one expression, without \"%s\" there", token);
    }
    if ((*token == '|' || *token == '&') && next == *token) {
        return error_usage(error, "write %s for %c%c", next == '|' ? "OR" : "AND", next, next);
    }
    bool *compared = &translation->compared[translation->depth];
    bool compares = text_find(comparisons, token) >= 0;
    if (compares && *compared) {
        return error_usage(error, "SQL does not chain comparisons; write a < b AND b < c");
    }
    *compared = compares || (*compared && text_find_any_case(separators, token) < 0);
    return true;
}

static bool translate(RuleTranslation *translation, const char *at, Error *error) {
    bool ok = true;
    while (ok && *at) {
        int parameter = isdigit((unsigned char)*at) ? -1 : parameter_at(translation->space, at);
        if (parameter >= 0) {
            write_parameter(translation, parameter);
            at += strlen(translation->space->parameters[parameter].name);
            continue;
        }
        size_t length = token_length(at);
        char *token = text_format("%.*s", (int)length, at);
        at += length;
        if (*token == '"' && length > 1 && token[length - 1] == '"') {
            ok = write_quoted(translation, token, error);
        } else {
            ok = check_token(translation, token, *at, error);
            fputs(token, translation->sql);
        }
        free(token);
    }
    return ok;
}

static bool explain_refusal(sqlite3 *database, const Space *space, Error *error) {
    static const char no_column[] = "no such column: ";
    const char *message = sqlite3_errmsg(database);
    if (text_starts_with(message, no_column)) {
        return space_unknown(space, message + strlen(no_column), error);
    }
    if (!strstr(message, "function")) {
        return error_usage(error, "expected an SQL expression (%s)", message);
    }
    char *functions = text_alternatives(pure_functions);
    error_usage(error, "%s; a rule may call %s", message, functions);
    free(functions);
    return false;
}

sqlite3_stmt *rule_sql_prepare(sqlite3 *database, const Space *space, const char *rule, bool *named,
                               Error *error) {
    if (strlen(rule) > MAX_RULE_BYTES) {
        error_usage(error, "a rule may have at most %d bytes", MAX_RULE_BYTES);
        return NULL;
    }
    char *sql;
    size_t length;
    RuleTranslation translation = {.space = space, .sql = text_stream(&sql, &length)};
    translation.named = named;
    fputs("SELECT NOT (", translation.sql);
    bool ok = translate(&translation, rule, error);
    fputs("\n)", translation.sql);
    fclose(translation.sql);
    sqlite3_stmt *statement = NULL;
    if (ok && sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK) {
        explain_refusal(database, space, error);
    }
    free(sql);
    return statement;
}
