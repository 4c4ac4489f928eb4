// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Shifts the hold of a few packets on the loader's order, and keeps their samples apart.
#pragma once

#include "rules.h"
#include "timing.h"

// How long after a move an acknowledgement of its packets is waited for.
#define MOVE_ANSWER_NS 3000000000ULL

// It is too large for the stack.
static const struct move no_move;

static __always_inline bool is_numbered(__u64 header)
{
	return (header & (IN_GAME | NUMBERED)) == (IN_GAME | NUMBERED);
}

// Whether the order was given after the flow's generation, and by the present one.
static __always_inline bool has_new_order(const struct match *match, __u64 flows_generation)
{
	__u64 to_order = distance(match->order.generation, flows_generation + 1, LOWER_HALF);

	return match->order.shift_ns && to_order < distance(match->generation, flows_generation, LOWER_HALF);
}

GLOBAL int can_start_move(struct __sk_buff *skb, struct packet *p, struct match *match)
{
	if (!match)
		return false;
	if (match->port.format != FORMAT_SAMPLED)
		return is_numbered(match->header);
	return match->header & IN_GAME && selects(&match->order.from, skb, p);
}

// Starts the ordered move with this packet. Returns false if the order has to wait for a later one.
GLOBAL int take_order(struct __sk_buff *skb, struct packet *p, struct match *match)
{
	if (!match || !can_start_move(skb, p, match))
		return false;

	struct key key = match->flow;

	bpf_map_update_elem(&moves, &key, &no_move, BPF_NOEXIST);

	struct move *move = bpf_map_lookup_elem(&moves, &key);
	if (!move || move->order == match->order.generation)
		return true; // there is no room, or another CPU was first
	if (match->now < move->until_ns)
		return false;

	if (move->result.sampled_ns)
		move->earlier = move->result;
	move->result.sampled_ns = 0;
	move->order = match->order.generation;
	move->shift_ns = match->order.shift_ns;
	move->until_ns = match->now + match->order.for_ns;
	move->first = match->header & LOWER_HALF;
	move->last = move->first;
	match->moved = true;
	return true;
}

// Gives the packet its shift, if it is part of the flow's move. Returns whether the move needs further attention.
GLOBAL int follow_move(struct match *match)
{
	if (!match)
		return false;

	struct key key = match->flow;
	struct move *move = bpf_map_lookup_elem(&moves, &key);
	if (!move)
		return false;
	if (!match->moved && match->now >= move->until_ns)
		return move->awaited && match->now < move->until_ns + MOVE_ANSWER_NS;

	__u64 number = match->header & LOWER_HALF;
	bool is_resent = is_tcp(&key) && distance(number, move->last, LOWER_HALF) > LOWER_HALF / 2;

	if (is_numbered(match->header) && !is_resent) {
		move->last = number;
		move->awaited = true;
	}
	match->moved = true;
	match->shift_ns = move->shift_ns;
	return true;
}

static __always_inline void add_moved_sample(struct move_result *result, __u64 sample, __u64 now)
{
	bool is_first = !result->sampled_ns;

	if (is_first || sample_most(sample) < sample_most(result->soonest))
		result->soonest = sample;
	if (is_first || sample_least(sample) > result->least_us)
		result->least_us = sample_least(sample);
	result->sampled_ns = now;
}

// Takes the sample of an acknowledged packet, if that was moved. Returns whether it was.
GLOBAL int sample_moved_packet(struct packet *p, __u64 acknowledged, __u64 mask, __u64 sample, __u64 now)
{
	if (!p)
		return false;

	struct key key = p->key;
	struct move *move = bpf_map_lookup_elem(&moves, &key);
	if (!move)
		return false;
	if (distance(acknowledged, move->last, mask) <= mask / 2)
		move->awaited = false;
	if (distance(acknowledged, move->first, mask) > distance(move->last, move->first, mask))
		return false;
	add_moved_sample(&move->result, sample, now);
	return true;
}

// Takes a sample of the last moved packet, if a UDP client's acknowledgement has jumped over it. Returns whether so.
GLOBAL __u64 sample_slipped_packet(struct packet *p, __u64 acknowledged, __u64 mask, __u64 now)
{
	if (!p)
		return 0;

	struct key key = p->key;
	struct flow *flow = bpf_map_lookup_elem(&flows, &key);
	if (!flow)
		return 0;

	struct move *move = bpf_map_lookup_elem(&moves, &key);
	if (!move)
		return 0;

	struct timing *timing = &flow->timing;
	__u64 last = move->last;
	__u64 entry = *sent_slot(timing, last);
	__u64 first_skipped = timing->acknowledged + 1;

	if (entry >> 32 != last || distance(last, first_skipped, mask) >= distance(acknowledged, first_skipped, mask))
		return 0;
	add_moved_sample(&move->result, make_sample(timing, entry, ACK_CARRIED, 0, now), now);
	return 1;
}
