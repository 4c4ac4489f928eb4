// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What a packet format is written against. The file formats/NAME.h defines:
//
//	NAME_NUMBER         its number in the maps, which never changes
//	NAME_SEQUENCE_BITS  the width at which its sequence numbers wrap around
//	__u64 name_read_server(struct __sk_buff *skb, struct packet *p)
//	bool name_read_client(struct __sk_buff *skb, struct packet *p, struct client_header *header)
//
// Bits of a sequence number beyond the width are ignored.
#pragma once

#include "maps.h"
#include "packet.h"

// name_read_server returns NOT_IN_GAME, IN_GAME, or numbered(sequence).

// The answer to a query, which anyone can provoke. It starts no flow.
#define NOT_IN_GAME 0
#define IN_GAME (1ULL << 32)
// The lower half is a sequence number that the client will acknowledge. It can be 0.
#define NUMBERED (1ULL << 33)
// For TCP: the segment opens a connection.
#define OPENING (1ULL << 34)
// The client answers it with a receipt, and until then the server sends no other such packet.
#define AWAITS_RECEIPT (1ULL << 35)

#define LOWER_HALF 0xffffffffULL

static __always_inline __u64 numbered(__u64 sequence)
{
	return IN_GAME | NUMBERED | (sequence & LOWER_HALF);
}

// name_read_client gets this zeroed. It fills it in, or returns false if the packet acknowledges nothing.
struct client_header {
	// The client's own sequence number.
	__u64 sequence;
	// Stays the same for one client, and is hard for others to guess. 0 if the format has none.
	__u64 identity;
	// The newest server packet that the client has.
	__u64 acknowledged;
	// In place of that: the packet shows that the client has nothing newer than it last acknowledged.
	__u64 has_nothing_new;
	// The packet answers one with AWAITS_RECEIPT. This holds even if name_read_client returns false.
	__u64 is_receipt;
	// Where a header has two forms that cannot be told apart: the same, read as the other form.
	__u64 has_alternative;
	__u64 alternative;
};

// Copies 24 bytes of a UDP payload, from start on, to p->header.payload, as little-endian words.
// Returns false if there are fewer than least, which Linux 6.1 needs to be 2 or more.
// Bytes past the payload's end are left as they were.
static __always_inline bool load_payload_from(struct __sk_buff *skb, struct packet *p, __u64 start, __u64 least)
{
	__u64 offset = p->transport_offset + sizeof(struct udphdr) + start;

	// Not bytes_after: without CAP_PERFMON the verifier would follow its 0 into the load, as if mispredicted.
	if (p->ip_length < offset)
		return false;

	__u64 size = p->ip_length - offset;
	if (size > sizeof(p->header.payload))
		size = sizeof(p->header.payload);
	barrier_var(size); // or the verifier loses the bounds
	return size >= least && load(skb, p, offset, size);
}

static __always_inline bool load_payload(struct __sk_buff *skb, struct packet *p, __u64 least)
{
	return load_payload_from(skb, p, 0, least);
}
