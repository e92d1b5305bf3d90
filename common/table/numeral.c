#include "common/table/numeral.h"

#include "common/base/text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// With no more digits than this, both parts of the fraction are exact doubles, so that one division
// rounds as strtod would.
enum { EXACT_DIGITS = 15, MAX_LENGTH = 400 };

static const double powers_of_ten[EXACT_DIGITS + 1] = {
    1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

static const char digits[] = "0123456789";

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline unsigned mark_of(char c) {
    return c == '.' ? MARK_POINT : c == ',' ? MARK_COMMA : 0;
}

static inline const char *add_digits(const char *text, uint64_t *sum) {
    for (; is_digit(*text); text++) {
        *sum = *sum * 10 + (uint64_t)(*text - '0');
    }
    return text;
}

// "-12.5" and the like, which is nearly every cell.
static bool parse_short(const char *text, Numeral *numeral) {
    bool negative = *text == '-';
    const char *start = text + (negative || *text == '+');
    uint64_t sum = 0;
    const char *middle = add_digits(start, &sum);
    unsigned mark = mark_of(*middle);
    const char *fraction = middle + (mark != 0);
    const char *end = add_digits(fraction, &sum);
    long whole = middle - start;
    long decimals = end - fraction;
    if (*end != '\0' || whole + decimals == 0 || whole + decimals > EXACT_DIGITS) {
        return false;
    }
    double value = (double)(int64_t)sum / powers_of_ten[decimals];
    *numeral = (Numeral){
        .value = negative ? -value : value,
        .mark = mark,
        .ambiguous = decimals == 3 && whole >= 1 && whole <= 3 && *start != '0',
    };
    return true;
}

// The length of a separator that stands before exactly three digits, or 0.
static size_t group_separator(const char *text) {
    static const char *const separators[] = {",", ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
    for (int i = 0; i < COUNT_OF(separators); i++) {
        size_t length = strlen(separators[i]);
        if (text_starts_with(text, separators[i]) && strspn(text + length, digits) == 3) {
            return length;
        }
    }
    return 0;
}

// Copies the whole part to `plain` without its separators, and returns what follows it.
static const char *ungroup(const char *text, char *plain, unsigned *mark) {
    size_t lead = strspn(text, digits);
    plain = mempcpy(plain, text, lead);
    const char *first = text + lead;
    size_t length = lead >= 1 && lead <= 3 && *text != '0' ? group_separator(first) : 0;
    // In "1.234e5" the point is the decimal one.
    if (length > 0 && (first[length + 3] == 'e' || first[length + 3] == 'E')) {
        length = 0;
    }
    text = first;
    while (length > 0 && group_separator(text) == length && memcmp(text, first, length) == 0) {
        plain = mempcpy(plain, text + length, 3);
        text += length + 3;
        *mark = mark_of(*first) ? (MARK_POINT | MARK_COMMA) & ~mark_of(*first) : 0;
    }
    *plain = '\0';
    return text;
}

static bool parse_general(const char *text, Numeral *numeral) {
    static const char minus_sign[] = "\u2212";
    if (strlen(text) > MAX_LENGTH || strpbrk(text, "xX")) {
        return false;
    }
    char plain[MAX_LENGTH + 2] = "+";
    if (text_starts_with(text, minus_sign)) {
        plain[0] = '-';
        text += strlen(minus_sign);
    } else if (*text == '-' || *text == '+') {
        plain[0] = *text++;
    }
    *numeral = (Numeral){0};
    text = ungroup(text, plain + 1, &numeral->mark);
    char *rest = plain + strlen(plain);
    memcpy(rest, text, strlen(text) + 1);
    if (mark_of(*rest)) {
        if (numeral->mark && numeral->mark != mark_of(*rest)) {
            return false;
        }
        numeral->mark = mark_of(*rest);
        *rest = '.';
    }
    char *end;
    numeral->value = strtod(plain, &end);
    return *end == '\0';
}

bool numeral_parse(const char *text, Numeral *numeral) {
    return parse_short(text, numeral) || parse_general(text, numeral);
}
