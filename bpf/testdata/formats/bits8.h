// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "testdata/plain_header.h"

#define BITS8_NUMBER 1008
#define BITS8_SEQUENCE_BITS 8

PLAIN_READERS(bits8)
