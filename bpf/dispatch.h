// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Calls the reader of a packet's format. The list of formats is generated from the folder formats/.
#pragma once

#include "format.h"

#include <generated/format_includes.h>

#define SEQUENCE_MASK(bits) ((1ULL << (bits)) - 1)

// Returns what the format's reader does, with the sequence number cut to its width.
GLOBAL __u64 read_server_header(struct __sk_buff *skb, struct packet *p, __u64 format)
{
	if (!p)
		return NOT_IN_GAME;

#define READ_SERVER(name, number, bits) \
	if (format == number)           \
		return name##_read_server(skb, p) & (~LOWER_HALF | SEQUENCE_MASK(bits));

	FOR_EACH_UDP_FORMAT(READ_SERVER)
	READ_SERVER(tcp, FORMAT_TCP, TCP_SEQUENCE_BITS)
	return IN_GAME;
}

// Returns the mask of the format's sequence numbers, or 0 if the packet acknowledges nothing.
// As a part of its caller, each format would make the verifier walk all that follows.
GLOBAL __u64 read_client_header(struct __sk_buff *skb, struct packet *p, __u64 format, struct client_header *header)
{
	if (!p || !header)
		return 0;

#define READ_CLIENT(name, number, bits) \
	if (format == number)           \
		return name##_read_client(skb, p, header) ? SEQUENCE_MASK(bits) : 0;

	FOR_EACH_UDP_FORMAT(READ_CLIENT)
	return 0;
}
