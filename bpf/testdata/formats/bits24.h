// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "testdata/plain_header.h"

#define BITS24_NUMBER 1024
#define BITS24_SEQUENCE_BITS 24

PLAIN_READERS(bits24)
