file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1',\n" bytes "${bytes}")
file(WRITE ${OUTPUT} "const char ${SYMBOL}[] = {\n${bytes}0};\n")
