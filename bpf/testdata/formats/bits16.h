// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "testdata/plain_header.h"

#define BITS16_NUMBER 1016
#define BITS16_SEQUENCE_BITS 16

PLAIN_READERS(bits16)
