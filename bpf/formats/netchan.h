// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Quake 2, QuakeWorld, GoldSrc and Source. A client sends: sequence (4), acknowledgement (4).
// A qport may follow, of two bytes or, in R1Q2 and Q2PRO, of one or none. No packet says which, so it is not read.
#pragma once

#include "quake_family.h"

#define NETCHAN_NUMBER 2
#define NETCHAN_SEQUENCE_BITS QUAKE_SEQUENCE_BITS

static __always_inline __u64 netchan_read_server(struct __sk_buff *skb, struct packet *p)
{
	return quake_read_server(skb, p);
}

static __always_inline bool netchan_read_client(struct __sk_buff *skb, struct packet *p, struct client_header *header)
{
	if (!quake_read_sequence(skb, p, header))
		return false;
	header->acknowledged = p->header.payload[0] >> 32;
	return true;
}
