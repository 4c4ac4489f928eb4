// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "testdata/plain_header.h"

#define BITS10_NUMBER 1010
#define BITS10_SEQUENCE_BITS 10

PLAIN_READERS(bits10)
