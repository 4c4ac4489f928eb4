// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds the delay that the loader wants for a packet.
#pragma once

#include "maps.h"
#include "packet.h"

// What the rules that match a flow add up to.
struct match {
	__u64 found;
	__u64 delay_ns;
	// Where a new flow starts: at zero under a new rule, at the full delay
	// under an old one, so that a player's change of port escapes nothing.
	__u64 initial_ns;
	// The rule whose quota a new flow counts against.
	struct key rule;
	__u64 shape;
};

// A copy of a game. Without CAP_PERFMON the verifier follows impossible
// branches too, and refuses a pointer that is tested for null a second time.
struct port {
	// Of the game's rules, or 0 if no game has this port.
	__u64 shape;
	__u64 format;
};

static __always_inline struct port find_port(const struct key *flow)
{
	// A game_key, as one word.
	__u64 key = (flow->rest & PROTOCOL_BITS) | (flow->rest & GAME_PORT_BITS) >> 16;
	struct game *game = bpf_map_lookup_elem(&games, &key);

	if (!game)
		return (struct port){};
	return (struct port){ .shape = game->shape, .format = game->format };
}

// Adds to the match the lag or the delay of the given shape. Returns whether the flow has one.
GLOBAL int add_rule(struct match *match, struct key *flow, __u64 is_lag, __u64 shape, __u64 now)
{
	if (!match || !flow)
		return false;

	struct key key = *flow;

	if (shape & SHAPE_ANY_CLIENT) {
		key.client[0] = 0;
		key.client[1] = 0;
	}
	if (!(shape & SHAPE_SERVER)) {
		key.server[0] = 0;
		key.server[1] = 0;
	}
	key.rest &= (shape & SHAPE_PROTOCOL ? PROTOCOL_BITS : 0) |
		    (shape & SHAPE_GAME_PORT ? GAME_PORT_BITS : 0) |
		    (shape & SHAPE_CLIENT_PORT ? CLIENT_PORT_BITS : 0);

	struct rule *rule = is_lag ? bpf_map_lookup_elem(&lags, &key) : bpf_map_lookup_elem(&delays, &key);
	if (!rule)
		return false;

	__u64 delay = MIN(rule->delay_ns, MAX_DELAY_NS);
	__u64 age = now - MIN(rule->created_ns, now);

	match->delay_ns += delay;
	match->initial_ns += MIN(delay, age / SLEW);
	match->rule = key;
	match->shape = shape;
	match->found = true;
	return true;
}

// Adds up the most specific manual lag and the most specific automatic delay.
GLOBAL int match_rules(struct match *match, struct key *flow, __u64 game_shape, __u64 now)
{
	if (!match || !flow)
		return 0;

	__u64 shapes = read_u64(&lag_shapes);
	if (shapes) {
#pragma unroll
		for (int shape = SHAPES - 1; shape >= 0; shape--) {
			if (!(shapes >> shape & 1))
				continue;

			bool added = add_rule(match, flow, true, shape, now);
			if (added)
				break;
		}
	}
	if (game_shape) {
		bool added = add_rule(match, flow, false, game_shape | SHAPE_CLIENT_PORT, now);

		// Otherwise a UDP game may have a rule for the client's address.
		if (!added && !is_tcp(flow))
			added = add_rule(match, flow, false, game_shape, now);
		// A game whose players come from its traffic has one for everyone.
		if (!added)
			add_rule(match, flow, false, game_shape | SHAPE_ANY_CLIENT, now);
	}
	match->delay_ns = MIN(match->delay_ns, MAX_DELAY_NS);
	match->initial_ns = MIN(match->initial_ns, MAX_DELAY_NS);
	return 0;
}
