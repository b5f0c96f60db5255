/* SPDX-License-Identifier: MIT */
/*
 * Answering one request. Each kind of record lists its candidates, and one matcher holds those to
 * the request by the kind's table of components.
 */
#ifndef VSIM_MAD_SA_SEARCH_H
#define VSIM_MAD_SA_SEARCH_H

#include "emulator/mad/sa/records.h"
#include "emulator/mad/sa/state.h"

enum match_rule {
	MATCH_EQUAL,
	MATCH_ANY,	 /* it is reserved, or the kind's own function heeds it */
	MATCH_PARTITION, /* a P_Key, whatever its membership */
	MATCH_FLAGS,	 /* if the modifier's top bit is set, the record may have more */
	MATCH_SIZE,	 /* an MTU or a time, by the selector before it */
	MATCH_RATE,
};

/* Components follow each other with no gap, in the order of their bits in the mask. */
struct component {
	unsigned int count; /* of like ones in a row */
	unsigned int width;
	enum match_rule rule;
};

/* clang-format off */
#define EQUAL(count, width) { count, width, MATCH_EQUAL }
#define ANY(width) { 1, width, MATCH_ANY }
#define SELECTED(rule) ANY(SELECTOR_BITS), { 1, SELECTED_BITS, rule }
/* clang-format on */

struct search;

/* Each function may be NULL. The last two return a status, and add the record to answer with. */
struct record_kind {
	enum sa_attribute attribute;
	size_t size;
	const struct component *components; /* up to one with no count */
	void (*list)(struct search *search);
	uint16_t (*set)(struct search *search);
	uint16_t (*delete)(struct search *search);
};

#define MAX_SELECTIONS 3

struct selection {
	mad_field field;
	enum sa_selector selector;
	bool is_rate;
};

struct search {
	struct hca *hca;
	struct port *requester;
	struct subnet *subnet;
	struct registry *registry;
	const struct sa_request *request;
	const uint8_t *wanted; /* the request's record */

	struct sa_record equal_bits;
	struct selection selections[MAX_SELECTIONS];
	unsigned int selection_count;

	size_t work_left;
	size_t room; /* in the answer, in records */
	struct sa_answer answer;
};

void search_start(struct search *search, struct port *requester, const struct sa_request *request,
		  const struct record_kind *kind);

/* From now on, only the components in @mask have to match. */
void search_match_by(struct search *search, const struct record_kind *kind, uint64_t mask);

static inline bool search_names(const struct search *search, uint64_t components)
{
	return (search->request->mask & components) == components;
}

/* Charges @candidates to the work that one request may take. False once the answer has become an
 * error. */
bool search_spend(struct search *search, size_t candidates);

bool search_matches(const struct search *search, const struct sa_record *record);
void search_add(struct search *search, const struct sa_record *record);

/* Spends one candidate, and adds @record if it matches. */
void search_offer(struct search *search, const struct sa_record *record);

/* Writes an MTU, rate or lifetime: @best, or less if the request asks for less. */
void search_choose(const struct search *search, struct sa_record *record, mad_field field,
		   uint8_t best);

/* The same, whatever the request. */
void record_set_exactly(struct sa_record *record, mad_field field, uint8_t value);

#endif
