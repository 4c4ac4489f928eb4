// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Quake 3 and Enemy Territory. A client sends: sequence (4), qport (2), in ioquake3's
// newer protocol a checksum (4), and then in a prefix code: server id (4), acknowledgement (4).
#pragma once

#include "quake_family.h"

#define QUAKE3_NUMBER 1
#define QUAKE3_SEQUENCE_BITS QUAKE_SEQUENCE_BITS

#define QUAKE3_CODE_BITS 11

// Filled by the loader: for the next 11 bits, the code word's length << 8 | its byte.
// As a constant array, each look-up would double the verifier's work without CAP_PERFMON.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << QUAKE3_CODE_BITS);
	__type(key, __u32);
	__type(value, __u16);
} quake3_code SEC(".maps");

// Decodes eight bytes from 128 coded bits, and returns the last four.
static __always_inline __u64 quake3_decode_acknowledgement(__u64 low, __u64 high)
{
	__u64 bytes = 0;

#pragma unroll
	for (int i = 0; i < 8; i++) {
		__u64 bits = low & ((1 << QUAKE3_CODE_BITS) - 1);
		__u16 *found = bpf_map_lookup_elem(&quake3_code, &bits);

		if (!found)
			return 0;

		__u64 entry = *found;
		__u64 length = entry >> 8 & 15;

		bytes = bytes >> 8 | entry << 56;
		low = low >> length | high << (64 - length);
		high >>= length;
	}
	return bytes >> 32;
}

static __always_inline __u64 quake3_read_server(struct __sk_buff *skb, struct packet *p)
{
	return quake_read_server(skb, p);
}

static __always_inline bool quake3_read_client(struct __sk_buff *skb, struct packet *p, struct client_header *header)
{
	const __u64 *payload = p->header.payload;

	if (!quake_read_qport(skb, p, header))
		return false;
	// The code starts at byte 6, or after a checksum at byte 10.
	header->acknowledged = quake3_decode_acknowledgement(payload[0] >> 48 | payload[1] << 16,
							     payload[1] >> 48 | payload[2] << 16);
	header->has_alternative = true;
	header->alternative = quake3_decode_acknowledgement(payload[1] >> 16 | payload[2] << 48, payload[2] >> 16);
	return true;
}
