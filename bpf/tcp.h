// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Times a TCP connection's round trips, from its segments and their acknowledgements.
#pragma once

#include "timing.h"

#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_RST 0x04
#define TCP_ACK 0x10

// An acknowledgement of so many segments gives no sample.
#define MAX_ACKNOWLEDGED 16
// An acknowledgement further behind than this is not from the client.
#define MAX_IN_FLIGHT (1 << 24)
// Segments that leave within this time are one message.
#define BURST_US 1000

static __always_inline __u64 tcp_flags(const struct packet *p)
{
	return p->header.payload[1] >> 40 & 0xff;
}

static __always_inline __u64 tcp_header_len(const struct packet *p)
{
	return (p->header.payload[1] >> 36 & 15) * 4;
}

static __always_inline bool load_tcp(struct __sk_buff *skb, struct packet *p)
{
	return load(skb, p, p->transport_offset, 16) && !(tcp_flags(p) & TCP_RST);
}

// How far a is ahead of b, where numbers wrap at 32 bits. If it is behind, the result is huge.
static __always_inline __u64 ahead(__u64 a, __u64 b)
{
	return (a - b) & 0xffffffff;
}

// A segment is numbered by the acknowledgement that it asks for.
static __always_inline __u64 read_segment(struct __sk_buff *skb, struct packet *p)
{
	if (!load_tcp(skb, p))
		return 0;

	__u64 first = bpf_ntohl(p->header.payload[0] >> 32);
	__u64 size = skb->len - link_header_len - p->transport_offset - tcp_header_len(p);

	if (tcp_flags(p) & TCP_SYN)
		return OPENING | ahead(first + 1, 0);
	return size ? IN_GAME | ahead(first + size, 0) : 0;
}

// No client delays the handshake's acknowledgement, so it gives the one certain round trip.
static __always_inline void note_opening(const struct key *flow, __u64 end, __u64 departure)
{
	struct handshake *before = bpf_map_lookup_elem(&handshakes, flow);
	struct handshake fresh = { .acknowledgement = end, .departure_ns = departure };

	if (before && before->acknowledgement == end) {
		before->departure_ns = 0; // either copy could be the one that is answered
		return;
	}
	bpf_map_update_elem(&handshakes, flow, &fresh, BPF_ANY);

	struct flow *earlier = bpf_map_lookup_elem(&flows, flow); // a connection from the same port
	if (earlier)
		earlier->timing.tcp.sent = earlier->timing.tcp.answered = 0;
}

// For a connection that is older than the agent, a socket on this host still knows.
static __always_inline __u64 certain_round_trip(struct __sk_buff *skb, const struct key *flow)
{
	struct handshake *handshake = bpf_map_lookup_elem(&handshakes, flow);

	if (handshake && handshake->round_trip_us)
		return handshake->round_trip_us;

	struct bpf_sock *sk = skb->sk;
	if (!sk)
		return 0;
	sk = bpf_sk_fullsock(sk);
	if (!sk)
		return 0;

	struct bpf_tcp_sock *tcp = bpf_tcp_sock(sk);
	return tcp ? tcp->rtt_min : 0;
}

GLOBAL int send_segment(struct __sk_buff *skb, struct packet *p, __u64 sequence, __u64 departure)
{
	if (!p)
		return 0;

	struct key key = p->key;
	__u64 end = sequence & 0xffffffff;

	if (sequence & OPENING) {
		note_opening(&key, end, departure);
		return 0;
	}

	struct flow *flow = bpf_map_lookup_elem(&flows, &key);
	if (!flow)
		return 0;

	struct tcp_timing *s = &flow->timing.tcp;
	if (!s->sent) {
		s->certain_us = certain_round_trip(skb, &key);
	} else if (ahead(end, s->highest) - 1 >= MAX_IN_FLIGHT) {
		s->resent++;
		s->answered = s->sent; // a retransmission: what is in flight would be timed with its wait
		return 0;
	}
	s->highest = end;
	if (s->sent - s->answered < SENT_RING)
		*sent(&flow->timing, s->sent++) = sent_entry(end, departure);
	return 0;
}

static __always_inline void finish_handshake(const struct key *flow, __u64 acknowledgement, __u64 now)
{
	struct handshake *handshake = bpf_map_lookup_elem(&handshakes, flow);

	if (handshake && handshake->departure_ns && handshake->acknowledgement == acknowledgement) {
		handshake->round_trip_us = microseconds(now - handshake->departure_ns);
		handshake->departure_ns = 0;
	}
}

// 1 if a is below b, for numbers under 2^63. It has no branch for the verifier to follow.
static __always_inline __u64 below(__u64 a, __u64 b)
{
	__u64 difference = a - b;

	barrier_var(difference);
	return difference >> 63;
}

// Counts the segments in flight that an acknowledgement covers. Each index into a map's
// value doubles the verifier's work, hence a binary search in a function of its own.
GLOBAL __u64 count_covered(struct packet *p, __u64 acknowledgement)
{
	if (!p)
		return 0;

	struct key key = p->key;
	struct flow *flow = bpf_map_lookup_elem(&flows, &key);
	if (!flow)
		return 0;

	struct timing *timing = &flow->timing;
	__u64 first = timing->tcp.answered, pending = timing->tcp.sent - first, covered = 0;
#pragma unroll
	for (__u64 step = MAX_ACKNOWLEDGED / 2; step; step /= 2) {
		__u64 i = covered + step - 1, end = *sent(timing, first + i) >> 32;

		covered += step * (below(i, pending) & below(ahead(acknowledgement, end), MAX_IN_FLIGHT));
	}
	return covered;
}

static __always_inline void note_acknowledgement(struct packet *p, struct timing *timing, __u64 acknowledgement,
						 bool bare, __u64 now)
{
	struct tcp_timing *s = &timing->tcp;

	if (ahead(s->highest, acknowledgement) >= MAX_IN_FLIGHT)
		return;

	__u64 first = s->answered, covered = count_covered(p, acknowledgement);
	__u64 oldest = *sent(timing, first), newest = *sent(timing, first + covered - 1);
	if (covered && newest >> 32 == acknowledgement)
		add_sample(timing, newest, !bare ? ACK_CARRIED : ahead(newest, oldest) < BURST_US ? ACK_OF_ONE : ACK_OF_MANY, now);
	s->answered = first + covered;
	timing->heard_ns = now;
}

GLOBAL int receive_segment(struct __sk_buff *skb, struct packet *p)
{
	if (!p || !load_tcp(skb, p) || (tcp_flags(p) & (TCP_ACK | TCP_SYN)) != TCP_ACK)
		return 0;

	struct key key = p->key;
	__u64 acknowledgement = bpf_ntohl(p->header.payload[1]), now = bpf_ktime_get_ns();
	// The frame can be padded, so only the IP header tells.
	bool bare = p->ip_length == p->transport_offset + tcp_header_len(p) && !(tcp_flags(p) & TCP_FIN);
	struct flow *flow = bpf_map_lookup_elem(&flows, &key);

	if (flow && flow->timing.tcp.sent)
		note_acknowledgement(p, &flow->timing, acknowledgement, bare, now);
	else
		finish_handshake(&key, acknowledgement, now);
	return 0;
}
