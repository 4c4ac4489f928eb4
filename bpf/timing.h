// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Keeps a flow's departures and round trips, for UDP and TCP alike.
#pragma once

#include "dispatch.h"

// As much as fits into a sample.
#define LONGEST_WAIT_NS 16000000000ULL
#define MOST_SKIPPED 15

// How far a is ahead of b, where numbers wrap around at the mask. If it is behind, that is over half the mask.
static __always_inline __u64 distance(__u64 a, __u64 b, __u64 mask)
{
	return (a - b) & mask;
}

static __always_inline __u64 microseconds(__u64 ns)
{
	return ns / 1000 & LOWER_HALF;
}

// Without the barrier the index is added to the flow's own address first, where the verifier sees it hit the lock.
static __always_inline __u64 *ring_slot(__u64 *ring, __u64 index)
{
	barrier_var(ring);
	return ring + index;
}

// Returns the value, of which the verifier then knows as little as of the unknown one.
static __always_inline __u64 hide_from_verifier(__u64 value, __u64 unknown)
{
	barrier_var(unknown);
	value ^= unknown;
	barrier_var(value);
	return value ^ unknown;
}

// Without CAP_PERFMON, an index must have the same range on every path, and so for every format.
static __always_inline __u64 *sent_slot(struct timing *timing, __u64 index)
{
	return ring_slot(timing->sent, hide_from_verifier(index, timing->count) % SENT_RING);
}

static __always_inline __u64 sent_entry(__u64 sequence, __u64 departure)
{
	return sequence << 32 | microseconds(departure);
}

// The round trip of the sent entry ended after the client's previous packet, and by this one.
// So many packets before the entry's had no acknowledgement of their own.
static __always_inline __u64 make_sample(const struct timing *timing, __u64 entry, __u64 ack, __u64 skipped, __u64 now)
{
	__u64 most = distance(microseconds(now), entry, LOWER_HALF);
	__u64 width = MIN(now - timing->heard_ns, LONGEST_WAIT_NS) / 1000;

	return ack << 60 | MIN(skipped, MOST_SKIPPED) << 56 | width << 32 | most;
}

static __always_inline __s64 sample_most(__u64 sample)
{
	return (__s32)sample;
}

static __always_inline __s64 sample_least(__u64 sample)
{
	return sample_most(sample) - (sample >> 32 & 0xffffff);
}

static __always_inline void add_sample(struct timing *timing, __u64 sample)
{
	*ring_slot(timing->samples, timing->count % SAMPLE_RING) = sample;
	timing->count++;
}
