/* SPDX-License-Identifier: MIT */
/*
 * A lane carries receive completions, and small messages with them, from one sending QP to one
 * receiving QP's CQ. It lies in the receiver's arena. A record counts once a compare-and-swap on
 * the commit word has covered it, which fails once the HCA has closed the lane.
 */
#ifndef VSIM_SHARED_SHM_LANE_LAYOUT_H
#define VSIM_SHARED_SHM_LANE_LAYOUT_H

#include <infiniband/verbs.h>

#include "emulator/shared/shm/layout.h"

/*
 * What ConnectX may keep in a completion entry of a connected QP, and copy out when that is polled.
 * Any other message is in its receive before its sender sees a completion.
 */
#define LANE_MOST_CARRIED 64

/* The commit word's low half. Its high half is the position after the last receive taken. */
#define LANE_TAIL_MASK ((UINT32_C(1) << 30) - 1)
#define LANE_HOLDING (UINT32_C(1) << 30) /* has taken the receive in held_slot, to fill it */
#define LANE_CLOSED (UINT32_C(1) << 31)

/* What packets would have carried. The HCA adds it to PSNs and port counters when it looks. */
enum lane_tally {
	TALLY_SENDS,
	TALLY_WRITES_WITH_IMMEDIATE,
	TALLY_WRITES,
	TALLY_READS,
	TALLIES,
};

struct tally {
	_Atomic uint64_t requests;
	_Atomic uint64_t packets;
	_Atomic uint64_t bytes;
};

/*
 * The poster's commit() publishes records to the consumer's has_news(). lanes_take() gives their
 * cells back by releasing head, which free_cells() acquires. complete() publishes ticket by
 * releasing unfinished, which the HCA's repair_completion() acquires.
 */
struct lane_header {
	OWN_LINE _Atomic uint64_t commit;

	OWN_LINE struct tally tally[TALLIES];
	/* For repairs. One more than a record's position, from its ticket until its wake-up. */
	_Atomic uint32_t unfinished;
	_Atomic uint32_t ticket; /* that the poster has drawn, or is about to */
	_Atomic uint32_t firing; /* the poster is within cq_fire() */
	_Atomic uint32_t held_slot;

	OWN_LINE _Atomic uint32_t head;

	/* Unless the consumer is watching the commit word, the producer has to mark the lane. */
	OWN_LINE _Atomic uint32_t watched;
};

enum record_flag {
	RECORD_CARRIES_DATA = 1 << 0, /* byte_len bytes follow */
	RECORD_SOLICITED = 1 << 1,
};

struct lane_record {
	uint64_t timestamp;
	uint32_t ticket;
	uint32_t byte_len;
	__be32 immediate;
	uint32_t src_qp : 24;
	uint32_t pkey_index : 8;
	uint16_t slot;
	uint16_t slid;
	uint8_t opcode;	   /* enum ibv_wc_opcode */
	uint8_t wc_flags;  /* enum ibv_wc_flags */
	uint8_t flags : 4; /* enum record_flag */
	uint8_t sl : 4;
	uint8_t dlid_path_bits;
};

/* How the consumer finds a lane that has been marked. */
struct lane_listing {
	uint64_t offset; /* 0 for none */
	uint32_t cells;
	uint32_t qp_handle;
	uint32_t cq_handle;
};

/* Positions count cells of one cache line. */
static inline uint32_t lane_cells_for(uint32_t carried)
{
	return (uint32_t)(sizeof(struct lane_record) + carried + CACHE_LINE - 1) / CACHE_LINE;
}

/* A record never wraps: the last may run on into spare cells. */
static inline uint64_t lane_size(uint32_t cells)
{
	return sizeof(struct lane_header) +
	       (uint64_t)(cells + lane_cells_for(LANE_MOST_CARRIED)) * CACHE_LINE;
}

static inline struct lane_record *lane_record_at(struct lane_header *lane, uint32_t cells,
						 uint32_t position)
{
	return (void *)((char *)(lane + 1) + (size_t)(position & (cells - 1)) * CACHE_LINE);
}

static inline uint32_t lane_tail(uint64_t commit)
{
	return (uint32_t)commit & LANE_TAIL_MASK;
}

static inline uint32_t lane_next_receive(uint64_t commit)
{
	return (uint32_t)(commit >> 32);
}

#endif
