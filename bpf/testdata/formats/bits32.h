// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "testdata/plain_header.h"

#define BITS32_NUMBER 1032
#define BITS32_SEQUENCE_BITS 32

PLAIN_READERS(bits32)
