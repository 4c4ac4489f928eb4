// SPDX-License-Identifier: MIT OR GPL-2.0-only
// DarkPlaces, in its protocols DP7 and DP8. A datagram has a big-endian header: flags (2), length (2), sequence (4).
// Nobody acknowledges that sequence. What a client acknowledges is the number of the server's frame of entities.
// Until it has loaded the map there are no frames, but it sends a receipt for each part of a reliable message.
//
// Xonotic puts a signature (16) before the header. In an encrypted datagram no header is found, so it is not timed.
#pragma once

#include "format.h"

#define DARKPLACES_NUMBER 12
#define DARKPLACES_SEQUENCE_BITS 24

#define DARKPLACES_HEADER_SIZE 8
#define DARKPLACES_SIGNATURE_SIZE 16
#define DARKPLACES_MAX_SIZE 1400

// Flags, in the header's first four bytes. On a signed connection, three of them are random.
#define DARKPLACES_RELIABLE 0x00010000
#define DARKPLACES_RECEIPT 0x00020000
#define DARKPLACES_LAST_PART 0x00080000
#define DARKPLACES_UNRELIABLE 0x00100000
#define DARKPLACES_RANDOM_FLAGS 0x70000000
#define DARKPLACES_QUERY 0x80000000

// The server's last message is: this type (1), frame (4), the client's last move (4), entities, and an end mark (2).
#define DARKPLACES_ENTITIES 57
#define DARKPLACES_END_MARK 0x8000
// A client sends one to three moves, and then for each recent frame: this type (1), frame (4).
#define DARKPLACES_ACKNOWLEDGEMENT 50
#define DARKPLACES_ACKNOWLEDGEMENT_SIZE 5
#define DARKPLACES_MOVE_SIZE 56
#define DARKPLACES_MAX_MOVES 3
#define DARKPLACES_NO_MOVES (~0ULL)
#define DARKPLACES_ONLY_RECEIPT (~1ULL)

// The type and both numbers. One load holds them for a step's positions.
#define DARKPLACES_ENTITIES_HEAD_SIZE 9
#define DARKPLACES_SEARCH_STEP 16
#define DARKPLACES_SEARCH_BLOCK (8 * DARKPLACES_SEARCH_STEP)
#define DARKPLACES_SEARCH_ENDED (~0ULL)

#define IN_EACH_BYTE(value) (0x0101010101010101ULL * (value))

static __always_inline __u64 darkplaces_payload_size(const struct packet *p)
{
	return bytes_after(p, p->transport_offset + sizeof(struct udphdr));
}

// Whether the word is the header of a message of this kind and size.
static __always_inline bool darkplaces_is_header(__u64 word, __u64 kind, __u64 size)
{
	return (bpf_ntohl(word) & ~(DARKPLACES_RANDOM_FLAGS | DARKPLACES_LAST_PART)) == (kind | size);
}

// Returns the loaded datagram's header, signed or not, or 0 if it has none of this kind.
GLOBAL __u64 darkplaces_header(struct packet *p, __u64 kind)
{
	if (!p)
		return 0;

	__u64 size = darkplaces_payload_size(p);
	__u64 first = p->header.payload[0];
	__u64 after_signature = p->header.payload[DARKPLACES_SIGNATURE_SIZE / 8];

	if (darkplaces_is_header(first, kind, size))
		return first;
	if (size >= DARKPLACES_SIGNATURE_SIZE + DARKPLACES_HEADER_SIZE &&
	    darkplaces_is_header(after_signature, kind, size - DARKPLACES_SIGNATURE_SIZE))
		return after_signature;
	return 0;
}

// How much follows the header.
static __always_inline __u64 darkplaces_body_size(__u64 header)
{
	return (bpf_ntohl(header) & 0xffff) - DARKPLACES_HEADER_SIZE;
}

// Copies the datagram's last bytes to p->header.payload.
static __always_inline bool darkplaces_load_end(struct __sk_buff *skb, struct packet *p, __u64 size)
{
	return load(skb, p, p->ip_length - size, size);
}

// Looks for the entities at each of the eight bytes of a word, all at once. Returns their frame, or 0.
// They are known by their type, and by the two numbers' highest bytes, which stay 0 for over a day.
static __always_inline __u64 darkplaces_frame_in(__u64 word, __u64 next)
{
	__u64 four_on = word >> 32 | next << 32;
	__u64 mismatch = (word ^ IN_EACH_BYTE(DARKPLACES_ENTITIES)) | four_on | next;
	__u64 matches = (mismatch - IN_EACH_BYTE(1)) & ~mismatch & IN_EACH_BYTE(0x80);

	if (!matches)
		return 0;

	// A 1 in each byte up to the first match. The product adds them up.
	__u64 up_to_match = (matches ^ (matches - 1)) & IN_EACH_BYTE(1);
	__u64 bits = (up_to_match * IN_EACH_BYTE(1) >> 56) * 8;

	return (word >> (bits - 8) >> 8 | next << (64 - bits)) & LOWER_HALF;
}

// Returns the frame if the entities start within a step of the offset, or else 0 or DARKPLACES_SEARCH_ENDED.
GLOBAL __u64 darkplaces_search_step(struct __sk_buff *skb, struct packet *p, __u64 offset)
{
	if (!p || !load_payload_from(skb, p, offset, DARKPLACES_ENTITIES_HEAD_SIZE))
		return DARKPLACES_SEARCH_ENDED;

	const __u64 *words = p->header.payload;
	__u64 frame = darkplaces_frame_in(words[0], words[1]);

	return frame ? frame : darkplaces_frame_in(words[1], words[2]);
}

// The same for a block. Two short loops are less work for the verifier than one long one.
GLOBAL __u64 darkplaces_search_block(struct __sk_buff *skb, struct packet *p, __u64 block)
{
#pragma unroll
	for (__u64 offset = 0; offset < DARKPLACES_SEARCH_BLOCK; offset += DARKPLACES_SEARCH_STEP) {
		__u64 found = darkplaces_search_step(skb, p, block + offset);

		if (found)
			return found;
	}
	return 0;
}

// Only the mod knows how long the messages before the entities are, so this has to search.
// If other bytes look the same, the client never acknowledges their number, and one sample is lost.
GLOBAL __u64 darkplaces_search(struct __sk_buff *skb, struct packet *p, __u64 body)
{
#pragma unroll
	for (__u64 offset = 0; offset < DARKPLACES_MAX_SIZE; offset += DARKPLACES_SEARCH_BLOCK) {
		__u64 found = darkplaces_search_block(skb, p, body + offset);

		if (found)
			return found;
	}
	return DARKPLACES_SEARCH_ENDED;
}

// Whether the loaded datagram answers a query, in the manner of QuakeWorld or of the first Quake.
static __always_inline bool darkplaces_answers_query(const struct packet *p)
{
	__u64 start = bpf_ntohl(p->header.payload[0]);

	return start == LOWER_HALF || start == (DARKPLACES_QUERY | darkplaces_payload_size(p));
}

// A function of its own, so that the other formats' packets do not pay for the registers that it needs.
GLOBAL __u64 darkplaces_read_server(struct __sk_buff *skb, struct packet *p)
{
	if (!p || !load_payload(skb, p, 4) || darkplaces_answers_query(p))
		return NOT_IN_GAME;

	__u64 header = darkplaces_header(p, DARKPLACES_UNRELIABLE);
	if (!header)
		return darkplaces_header(p, DARKPLACES_RELIABLE) ? IN_GAME | AWAITS_RECEIPT : IN_GAME;
	if (!darkplaces_load_end(skb, p, 2) || (p->header.payload[0] & 0xffff) != DARKPLACES_END_MARK)
		return IN_GAME;

	__u64 frame = darkplaces_search(skb, p, darkplaces_payload_size(p) - darkplaces_body_size(header));

	return frame == DARKPLACES_SEARCH_ENDED ? IN_GAME : numbered(frame);
}

// Returns the client's sequence << 32 | the newest frame that it acknowledges, which is 0 for none.
// As a part of its caller, each of these paths would make the verifier walk all that follows.
GLOBAL __u64 darkplaces_read_moves(struct __sk_buff *skb, struct packet *p)
{
	if (!p || !load_payload(skb, p, DARKPLACES_HEADER_SIZE))
		return DARKPLACES_NO_MOVES;

	__u64 header = darkplaces_header(p, DARKPLACES_UNRELIABLE);
	if (!header)
		return darkplaces_header(p, DARKPLACES_RECEIPT) ? DARKPLACES_ONLY_RECEIPT : DARKPLACES_NO_MOVES;

	// Each move leaves 1 over when the size is divided by that of an acknowledgement.
	__u64 size = darkplaces_body_size(header);
	__u64 moves = size % DARKPLACES_ACKNOWLEDGEMENT_SIZE;
	if (moves - 1 >= DARKPLACES_MAX_MOVES || size < moves * DARKPLACES_MOVE_SIZE)
		return DARKPLACES_NO_MOVES;

	__u64 sequence = bpf_ntohl(header >> 32);
	if (size == moves * DARKPLACES_MOVE_SIZE)
		return sequence << 32;

	// The newest frame comes last.
	if (!darkplaces_load_end(skb, p, DARKPLACES_ACKNOWLEDGEMENT_SIZE))
		return DARKPLACES_NO_MOVES;

	__u64 last = p->header.payload[0];
	if ((last & 0xff) != DARKPLACES_ACKNOWLEDGEMENT)
		return DARKPLACES_NO_MOVES;
	return sequence << 32 | (last >> 8 & LOWER_HALF);
}

static __always_inline bool darkplaces_read_client(struct __sk_buff *skb, struct packet *p,
						   struct client_header *header)
{
	__u64 moves = darkplaces_read_moves(skb, p);

	header->sequence = moves >> 32;
	header->acknowledged = moves & LOWER_HALF;
	header->has_nothing_new = !header->acknowledged;
	header->is_receipt = moves == DARKPLACES_ONLY_RECEIPT;
	return moves != DARKPLACES_NO_MOVES && !header->is_receipt;
}
