// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Keeps each flow's state, and picks its packets' departure times.
#pragma once

#include <asm-generic/errno-base.h>

#include "maps.h"
#include "moves.h"
#include "newcomers.h"
#include "rules.h"

// TCP sends a segment again when its answer takes twice the usual time. Rising by no
// more than this with each segment, the delay never gets that far ahead of the mean.
#define TCP_RISE_NS 500000
#define TCP_RISE_SHARE 16

// After the loader has replaced the flows map, a flow's next packet brings its state over.
// A copy that the loader made beforehand would be stale, and could let a packet overtake.
GLOBAL int move_flow(struct key *key)
{
	if (!key)
		return 0;

	struct key own = *key;
	struct flow *old = bpf_map_lookup_elem(&previous_flows, &own);
	if (!old)
		return 0;

	struct flow *copy = only_value(&moved_flow);
	if (!copy)
		return 0;

	// Nothing may read the lock, which shares the first word with learned_by.
	copy->learned_by = old->learned_by;
#pragma unroll
	for (int i = 1; i < sizeof(*old) / 8; i++)
		((__u64 *)copy)[i] = ((__u64 *)old)[i];
	bpf_map_update_elem(&flows, &own, copy, BPF_NOEXIST);
	return 0;
}

// Puts a new flow together in new_flow.
GLOBAL int prepare_flow(struct match *match)
{
	struct flow *fresh = only_value(&new_flow);
	if (!match || !fresh)
		return 0;

	__u64 handshake_us = recent_handshake(match);
	__u64 delay = match->initial_ns;

	// With the present generation, it takes no order that was given before.
	fresh->cached_delay = match->generation << 32;
	udp_state(fresh)->began_ns = 0;
	if (is_newcomer(match, handshake_us)) {
		udp_state(fresh)->began_ns = match->now;
		fresh->cached_delay |= CACHED_NEWCOMER;
		delay = with_newcomers_delay(delay, match, handshake_us);
	}
	fresh->learned_by = match->shape;
	fresh->stamped_ns = while_leased(delay, match->now);
	fresh->ceiling_ns = fresh->stamped_ns;
	fresh->seen_ns = match->now;
	udp_state(fresh)->handshake_us = handshake_us;
	return 0;
}

static __always_inline __u64 *find_count(const struct key *rule)
{
	__u64 zero = 0;

	bpf_map_update_elem(&flow_counts, rule, &zero, BPF_NOEXIST);
	return bpf_map_lookup_elem(&flow_counts, rule);
}

static __always_inline __u64 quota(__u64 shape)
{
	if (shape & SHAPE_NEWCOMER)
		return NEWCOMER_QUOTA;
	return shape & SHAPE_ANY_CLIENT ? CONNECTION_QUOTA : FLOW_QUOTA;
}

// Returns whether there now is a flow. Past its rule's quota, a flow shares the state filed under the
// rule's own key. The flows of a rule for any client have nothing in common, and are left alone instead.
GLOBAL int learn_flow(struct match *match)
{
	if (!match)
		return false;

	struct key rule = match->rule;
	__u64 *count = find_count(&rule);
	struct flow *fresh = only_value(&new_flow);
	if (!count || !fresh)
		return false;
	if (*count >= quota(match->shape)) {
		if (match->shape & SHAPE_ANY_CLIENT)
			return false;
		match->flow = rule;
		move_flow(&match->flow);
	}
	prepare_flow(match);

	struct key key = match->flow;
	// Not a long: Linux 6.1 does not extend the sign of this result.
	int err = bpf_map_update_elem(&flows, &key, fresh, BPF_NOEXIST);
	if (!err)
		__sync_fetch_and_add(count, 1);
	else if (!*count)
		bpf_map_delete_elem(&flow_counts, &rule); // the sweep finds a count by its flows
	return !err || err == -EEXIST;
}

// Counts a newcomer's flow against the rule that its client now has, which makes room for the next newcomer.
GLOBAL int transfer_count(struct match *match, __u64 learned_by)
{
	if (!match)
		return 0;

	struct key rule = match->rule;
	__u64 *count = find_count(&rule);
	if (count)
		__sync_fetch_and_add(count, 1);

	rule = rule_key(&match->flow, learned_by);
	count = bpf_map_lookup_elem(&flow_counts, &rule);
	if (!count)
		return 0;
	if (*count > 1)
		__sync_fetch_and_add(count, -1);
	else
		bpf_map_delete_elem(&flow_counts, &rule);
	return 0;
}

// A step down would reorder packets, and a step up is a silence.
static __always_inline __u64 slew(__u64 from, __u64 to, __u64 elapsed)
{
	__u64 step = elapsed / SLEW;

	if (from < to)
		return from + MIN(to - from, step);
	return from - MIN(from - to, step);
}

static __always_inline __u64 shifted(__s64 delay, __s64 shift)
{
	return MIN(MAX(delay + shift, 0), MAX_DELAY_NS);
}

// An upper bound, at most twice the truth for a steady flow.
static __always_inline __u64 held_bytes(struct flow *flow, __u64 now)
{
	if (now >= flow->older_until_ns) {
		flow->older_bytes = now < flow->departure_ns ? flow->newer_bytes : 0;
		flow->older_until_ns = flow->departure_ns;
		flow->newer_bytes = 0;
	}
	return flow->older_bytes + flow->newer_bytes;
}

struct clock {
	__u64 now;
	// When the packet would leave without us.
	__u64 start;
	// Every packet that was due by this time has left.
	__u64 released;
	// The user-space hold does not take its packets.
	__u64 stalled;
};

// Returns the packet's departure time, or 0 if it is to be left alone.
static __always_inline __u64 schedule(struct flow *flow, const struct clock *clock, __u64 wanted, __s64 shift,
				      __u64 length, bool in_game)
{
	bpf_spin_lock(&flow->lock);
	// Another CPU may have read the clock later and taken the lock first.
	__u64 now = MAX(clock->now, flow->seen_ns);
	__u64 delay = slew(flow->stamped_ns, wanted, now - flow->seen_ns);
	__u64 bytes = held_bytes(flow, now);
	__u64 hold = shift ? shifted(delay, shift) : delay;
	__u64 departure = MAX(clock->start + hold, flow->departure_ns);

	if (bytes > SOFT_BUDGET) {
		departure = MAX(clock->start, flow->departure_ns);
		delay = MIN(delay, departure - clock->start);
		hold = delay;
	}
	if (bytes > HARD_BUDGET || (!hold && flow->departure_ns <= clock->released)) {
		departure = 0;
	} else {
		flow->departure_ns = departure;
		flow->newer_bytes += length + PACKET_OVERHEAD;
	}
	if (in_game)
		flow->ceiling_ns = delay + delay / TCP_RISE_SHARE + TCP_RISE_NS;
	flow->stamped_ns = delay;
	flow->seen_ns = now;
	flow->packets++;
	bpf_spin_unlock(&flow->lock);

	if (bytes > HARD_BUDGET)
		COUNT(unheld);
	else if (bytes > SOFT_BUDGET && wanted)
		COUNT(shortened);
	return departure;
}

// Notes a packet that could not be held, so that the delay ramps up again from zero.
static __always_inline void restart_ramp(struct flow *flow, __u64 now)
{
	bpf_spin_lock(&flow->lock);
	flow->stamped_ns = 0;
	flow->ceiling_ns = 0;
	flow->seen_ns = now;
	flow->packets++;
	bpf_spin_unlock(&flow->lock);
}

// Skips the ramp of a rise. ENet takes each part of a ramp for more congestion.
static __always_inline void step_up(struct flow *flow, __u64 delay)
{
	bpf_spin_lock(&flow->lock);
	flow->stamped_ns = MAX(flow->stamped_ns, delay);
	bpf_spin_unlock(&flow->lock);
}

// Takes a new order, and goes on with a move. Returns the generation and the flag for the flow's cached_delay.
GLOBAL __u64 update_move(struct __sk_buff *skb, struct packet *p, struct match *match, __u64 cached)
{
	if (!match)
		return 0;

	__u64 updated = match->generation << 32;
	bool is_ordered = has_new_order(match, cached >> 32);

	if (!(is_ordered || cached & CACHED_MOVING) || !while_leased(true, match->now))
		return updated;
	// While an order waits, the flow stays in its old generation. So its next packet reads the order again.
	if (is_ordered && !take_order(skb, p, match))
		updated = cached & ~LOWER_HALF;
	return follow_move(match) ? updated | CACHED_MOVING : updated;
}

// Brings the flow's cached delay up to date. Returns false if there is no flow.
GLOBAL int update_flow(struct __sk_buff *skb, struct packet *p, struct match *match)
{
	if (!match)
		return false;

	// Linux 6.1 takes no map key from behind an argument.
	struct key key = match->flow;
	struct flow *flow = bpf_map_lookup_elem(&flows, &key);
	if (!flow)
		return false;

	__u64 learned_by = flow->learned_by;
	if (match->has_own_rule && learned_by & SHAPE_NEWCOMER) {
		flow->learned_by = match->shape;
		transfer_count(match, learned_by);
	}

	__u64 delay = match->delay_ns;
	if (match->steps_up && !is_tcp(&key))
		step_up(flow, while_leased(delay, match->now));
	if (is_still_newcomer(flow, match))
		delay = CACHED_NEWCOMER | with_newcomers_delay(delay, match, udp_state(flow)->handshake_us);
	flow->cached_delay = update_move(skb, p, match, flow->cached_delay) | delay;
	return true;
}

// Looks the packet's rules up, and learns its flow if one matches. Returns whether there is a flow.
GLOBAL int apply_rules(struct __sk_buff *skb, struct packet *p, struct match *match)
{
	if (!match)
		return false;

	match->generation = read_u64(&generation);
	match_rules(match);
	match_any_client(skb, p, match);
	move_flow(&match->flow);

	// A flow outlives its rule, so that it ramps down when the rule goes.
	if (update_flow(skb, p, match))
		return true;
	if (!match->found || !(match->header & IN_GAME))
		return false;
	if (learn_flow(match))
		return update_flow(skb, p, match);
	// Anyone can use the newcomers' quota up, and no player depends on it.
	if (!(match->shape & SHAPE_NEWCOMER))
		COUNT(unlearned);
	return false;
}

static __always_inline bool is_outdated(__u64 cached_delay)
{
	// Only the lower half of the generation is cached.
	__u64 difference = cached_delay ^ read_u64(&generation) << 32;

	return difference >= CACHED_NEWCOMER; // the lowest bit above the delay
}

#define NEEDS_RULES (~0ULL)
// Beside IN_GAME, for pick_departure.
#define RULES_APPLIED 1

// Returns the packet's departure time, 0 to leave it alone, or NEEDS_RULES if apply_rules must come first.
GLOBAL __u64 pick_departure(struct key *key, struct clock *clock, __u64 flags, __u64 length, __s64 shift)
{
	if (!key || !clock)
		return 0;

	struct key own = *key;
	struct flow *flow = bpf_map_lookup_elem(&flows, &own);
	if (!flow)
		return flags & RULES_APPLIED ? 0 : NEEDS_RULES;

	__u64 cached = flow->cached_delay;
	if (!(flags & RULES_APPLIED) && is_outdated(cached))
		return NEEDS_RULES;

	__u64 wanted = while_leased(cached & LOWER_HALF & ~CACHED_FLAGS, clock->now);
	if (clock->stalled) {
		restart_ramp(flow, clock->now);
		if (wanted)
			COUNT(unheld);
		return 0;
	}
	if (is_tcp(&own))
		wanted = MIN(wanted, flow->ceiling_ns);
	return schedule(flow, clock, wanted, shift, length, flags & IN_GAME);
}

// The same for a packet that needs the rules.
GLOBAL __u64 pick_departure_by_rules(struct __sk_buff *skb, struct packet *p, struct clock *clock, struct match *match)
{
	if (!p || !clock || !match)
		return 0;

	__u64 in_game = match->header & IN_GAME;

	if (apply_rules(skb, p, match))
		return pick_departure(&match->flow, clock, in_game | RULES_APPLIED, p->length, match->shift_ns);
	if (!in_game && times_handshakes(match->port.format))
		begin_udp_handshake(p, clock->start);
	return 0;
}
