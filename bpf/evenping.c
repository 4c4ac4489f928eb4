// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The tc programs. docs/architecture.md gives the reasons behind them.

//go:build ignore

#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>

#include "bystander.h"
#include "flow.h"

// What a qdisc returns when it took the packet but is congested. A TAP that is down says it too.
#define NET_XMIT_CN 2

char licence[] SEC("license") = "Dual MIT/GPL";

// Set by the loader. relay_ifindex is 0 where fq holds the packets.
const volatile __u32 relay_ifindex;
const volatile __u64 hash_seed;

// Puts these types into BTF, against which the loader is tested.
const enum limit *export_limit;
const enum shape *export_shape;
const enum ack *export_ack;
const struct hold_header *export_relay_header;

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

// Gives each flow its own queue in fq, and marks a packet as already stamped.
static __always_inline __u64 flow_hash(const struct key *key)
{
	__u64 hash = mix(hash_seed, key->rest);

	for (int i = 0; i < 2; i++)
		hash = mix(mix(hash, key->client[i]), key->server[i]);
	return hash >> 32 | 1U << 31;
}

GLOBAL int read_clock(struct __sk_buff *skb, struct clock *clock)
{
	if (!clock)
		return 0;

	__u64 now = bpf_ktime_get_ns(), paced = skb->tstamp;
	__u64 released = relay_ifindex ? read_cell(&relay_clock) : now;
	__u64 called = relay_ifindex ? read_cell(&relay_call) : 0;

	clock->now = now;
	// A forwarded packet can carry a wall-clock time, decades ahead of ours.
	clock->start = paced > now && paced - now <= MAX_DELAY_NS ? paced : now;
	clock->released = released - MIN(released, RELEASE_MARGIN_NS);
	clock->stalled = called > released && called + HOLD_TIMEOUT_NS <= now;
	return 0;
}

// An idle relay sleeps, so its clock need only move once there has been a packet for it.
static __always_inline void call_relay(__u64 now)
{
	__u64 *called = cell(&relay_call);

	if (called && *called <= read_cell(&relay_clock))
		*called = now;
}

GLOBAL int hold(struct __sk_buff *skb, __u64 now, __u64 departure, __u64 hash)
{
	// Of this type, the time survives the redirect below.
	bpf_skb_set_tstamp(skb, departure, BPF_SKB_TSTAMP_DELIVERY_MONO);
	bpf_set_hash(skb, hash);
	// fq on Linux 6.1 sends this priority at once.
	if ((skb->priority & TC_PRIO_MAX) == TC_PRIO_CONTROL)
		skb->priority = TC_PRIO_INTERACTIVE;
	if (departure > now + RELEASE_MARGIN_NS)
		COUNT(held);
	if (relay_ifindex)
		call_relay(now);

	// A held packet would fill its socket's send buffer. A clone has no socket.
	if (!relay_ifindex && !skb->sk)
		return TC_ACT_UNSPEC;
	long sent = bpf_clone_redirect(skb, relay_ifindex ?: skb->ifindex, 0);
	if (sent == 0 || (sent == NET_XMIT_CN && !relay_ifindex))
		return TC_ACT_STOLEN;
	COUNT(unheld);
	return TC_ACT_UNSPEC;
}

// Only a datagram's first fragment has ports. The others leave when it does.
GLOBAL int note_first_fragment(struct packet *p, __u64 departure, __u64 hash)
{
	if (!p)
		return 0;

	struct key key = p->key;
	struct fragment first = { departure, hash };

	key.rest = p->fragment_id;
	bpf_map_update_elem(&fragments, &key, &first, BPF_ANY);
	return 0;
}

GLOBAL int follow_first_fragment(struct __sk_buff *skb, struct packet *p)
{
	if (!p)
		return TC_ACT_UNSPEC;

	struct key key = p->key;
	struct clock clock = {};

	key.rest = p->fragment_id;
	struct fragment *first = bpf_map_lookup_elem(&fragments, &key);
	if (!first || skb->hash == first->hash)
		return TC_ACT_UNSPEC;
	read_clock(skb, &clock);
	if (first->departure_ns <= clock.released || clock.stalled)
		return TC_ACT_UNSPEC;
	return hold(skb, clock.now, first->departure_ns, first->hash);
}

static __always_inline int send(struct __sk_buff *skb)
{
	// Zeroed, since without CAP_PERFMON not every kernel trusts a helper to fill a buffer.
	struct packet p = {};
	if (!parse(skb, &p))
		return TC_ACT_UNSPEC;
	if (p.piece == LATER_FRAGMENT)
		return follow_first_fragment(skb, &p);

	struct port port = find_port(&p.key);
	if (!port.shape && !read_cell(&lag_shapes))
		return TC_ACT_UNSPEC;

	__u64 hash = flow_hash(&p.key);
	if (skb->hash == hash)
		return TC_ACT_UNSPEC;

	struct clock clock = {};
	read_clock(skb, &clock);

	__u64 sequence = port.format == FORMAT_TCP ? read_segment(skb, &p) : read_sequence(skb, &p, port.format);
	struct key flow = p.key;
	__u64 departure = depart(&flow, &clock, sequence & IN_GAME, p.length, false);
	if (departure == NO_WISH) {
		bool known = consult_rules(&flow, port.shape, sequence & IN_GAME, clock.now);

		departure = known ? depart(&flow, &clock, sequence & IN_GAME, p.length, true) : 0;
	}
	if (port.format == FORMAT_TCP && sequence)
		send_segment(skb, &p, sequence, departure ?: clock.start);
	else if (sequence & SEQUENCE_BITS)
		send_datagram(&p, sequence, departure ?: clock.start);
	if (!departure)
		return TC_ACT_UNSPEC;
	if (p.piece == FIRST_FRAGMENT)
		note_first_fragment(&p, departure, hash);
	return hold(skb, clock.now, departure, hash);
}

// Only looks, and never adds to a map: anyone can send it packets.
static __always_inline int receive(struct __sk_buff *skb)
{
	struct packet p = {};
	if (!parse(skb, &p) || p.piece == LATER_FRAGMENT)
		return TC_ACT_UNSPEC;

	p.key = reverse(&p.key);
	struct port port = find_port(&p.key);
	if (port.format == FORMAT_TCP)
		receive_segment(skb, &p);
	else if (port.format != FORMAT_OPAQUE)
		receive_datagram(skb, &p, port.format);
	return TC_ACT_UNSPEC;
}

SEC("tc")
int evenping_egress(struct __sk_buff *skb)
{
	return !read_cell(&lag_shapes) && is_bystander(skb, 0) ? TC_ACT_UNSPEC : send(skb);
}

SEC("tc")
int evenping_ingress(struct __sk_buff *skb)
{
	return is_bystander(skb, 2) ? TC_ACT_UNSPEC : receive(skb);
}

// Twins for kernels that let nothing read a packet in place without CAP_PERFMON.
// A constant would not do: the verifier walks dead branches too.
SEC("tc")
int evenping_egress_copying(struct __sk_buff *skb)
{
	return send(skb);
}

SEC("tc")
int evenping_ingress_copying(struct __sk_buff *skb)
{
	return receive(skb);
}

// Runs on the relay's device, and tells the relay what a TAP would not.
SEC("tc")
int evenping_relay(struct __sk_buff *skb)
{
	// A hold_header, as words.
	__u64 header[2] = { skb->tstamp, (__u64)HOLD_MAGIC << 32 };

	// The device's own frames, such as router solicitations, have no stamp.
	if (!header[0])
		return TC_ACT_SHOT;
	if (skb->vlan_present) {
		header[1] |= (__u64)skb->vlan_tci << 16 | skb->vlan_proto;
		if (bpf_skb_vlan_pop(skb))
			return TC_ACT_SHOT;
	}
	if (bpf_skb_change_head(skb, sizeof(header), 0) || bpf_skb_store_bytes(skb, 0, header, sizeof(header), 0))
		return TC_ACT_SHOT;
	return TC_ACT_OK;
}
