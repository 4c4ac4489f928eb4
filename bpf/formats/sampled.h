// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Any UDP game whose packets are read in user space. heads.h copies them there.
#pragma once

#include "format.h"

#define SAMPLED_NUMBER 13
#define SAMPLED_SEQUENCE_BITS 32

static __always_inline __u64 sampled_read_server(struct __sk_buff *skb, struct packet *p)
{
	return IN_GAME;
}

static __always_inline bool sampled_read_client(struct __sk_buff *skb, struct packet *p, struct client_header *header)
{
	return false;
}
