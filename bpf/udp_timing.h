// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Times a UDP game's round trips, from a packet's departure to its first acknowledgement.
#pragma once

#include "moves.h"
#include "newcomers.h"
#include "timing.h"

// How far a client's sequence may jump, and how long it must be silent before
// another identity or sequence is believed.
#define MAX_SEQUENCE_JUMP 256
#define SILENCE_NS 1000000000

// The parts of timing->form. The client's last accepted packet had the alternative form of its header:
#define FORM_ALTERNATIVE 1
// Since then, one in the client's name has acknowledged something impossible:
#define FORM_MISFIT 2
// A bit for each of the last eight accepted packets, set if a misfit of the client's own came before it:
#define FORM_DOUBTS 0xff00
#define FORM_NEWEST_DOUBT 0x0100
// Two counters of 16 bits, which wrap around: the packets that the client has numbered, and those that never came.
#define FORM_NUMBERED_SHIFT 32
#define FORM_LOST_SHIFT 48

// An unused slot must not pass for sequence 0.
static __always_inline bool was_sent(struct timing *timing, __u64 sequence)
{
	__u64 entry = *sent_slot(timing, sequence);

	return entry && entry >> 32 == sequence;
}

// Whether the packet comes after the client's last one, and not from someone who guesses.
static __always_inline bool follows(const struct timing *timing, const struct client_header *header, __u64 mask)
{
	__u64 jump = distance(header->sequence, timing->sequence, mask);

	return header->identity == timing->identity && jump - 1 < MIN(MAX_SEQUENCE_JUMP, mask / 2);
}

static __always_inline __u64 acknowledged_in_form(const struct client_header *header, __u64 form, __u64 mask)
{
	return (form && header->has_alternative ? header->alternative : header->acknowledged) & mask;
}

// Under a wrong format, some packets fit by chance, with misfits between them. A misfit
// is held against the client only if its sequence has a gap for it, so a forged one does nothing.
static __always_inline __u64 next_doubts(const struct timing *timing, const struct client_header *header, __u64 mask)
{
	__u64 doubts = (timing->form & FORM_DOUBTS) << 1 & FORM_DOUBTS;
	bool has_gap = distance(header->sequence, timing->sequence, mask) > 1;

	return timing->form & FORM_MISFIT && has_gap ? doubts | FORM_NEWEST_DOUBT : doubts;
}

// Counts the packets between the last acknowledged one and this one. A server may also jump over numbers.
static __always_inline __u64 skipped_packets(struct timing *timing, __u64 acknowledged, __u64 mask)
{
	__u64 first = (timing->acknowledged + 1) & mask;
	__u64 last = (acknowledged - 1) & mask;
	// Without branches, since each would multiply the verifier's work.
	__u64 mismatch = (*sent_slot(timing, first) >> 32 ^ first) | (*sent_slot(timing, last) >> 32 ^ last);

	return mismatch ? 0 : distance(acknowledged, first, mask);
}

// Returns the counters of timing->form, with a packet that is so far ahead of the client's last.
static __always_inline __u64 next_counters(const struct timing *timing, __u64 jump)
{
	__u64 all_numbered = (timing->form >> FORM_NUMBERED_SHIFT) + jump;
	__u64 all_lost = (timing->form >> FORM_LOST_SHIFT) + jump - 1;

	return (all_numbered & 0xffff) << FORM_NUMBERED_SHIFT | all_lost << FORM_LOST_SHIFT;
}

static __always_inline void take_sample(struct flow *flow, __u64 acknowledged, __u64 mask, __u64 now)
{
	struct timing *timing = &flow->timing;
	__u64 skipped = skipped_packets(timing, acknowledged, mask);
	__u64 sample = make_sample(timing, *sent_slot(timing, acknowledged), ACK_CARRIED, skipped, now);

	add_sample(timing, sample);
	shorten_handshake(flow, sample & LOWER_HALF);
}

// The same for a flow with a move. It is a function of its own, to spare the verifier.
GLOBAL int take_sample_in_move(struct packet *p, __u64 acknowledged, __u64 mask, __u64 now)
{
	if (!p)
		return 0;

	__u64 slipped = sample_slipped_packet(p, acknowledged, mask, now);
	struct key key = p->key;
	struct flow *flow = bpf_map_lookup_elem(&flows, &key);
	if (!flow)
		return 0;

	struct timing *timing = &flow->timing;
	__u64 skipped = skipped_packets(timing, acknowledged, mask);
	__u64 entry = *sent_slot(timing, acknowledged);
	__u64 sample = make_sample(timing, entry, ACK_CARRIED, skipped - MIN(skipped, slipped), now);

	if (!sample_moved_packet(p, acknowledged, mask, sample, now))
		add_sample(timing, sample);
	return 0;
}

// Returns false for a misfit: the packet acknowledges what was not sent, or less than the one before.
static __always_inline bool accept_header(struct packet *p, struct flow *flow, const struct client_header *header,
					  __u64 mask, __u64 now, bool after_silence)
{
	struct timing *timing = &flow->timing;
	// The form that fitted last time goes first, since the other can fit by chance.
	__u64 form = timing->form & FORM_ALTERNATIVE;
	__u64 acknowledged = acknowledged_in_form(header, form, mask);
	if (!was_sent(timing, acknowledged)) {
		form ^= FORM_ALTERNATIVE;
		acknowledged = acknowledged_in_form(header, form, mask);
		if (!was_sent(timing, acknowledged))
			return false;
	}

	__u64 advance = after_silence ? 0 : distance(acknowledged, timing->acknowledged, mask);
	if (advance > mask / 2)
		return false;

	__u64 doubts = next_doubts(timing, header, mask);
	bool several_doubts = doubts & (doubts - 1);
	if (advance && !several_doubts) {
		if (flow->cached_delay & CACHED_MOVING)
			take_sample_in_move(p, acknowledged, mask, now);
		else
			take_sample(flow, acknowledged, mask, now);
	}

	// After a silence the numbers may have started again. A misfit has arrived, and is no loss.
	__u64 jump = after_silence || timing->form & FORM_MISFIT ? 1 : distance(header->sequence, timing->sequence, mask);

	timing->form = form | doubts | next_counters(timing, jump);
	timing->heard_ns = now;
	timing->identity = header->identity;
	timing->sequence = header->sequence & mask;
	timing->acknowledged = acknowledged;
	return true;
}

static __always_inline void note_client_header(struct packet *p, struct flow *flow, const struct client_header *header,
					       __u64 mask, __u64 now)
{
	struct timing *timing = &flow->timing;
	bool after_silence = now - timing->heard_ns > SILENCE_NS;

	if (!after_silence && !follows(timing, header, mask))
		return;
	if (!accept_header(p, flow, header, mask, now, after_silence))
		timing->form |= FORM_MISFIT;
}

// Of a message in fragments, the last one counts. As a part of pick_departure, this would overwhelm the verifier.
GLOBAL int send_datagram(struct packet *p, __u64 header, __u64 departure)
{
	if (!p)
		return 0;

	struct key key = p->key;
	struct flow *flow = bpf_map_lookup_elem(&flows, &key);
	__u64 sequence = header & LOWER_HALF;

	if (flow)
		*sent_slot(&flow->timing, sequence) = sent_entry(sequence, departure);
	return 0;
}

GLOBAL int receive_datagram(struct __sk_buff *skb, struct packet *p, __u64 format)
{
	if (!p)
		return 0;

	struct key key = p->key;
	struct flow *flow = bpf_map_lookup_elem(&flows, &key);
	if (!flow)
		return end_udp_handshake(skb, p);

	struct client_header header = {};
	__u64 mask = read_client_header(skb, p, format, &header);
	if (header.is_receipt) {
		take_receipt(flow, bpf_ktime_get_ns());
		return 0;
	}
	if (header.has_nothing_new) {
		// The numbers may have started again, as on a new map. Only a silence lets them be believed.
		if (flow->timing.form & FORM_MISFIT)
			return 0;
		header.acknowledged = flow->timing.acknowledged;
	}
	if (mask)
		note_client_header(p, flow, &header, mask, bpf_ktime_get_ns());
	return 0;
}
