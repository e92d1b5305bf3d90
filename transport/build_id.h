// Tells builds of wfhps apart. The processes of one search must all run the same build, since the
// form of their messages is no promise.
#pragma once

#include <stdint.h>

// A hash of this program's file. It is never 0, which is what builds without one send.
uint32_t build_id(void);
