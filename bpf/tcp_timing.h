// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Times a TCP connection's round trips, from its segments and their acknowledgements.
#pragma once

#include "moves.h"
#include "timing.h"

// An acknowledgement of so many segments gives no sample.
#define MAX_ACKNOWLEDGED 16
// An acknowledgement further behind than this is not from the client.
#define MAX_IN_FLIGHT (1 << 24)
// Segments that leave within this time are one message.
#define BURST_US 1000

static __always_inline __u64 bytes_ahead(__u64 a, __u64 b)
{
	return distance(a, b, SEQUENCE_MASK(TCP_SEQUENCE_BITS));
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
	if (earlier) {
		earlier->timing.tcp.sent = 0;
		earlier->timing.tcp.answered = 0;
	}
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

GLOBAL int send_segment(struct __sk_buff *skb, struct packet *p, __u64 header, __u64 departure)
{
	if (!p)
		return 0;

	struct key key = p->key;
	__u64 end = header & LOWER_HALF;

	if (header & OPENING) {
		note_opening(&key, end, departure);
		return 0;
	}

	struct flow *flow = bpf_map_lookup_elem(&flows, &key);
	if (!flow)
		return 0;

	struct tcp_timing *tcp = &flow->timing.tcp;
	if (!tcp->sent) {
		tcp->certain_us = certain_round_trip(skb, &key);
	} else if (bytes_ahead(end, tcp->highest) - 1 >= MAX_IN_FLIGHT) {
		// Nothing new, so a retransmission. What is in flight would be timed with the wait for it.
		tcp->resent++;
		tcp->answered = tcp->sent;
		return 0;
	}
	tcp->highest = end;

	__u64 next = tcp->sent;
	if (next - tcp->answered < SENT_RING) {
		*sent_slot(&flow->timing, next) = sent_entry(end, departure);
		tcp->sent = next + 1;
	}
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
	__u64 first = timing->tcp.answered;
	__u64 in_flight = timing->tcp.sent - first;
	__u64 covered = 0;

#pragma unroll
	for (__u64 step = MAX_ACKNOWLEDGED / 2; step; step /= 2) {
		__u64 i = covered + step - 1;
		__u64 end = *sent_slot(timing, first + i) >> 32;
		__u64 is_covered = below(i, in_flight) & below(bytes_ahead(acknowledgement, end), MAX_IN_FLIGHT);

		covered += step * is_covered;
	}
	return covered;
}

// The two sent entries are the first and the last that the acknowledgement covers.
static __always_inline enum ack kind_of_ack(bool bare, __u64 oldest, __u64 newest)
{
	if (!bare)
		return ACK_CARRIED;
	return distance(newest, oldest, LOWER_HALF) < BURST_US ? ACK_OF_ONE : ACK_OF_MANY;
}

static __always_inline void note_acknowledgement(struct packet *p, struct flow *flow, __u64 acknowledgement,
						 bool bare, __u64 now)
{
	struct timing *timing = &flow->timing;
	struct tcp_timing *tcp = &timing->tcp;

	if (bytes_ahead(tcp->highest, acknowledgement) >= MAX_IN_FLIGHT)
		return;

	__u64 first = tcp->answered;
	__u64 covered = count_covered(p, acknowledgement);
	__u64 oldest = *sent_slot(timing, first);
	__u64 newest = *sent_slot(timing, first + covered - 1);

	if (covered && newest >> 32 == acknowledgement) {
		__u64 sample = make_sample(timing, newest, kind_of_ack(bare, oldest, newest), 0, now);
		bool is_moving = flow->cached_delay & CACHED_MOVING;

		if (!is_moving || !sample_moved_packet(p, acknowledgement, LOWER_HALF, sample, now))
			add_sample(timing, sample);
	}
	tcp->answered = first + covered;
	timing->heard_ns = now;
}

GLOBAL int receive_segment(struct __sk_buff *skb, struct packet *p)
{
	struct client_header header = {};

	if (!p || !tcp_read_client(skb, p, &header))
		return 0;

	struct key key = p->key;
	__u64 now = bpf_ktime_get_ns();
	bool bare = tcp_is_bare(p);
	struct flow *flow = bpf_map_lookup_elem(&flows, &key);

	if (flow && flow->timing.tcp.sent)
		note_acknowledgement(p, flow, header.acknowledged, bare, now);
	else
		finish_handshake(&key, header.acknowledged, now);
	return 0;
}
