// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the formats that descend from Quake share: each packet starts with a little-endian sequence (4).
#pragma once

#include "format.h"

// The top two bits are flags, which differ from engine to engine.
#define QUAKE_SEQUENCE_BITS 30
// From here up, the sequence marks a packet that is out of band, split or compressed.
#define QUAKE_FIRST_MARKER 0xfffffff0
// In Quake 3 and its descendants: a fragment of a message.
#define QUAKE_FRAGMENT 0x80000000

static __always_inline __u64 quake_sequence(const struct packet *p)
{
	return p->header.payload[0] & LOWER_HALF;
}

static __always_inline __u64 quake_read_server(struct __sk_buff *skb, struct packet *p)
{
	if (!load_payload(skb, p, 4))
		return IN_GAME;
	if (quake_sequence(p) >= QUAKE_FIRST_MARKER)
		return NOT_IN_GAME;
	return numbered(quake_sequence(p));
}

// Loads a client's packet, and reads its sequence. Returns false unless it is part of a game.
static __always_inline bool quake_read_sequence(struct __sk_buff *skb, struct packet *p, struct client_header *header)
{
	if (!load_payload(skb, p, 8))
		return false;
	header->sequence = quake_sequence(p);
	return header->sequence < QUAKE_FIRST_MARKER;
}

// The same for Quake 3 and its descendants, where a qport (2) follows. A fragment has no acknowledgement.
static __always_inline bool quake_read_qport(struct __sk_buff *skb, struct packet *p, struct client_header *header)
{
	if (!quake_read_sequence(skb, p, header))
		return false;
	header->identity = p->header.payload[0] >> 32 & 0xffff;
	return !(header->sequence & QUAKE_FRAGMENT);
}
