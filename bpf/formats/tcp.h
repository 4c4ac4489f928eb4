// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Any game over TCP. Its numbers count bytes and not packets, so tcp_timing.h times it.
#pragma once

#include "format.h"

#define TCP_NUMBER 4
#define TCP_SEQUENCE_BITS 32

#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_RST 0x04
#define TCP_ACK 0x10

static __always_inline __u64 tcp_flags(const struct packet *p)
{
	return p->header.payload[1] >> 40 & 0xff;
}

// Where the segment's data starts, from the IP header on.
static __always_inline __u64 tcp_data_offset(const struct packet *p)
{
	return p->transport_offset + (p->header.payload[1] >> 36 & 15) * 4;
}

// Returns false for a reset too.
static __always_inline bool tcp_load(struct __sk_buff *skb, struct packet *p)
{
	return load(skb, p, p->transport_offset, 16) && !(tcp_flags(p) & TCP_RST);
}

// A segment is numbered by the acknowledgement that it asks for.
static __always_inline __u64 tcp_read_server(struct __sk_buff *skb, struct packet *p)
{
	if (!tcp_load(skb, p))
		return NOT_IN_GAME;

	__u64 first = bpf_ntohl(p->header.payload[0] >> 32);
	__u64 size = bytes_after(p, tcp_data_offset(p));

	if (tcp_flags(p) & TCP_SYN)
		return OPENING | NUMBERED | ((first + 1) & LOWER_HALF);
	return size ? numbered(first + size) : NOT_IN_GAME;
}

static __always_inline bool tcp_read_client(struct __sk_buff *skb, struct packet *p, struct client_header *header)
{
	if (!tcp_load(skb, p) || (tcp_flags(p) & (TCP_ACK | TCP_SYN)) != TCP_ACK)
		return false;
	header->acknowledged = bpf_ntohl(p->header.payload[1]);
	return true;
}

// Whether the loaded segment only acknowledges.
static __always_inline bool tcp_is_bare(const struct packet *p)
{
	return !bytes_after(p, tcp_data_offset(p)) && !(tcp_flags(p) & TCP_FIN);
}
