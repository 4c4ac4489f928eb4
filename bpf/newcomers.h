// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Gives a client of a UDP game a delay from the first packet on, before the loader knows of them.
#pragma once

#include "formats/sampled.h"
#include "heads.h"
#include "rules.h"
#include "timing.h"

// How long a newcomer's delay lasts.
#define NEWCOMER_NS 10000000000ULL
// How long a sampled game may take from its first answer to its first game packet.
#define CONNECTING_NS 2000000000

static __always_inline bool times_handshakes(__u64 format)
{
	return format != FORMAT_OPAQUE && format != FORMAT_SAMPLED && format != FORMAT_TCP;
}

// Notes an answer to a client who has no flow. It looks the same for a query and for a connection request.
GLOBAL int begin_udp_handshake(struct packet *p, __u64 departure)
{
	if (!p)
		return 0;

	struct key key = p->key;
	struct handshake *known = bpf_map_lookup_elem(&handshakes, &key);
	if (!known) {
		struct handshake fresh = { .departure_ns = departure };

		bpf_map_update_elem(&handshakes, &key, &fresh, BPF_NOEXIST);
	} else if (departure > known->departure_ns + MAX_DELAY_NS) {
		known->departure_ns = departure; // of several in a row, the first could be the one that is answered
	}
	return 0;
}

// Only a connection request answers. A client in mid-game sends game packets at any time.
GLOBAL int end_udp_handshake(struct __sk_buff *skb, struct packet *p)
{
	if (!p)
		return 0;

	struct key key = p->key;
	struct handshake *handshake = bpf_map_lookup_elem(&handshakes, &key);
	if (!handshake || !handshake->departure_ns)
		return 0;
	if (!sampled_is_query(skb, p)) {
		handshake->departure_ns = 0;
		return 0;
	}

	__u64 now = bpf_ktime_get_ns();

	handshake->round_trip_us = microseconds(MIN(now - handshake->departure_ns, LONGEST_WAIT_NS));
	handshake->acknowledgement = now;
	handshake->departure_ns = 0;
	return 0;
}

// Returns the round trip of the handshake that has led to a new flow, in microseconds, or 0.
GLOBAL __u64 recent_handshake(struct match *match)
{
	if (!match || !times_handshakes(match->port.format))
		return 0;

	struct key key = match->flow;
	struct handshake *handshake = bpf_map_lookup_elem(&handshakes, &key);

	return handshake && match->now < handshake->acknowledgement + NEWCOMER_NS ? handshake->round_trip_us : 0;
}

// A client that is still loading answers the handshake late, and its next packets sooner.
static __always_inline void shorten_handshake(struct flow *flow, __u64 round_trip_us)
{
	if (round_trip_us && round_trip_us < udp_state(flow)->handshake_us)
		udp_state(flow)->handshake_us = round_trip_us;
}

GLOBAL int await_receipt(struct packet *p, __u64 departure)
{
	if (!p)
		return 0;

	struct key key = p->key;
	struct flow *flow = bpf_map_lookup_elem(&flows, &key);

	// Of a packet that is sent again, the first copy could be the one that is answered.
	if (flow && !udp_state(flow)->awaited_ns)
		udp_state(flow)->awaited_ns = departure;
	return 0;
}

static __always_inline void take_receipt(struct flow *flow, __u64 now)
{
	__u64 departure = udp_state(flow)->awaited_ns;

	if (!departure || now < departure)
		return;
	shorten_handshake(flow, MIN(now - departure, LONGEST_WAIT_NS) / 1000);
	udp_state(flow)->awaited_ns = 0;
}

// Whether a new flow is a newcomer's. For a client in mid-game, the delay would be a sudden rise.
GLOBAL int is_newcomer(struct match *match, __u64 handshake_us)
{
	if (!match || !match->admits_newcomer)
		return false;
	if (match->port.format != FORMAT_SAMPLED)
		return handshake_us != 0;

	struct key key = match->flow;
	struct exchange *exchange = bpf_map_lookup_elem(&exchanges, &key);

	return !exchange || match->now > exchange->second_ns + STRANGER_SILENCE_NS ||
	       match->now < exchange->began_ns + CONNECTING_NS;
}

// Adds a newcomer's delay to another. A sampled game has no handshake, so its newcomers get the whole target.
static __always_inline __u64 with_newcomers_delay(__u64 delay, const struct match *match, __u64 handshake_us)
{
	__u64 missing = match->target_ns - MIN(match->target_ns, handshake_us * 1000);

	return MIN(delay + missing, MAX_DELAY_NS);
}

static __always_inline bool is_still_newcomer(struct flow *flow, const struct match *match)
{
	return flow->cached_delay & CACHED_NEWCOMER && !match->has_own_rule &&
	       match->now < udp_state(flow)->began_ns + NEWCOMER_NS;
}
