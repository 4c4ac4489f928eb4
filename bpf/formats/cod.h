// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Call of Duty 2 and 4. A client sends: sequence (4), qport (2), server id (1, or 4 in CoD4x), acknowledgement (4).
#pragma once

#include "quake_family.h"

#define COD_NUMBER 3
#define COD_SEQUENCE_BITS QUAKE_SEQUENCE_BITS

static __always_inline __u64 cod_read_server(struct __sk_buff *skb, struct packet *p)
{
	return quake_read_server(skb, p);
}

static __always_inline bool cod_read_client(struct __sk_buff *skb, struct packet *p, struct client_header *header)
{
	if (!quake_read_qport(skb, p, header))
		return false;

	__u64 after_qport = p->header.payload[0] >> 48 | p->header.payload[1] << 16;

	header->acknowledged = after_qport >> 8;
	header->has_alternative = true;
	header->alternative = after_qport >> 32;
	return true;
}
