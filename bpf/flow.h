// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Keeps each flow's state, and picks its packets' departure times.
#pragma once

#include "maps.h"
#include "rules.h"

// TCP sends a segment again when its answer takes twice the usual time. Rising by no
// more than this with each segment, the delay never gets that far ahead of the mean.
#define TCP_RISE_NS 500000
#define TCP_RISE_SHARE 16

// Without an agent to renew the lease, every delay ends.
static __always_inline __u64 while_leased(__u64 delay, __u64 now)
{
	return now < read_u64(&lease) ? delay : 0;
}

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

// Past its rule's quota, a flow shares the state filed under the rule's own key.
// A TCP game's connections have nothing in common, and are left alone instead.
static __always_inline struct flow *learn_flow(struct key *key, const struct match *match, __u64 now)
{
	const struct key *rule = &match->rule;
	bool any_client = match->shape & SHAPE_ANY_CLIENT;
	__u64 zero = 0;

	bpf_map_update_elem(&flow_counts, rule, &zero, BPF_NOEXIST);

	__u64 *count = bpf_map_lookup_elem(&flow_counts, rule);
	struct flow *fresh = only_value(&new_flow);
	if (!count || !fresh)
		return NULL;
	if (*count >= (any_client ? CONNECTION_QUOTA : FLOW_QUOTA)) {
		if (any_client)
			return NULL;
		*key = *rule;
		move_flow(key);
	}

	fresh->learned_by = match->shape;
	fresh->stamped_ns = while_leased(match->initial_ns, now);
	fresh->ceiling_ns = fresh->stamped_ns;
	fresh->seen_ns = now;

	long err = bpf_map_update_elem(&flows, key, fresh, BPF_NOEXIST);
	if (!err)
		__sync_fetch_and_add(count, 1);
	else if (!*count)
		bpf_map_delete_elem(&flow_counts, rule); // the sweep finds a count by its flows
	return bpf_map_lookup_elem(&flows, key);
}

// A step down would reorder packets, and a step up is a silence.
static __always_inline __u64 slew(__u64 from, __u64 to, __u64 elapsed)
{
	__u64 step = elapsed / SLEW;

	if (from < to)
		return from + MIN(to - from, step);
	return from - MIN(from - to, step);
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
static __always_inline __u64 schedule(struct flow *flow, const struct clock *clock, __u64 wanted, __u64 length,
				      bool in_game)
{
	bpf_spin_lock(&flow->lock);
	// Another CPU may have read the clock later and taken the lock first.
	__u64 now = MAX(clock->now, flow->seen_ns);
	__u64 delay = slew(flow->stamped_ns, wanted, now - flow->seen_ns);
	__u64 bytes = held_bytes(flow, now);
	__u64 departure = MAX(clock->start + delay, flow->departure_ns);

	if (bytes > SOFT_BUDGET) {
		departure = MAX(clock->start, flow->departure_ns);
		delay = MIN(delay, departure - clock->start);
	}
	if (bytes > HARD_BUDGET || (!delay && flow->departure_ns <= clock->released)) {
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

// Brings a flow's cached delay up to date, or learns the flow if a rule matches. Returns whether
// there now is one under the key, which becomes the rule's own for a flow past its quota.
GLOBAL int apply_rules(struct key *key, __u64 game_shape, __u64 in_game, __u64 now)
{
	if (!key)
		return false;

	// Linux 6.1 takes no map key from behind an argument.
	struct key own = *key;
	struct match match = {};
	// Read before the rules, so that a change in between is seen with the next packet.
	__u64 current = read_u64(&generation);

	match_rules(&match, &own, game_shape, now);
	move_flow(&own);

	// A flow outlives its rule, so that it ramps down when the rule goes.
	struct flow *flow = bpf_map_lookup_elem(&flows, &own);
	if (!flow) {
		if (!match.found || !in_game)
			return false;
		flow = learn_flow(&own, &match, now);
		if (!flow) {
			COUNT(unlearned);
			return false;
		}
		*key = own;
	}
	flow->cached_delay = current << 32 | match.delay_ns;
	return true;
}

static __always_inline bool is_outdated(__u64 cached_delay)
{
	__u64 difference = (cached_delay >> 32) ^ read_u64(&generation);

	return difference << 32; // only the lower half of the generation is cached
}

#define NEEDS_RULES (~0ULL)

// Returns the packet's departure time, 0 to leave it alone, or NEEDS_RULES if apply_rules must come first.
GLOBAL __u64 pick_departure(struct key *key, struct clock *clock, __u64 in_game, __u64 length, __u64 rules_applied)
{
	if (!key || !clock)
		return 0;

	struct key own = *key;
	struct flow *flow = bpf_map_lookup_elem(&flows, &own);
	if (!flow)
		return rules_applied ? 0 : NEEDS_RULES;

	__u64 cached = flow->cached_delay;
	if (!rules_applied && is_outdated(cached))
		return NEEDS_RULES;

	__u64 wanted = while_leased(cached & 0xffffffff, clock->now);
	if (clock->stalled) {
		restart_ramp(flow, clock->now);
		if (wanted)
			COUNT(unheld);
		return 0;
	}
	if (is_tcp(&own))
		wanted = MIN(wanted, flow->ceiling_ns);
	return schedule(flow, clock, wanted, length, in_game);
}
