// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Copies the first bytes of a game's packets to user space, for formats that need loops or decompression.
#pragma once

#include "dispatch.h"

// A stranger's packets are copied once so many have gone each way, with no silence in between.
#define STRANGER_PACKETS 3
#define STRANGER_SILENCE_NS 3000000000
// Strangers get only this part of the ring, so that a flood leaves room for the players.
#define STRANGER_ROOM (HEADS_SIZE / 2)
// For one client, both ways together.
#define HEADS_PER_SECOND 512
#define SECOND_NS 1000000000

// Only the server's packets add an entry, so one-way senders leave no trace.
static __always_inline struct exchange *find_exchange(const struct key *key, __u64 from_client)
{
	if (!from_client) {
		struct exchange *known = bpf_map_lookup_elem(&exchanges, key);
		if (known)
			return known;

		struct exchange fresh = {};
		bpf_map_update_elem(&exchanges, key, &fresh, BPF_NOEXIST);
	}
	return bpf_map_lookup_elem(&exchanges, key);
}

// Counts a packet, and returns whether to copy it. There is no lock: a race miscounts by one.
GLOBAL int wants_head(struct packet *p, __u64 from_client)
{
	if (!p)
		return false;

	struct key key = p->key;
	struct exchange *exchange = find_exchange(&key, from_client);
	if (!exchange)
		return false;

	__u64 now = bpf_ktime_get_ns();
	if (now > exchange->second_ns + STRANGER_SILENCE_NS) {
		exchange->sent = 0;
		exchange->received = 0;
		exchange->began_ns = now;
	}
	if (now > exchange->second_ns + SECOND_NS) {
		exchange->second_ns = now;
		exchange->in_second = 0;
	}
	exchange->in_second++;
	exchange->received += from_client;
	exchange->sent += 1 - from_client;
	if (exchange->in_second > HEADS_PER_SECOND)
		return false;

	// A newcomer may be forged, and so gets no more room than a stranger.
	struct flow *flow = bpf_map_lookup_elem(&flows, &key);
	if (flow && !(flow->learned_by & SHAPE_NEWCOMER))
		return true;
	if (!flow && MIN(exchange->sent, exchange->received) < STRANGER_PACKETS)
		return false;
	return bpf_ringbuf_query(&heads, BPF_RB_AVAIL_DATA) < STRANGER_ROOM;
}

// The time is when the packet leaves, after its hold, or when it has arrived.
GLOBAL int write_head(struct __sk_buff *skb, struct packet *p, __u64 from_client, __u64 time, __u64 moved)
{
	if (!p)
		return 0;

	__u64 offset = p->transport_offset + sizeof(struct udphdr);
	if (p->ip_length <= offset)
		return 0;

	// Linux 6.1 does not learn from a comparison that a size is not 0. It does from a sum.
	__u64 length = p->ip_length - offset;
	__u64 last = MIN(length - 1, HEAD_LEN - 1);
	barrier_var(last);
	__u64 size = last + 1;

	struct head *head = bpf_ringbuf_reserve(&heads, sizeof(*head), 0);
	if (!head)
		return 0;

	*(struct key *)&head->key = p->key;
	head->time_ns = time;
	head->length = length;
	head->from_client = from_client;
	head->moved = moved;
	// The reader comes at its own pace. Waking it would cost more than all the rest.
	if (bpf_skb_load_bytes(skb, link_header_len + offset, head->payload, size) == 0)
		bpf_ringbuf_submit(head, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_discard(head, BPF_RB_NO_WAKEUP);
	return 0;
}

static __always_inline void send_sampled(struct __sk_buff *skb, struct packet *p, __u64 departure, __u64 moved)
{
	if (wants_head(p, false))
		write_head(skb, p, false, departure, moved);
}

GLOBAL int receive_sampled(struct __sk_buff *skb, struct packet *p)
{
	if (p && !sampled_is_query(skb, p) && wants_head(p, true))
		write_head(skb, p, true, bpf_ktime_get_ns(), false);
	return 0;
}
