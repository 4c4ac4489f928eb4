// SPDX-License-Identifier: MIT OR GPL-2.0-only
// GoldSrc and Xash3D. A client sends: sequence (4), acknowledgement (4), as in netchan.h. If a client of Xash3D
// asks for it, all packets to and from it start with its random cookie (8), and a qport (2) ends its header.
//
// One packet does not show which form it has, and one server can have clients of both. But a cookie is the
// same in each of the server's packets, and a sequence never is.
#pragma once

#include "netchan.h"

#define GOLDSRC_NUMBER 10
#define GOLDSRC_SEQUENCE_BITS QUAKE_SEQUENCE_BITS

// Only the server's packets change this.
struct goldsrc_state {
	// The first 8 bytes of its last packet, and whether the packet before had them too.
	__u64 start;
	__u64 has_cookie;
};

_Static_assert(sizeof(struct goldsrc_state) <= sizeof(((struct udp_state *)0)->of_format), "a flow has no more room");

static __always_inline struct flow *goldsrc_flow(const struct packet *p)
{
	struct key key = p->key;

	return bpf_map_lookup_elem(&flows, &key);
}

static __always_inline struct goldsrc_state *goldsrc_state(struct flow *flow)
{
	return (struct goldsrc_state *)udp_state(flow)->of_format;
}

static __always_inline __u64 goldsrc_read_server(struct __sk_buff *skb, struct packet *p)
{
	__u64 plain = netchan_read_server(skb, p);
	if (!(plain & NUMBERED))
		return plain;

	struct flow *flow = goldsrc_flow(p);
	if (!flow)
		return plain;

	struct goldsrc_state *state = goldsrc_state(flow);
	bool has_cookie = p->header.payload[0] == state->start;

	state->start = p->header.payload[0];
	state->has_cookie = has_cookie;
	return has_cookie ? numbered(p->header.payload[1]) : plain;
}

static __always_inline bool goldsrc_read_client(struct __sk_buff *skb, struct packet *p, struct client_header *header)
{
	struct flow *flow = goldsrc_flow(p);
	if (!flow)
		return false;

	const struct goldsrc_state *state = goldsrc_state(flow);
	const __u64 *payload = p->header.payload;

	if (!state->has_cookie)
		return netchan_read_client(skb, p, header);
	if (!load_payload(skb, p, 18) || payload[0] != state->start)
		return false;
	header->sequence = payload[1] & LOWER_HALF;
	header->acknowledged = payload[1] >> 32;
	header->identity = payload[2] & 0xffff;
	return true;
}
