// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reads a packet's headers into a key.
#pragma once

#include <stdbool.h>
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/ip.h>
#include <linux/udp.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

// The verifier walks a global function once, and not for each path that leads to it. Without
// CAP_PERFMON, older kernels would give up on the whole. Its pointers must be tested for null.
#define GLOBAL __noinline

#define MAX_IPV6_EXTENSIONS 4

#define IPV4_FRAGMENT_OFFSET 0x1fff
#define IPV4_MORE_FRAGMENTS 0x2000
#define IPV6_FRAGMENT_OFFSET 0xfff8

// Set by the loader for each device.
const volatile __u32 link_header_len;

// A flow_key or fragment_key as little-endian words. Without CAP_PERFMON,
// Linux 6.1 refuses narrower stores to the stack.
struct key {
	__u64 client[2];
	__u64 server[2];
	// The ports and the protocol, or a fragment's id.
	__u64 rest;
};

#define CLIENT_PORT_BITS 0x000000000000ffffULL
#define GAME_PORT_BITS 0x00000000ffff0000ULL
#define PROTOCOL_BITS 0xffffffff00000000ULL

enum fragment_kind { NOT_A_FRAGMENT, FIRST_FRAGMENT, LATER_FRAGMENT };

struct packet {
	struct key key;
	__u64 protocol;
	__u64 transport_offset;
	__u64 fragment_kind;
	__u64 fragment_id;
	// From the IP header on. The frame can be longer: a bridge forwards Ethernet's padding.
	__u64 ip_length;
	// What a hold is charged: the same, but for a first fragment that of the whole datagram.
	__u64 length;

	// Helpers write bytewise, so their buffer keeps stack slots of its own.
	union {
		struct iphdr ipv4;
		struct {
			__u8 start[4];
			__be16 length;
			__u8 next, hops;
			__u64 source[2], destination[2];
		} ipv6;
		struct {
			__u8 next, length;
			__be16 offset;
			__u32 id;
		} extension;
		struct udphdr udp;
		__u64 payload[3];
	} header;
};

// Copies from the IP header on, also where a driver left it out of the linear part.
static __always_inline bool load(struct __sk_buff *skb, struct packet *p, __u64 offset, __u64 size)
{
	return bpf_skb_load_bytes(skb, link_header_len + offset, &p->header, size) == 0;
}

static __always_inline void set_ipv4(__u64 words[2], __u64 address)
{
	words[0] = 0;
	words[1] = address << 32 | 0xffff0000;
}

static __always_inline bool parse_ipv4(struct __sk_buff *skb, struct packet *p)
{
	const struct iphdr *ip = &p->header.ipv4;

	if (!load(skb, p, 0, sizeof(*ip)))
		return false;
	set_ipv4(p->key.client, ip->daddr);
	set_ipv4(p->key.server, ip->saddr);
	p->protocol = ip->protocol;
	p->transport_offset = ip->ihl * 4;
	p->ip_length = bpf_ntohs(ip->tot_len);
	p->fragment_id = ip->id | p->protocol << 16;
	if (ip->frag_off & bpf_htons(IPV4_FRAGMENT_OFFSET))
		p->fragment_kind = LATER_FRAGMENT;
	else if (ip->frag_off & bpf_htons(IPV4_MORE_FRAGMENTS))
		p->fragment_kind = FIRST_FRAGMENT;
	return true;
}

static __always_inline bool parse_ipv6(struct __sk_buff *skb, struct packet *p)
{
	if (!load(skb, p, 0, sizeof(p->header.ipv6)))
		return false;
	for (int i = 0; i < 2; i++) {
		p->key.client[i] = p->header.ipv6.destination[i];
		p->key.server[i] = p->header.ipv6.source[i];
	}
	p->protocol = p->header.ipv6.next;
	p->transport_offset = sizeof(p->header.ipv6);
	if (p->header.ipv6.length)
		p->ip_length = sizeof(p->header.ipv6) + bpf_ntohs(p->header.ipv6.length);

#pragma unroll
	for (int i = 0; i < MAX_IPV6_EXTENSIONS; i++) {
		__u64 kind = p->protocol;

		if (kind != IPPROTO_HOPOPTS && kind != IPPROTO_ROUTING && kind != IPPROTO_DSTOPTS &&
		    kind != IPPROTO_FRAGMENT)
			break;
		if (!load(skb, p, p->transport_offset, sizeof(p->header.extension)))
			return false;
		p->protocol = p->header.extension.next;
		// A fragment header has a zero where the others have their length.
		p->transport_offset += (p->header.extension.length + 1) * 8;
		if (kind != IPPROTO_FRAGMENT)
			continue;
		p->fragment_id = p->header.extension.id;
		p->fragment_kind = FIRST_FRAGMENT;
		if (p->header.extension.offset & bpf_htons(IPV6_FRAGMENT_OFFSET)) {
			p->fragment_kind = LATER_FRAGMENT;
			break;
		}
	}
	return true;
}

// Fills in the packet as the server sends it: the client is its destination. Returns false unless it is IP.
GLOBAL int parse(struct __sk_buff *skb, struct packet *p)
{
	if (!p)
		return false;
	if (skb->protocol == bpf_htons(ETH_P_IP)) {
		if (!parse_ipv4(skb, p))
			return false;
	} else if (skb->protocol != bpf_htons(ETH_P_IPV6) || !parse_ipv6(skb, p)) {
		return false;
	}

	// A packet that is too large for its IP header, as BIG TCP makes them, has a length of 0 there.
	__u64 in_frame = skb->len - link_header_len;
	if (!p->ip_length || p->ip_length > in_frame)
		p->ip_length = in_frame;
	p->length = p->ip_length;

	p->key.rest = p->protocol << 32;
	if (p->fragment_kind == LATER_FRAGMENT || (p->protocol != IPPROTO_UDP && p->protocol != IPPROTO_TCP))
		return true;
	// TCP has its ports where UDP does.
	if (!load(skb, p, p->transport_offset, sizeof(p->header.udp)))
		return false;
	p->key.rest |= (__u64)bpf_ntohs(p->header.udp.source) << 16 | bpf_ntohs(p->header.udp.dest);
	if (p->fragment_kind == FIRST_FRAGMENT && p->protocol == IPPROTO_UDP)
		p->length = bpf_ntohs(p->header.udp.len);
	return true;
}

// How much of the packet lies beyond an offset from its IP header.
static __always_inline __u64 bytes_after(const struct packet *p, __u64 offset)
{
	return p->ip_length > offset ? p->ip_length - offset : 0;
}

static __always_inline bool is_tcp(const struct key *key)
{
	return key->rest >> 32 == IPPROTO_TCP;
}

// The key of the flow that a client's packet answers.
static __always_inline struct key reverse(const struct key *key)
{
	return (struct key){
		.client = { key->server[0], key->server[1] },
		.server = { key->client[0], key->client[1] },
		.rest = (key->rest & PROTOCOL_BITS) | (key->rest & CLIENT_PORT_BITS) << 16 |
			(key->rest & GAME_PORT_BITS) >> 16,
	};
}
