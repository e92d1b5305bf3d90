#include "common/base/utf8.h"

#include <locale.h>
#include <wchar.h>

void utf8_repair(char *text, size_t length) {
    static locale_t utf8;
    if (utf8 == NULL) {
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    }
    locale_t previous = uselocale(utf8);
    for (size_t i = 0; i < length;) {
        wchar_t character = 0;
        size_t size = mbrtowc(&character, text + i, length - i, &(mbstate_t){0});
        if (character == 0 || character > 0x10FFFF) {
            text[i] = '?';
            size = 1;
        }
        i += size;
    }
    uselocale(previous);
}
