// Numbers as people write them, with either decimal mark and with groups of digits.
#pragma once

#include <stdbool.h>

enum { MARK_POINT = 1, MARK_COMMA = 2 };

typedef struct {
    double value;  // if it is ambiguous, with the mark taken as the decimal one
    unsigned mark; // the decimal mark that the text shows or implies; 0 for "12"
    // "1,234" or "1.234": if the mark is not the decimal one, the number is 1,000 times `value`.
    bool ambiguous;
} Numeral;

bool numeral_parse(const char *text, Numeral *numeral);
