// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The header of the tests' formats: sequence (4), and from a client an acknowledgement (4).
#pragma once

#include "format.h"

#define PLAIN_READERS(name)                                                                     \
	static __always_inline __u64 name##_read_server(struct __sk_buff *skb, struct packet *p) \
	{                                                                                       \
		return load_payload(skb, p, 4) ? numbered(p->header.payload[0]) : NOT_IN_GAME;  \
	}                                                                                       \
                                                                                                \
	static __always_inline bool name##_read_client(struct __sk_buff *skb, struct packet *p, \
						       struct client_header *header)            \
	{                                                                                       \
		if (!load_payload(skb, p, 8))                                                   \
			return false;                                                           \
		header->sequence = p->header.payload[0] & LOWER_HALF;                           \
		header->acknowledged = p->header.payload[0] >> 32;                              \
		return true;                                                                    \
	}
