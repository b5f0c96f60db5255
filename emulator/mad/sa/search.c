// SPDX-License-Identifier: MIT
#include "emulator/mad/sa/search.h"

#include <assert.h>
#include <stdlib.h>

/* The HCA moves no packets while it searches. These allow every table of 1,000 nodes but paths. */
#define MAX_CANDIDATES (1 << 17)
#define MAX_ANSWER_SIZE (4 << 20)

#define FIRST_ROOM 4
#define MATCH_BY_FLAGS (UINT32_C(1) << 31)

static mad_field selector_of(mad_field field)
{
	return field - MAD_FIELD(0, SELECTOR_BITS, SELECTED_BITS) + SELECTOR_BITS;
}

static void require_bits(struct search *search, unsigned int first, unsigned int width,
			 bool only_if_set)
{
	for (unsigned int bit = first; bit < first + width; bit++)
		search->equal_bits.bytes[bit / 8] |=
			0x80 >> bit % 8 & (only_if_set ? search->wanted[bit / 8] : 0xff);
}

static void require_selection(struct search *search, unsigned int first, bool has_selector,
			      bool is_rate)
{
	const mad_field field = MAD_FIELD(0, first, SELECTED_BITS);

	assert(search->selection_count < MAX_SELECTIONS);
	search->selections[search->selection_count++] =
		(struct selection){ field,
				    has_selector ? field_get(search->wanted, selector_of(field)) :
						   SELECT_EXACTLY,
				    is_rate };
}

static void require(struct search *search, const struct component *component, unsigned int first,
		    bool previous_is_named)
{
	switch (component->rule) {
	case MATCH_EQUAL:
		require_bits(search, first, component->width, false);
		break;
	case MATCH_PARTITION:
		require_bits(search, first + 1, component->width - 1U, false);
		break;
	case MATCH_FLAGS:
		require_bits(search, first, component->width,
			     search->request->modifier & MATCH_BY_FLAGS);
		break;
	case MATCH_SIZE:
	case MATCH_RATE:
		require_selection(search, first, previous_is_named, component->rule == MATCH_RATE);
		break;
	default:
		break;
	}
}

void search_match_by(struct search *search, const struct record_kind *kind, uint64_t mask)
{
	bool previous_is_named = false;
	unsigned int first = 0;

	search->equal_bits = (struct sa_record){ 0 };
	search->selection_count = 0;
	for (const struct component *each = kind->components; each && each->count; each++) {
		for (unsigned int i = 0; i < each->count; i++, first += each->width, mask >>= 1) {
			if (mask & 1)
				require(search, each, first, previous_is_named);
			previous_is_named = mask & 1;
		}
	}
	assert(first <= kind->size * 8);
}

void search_start(struct search *search, struct port *requester, const struct sa_request *request,
		  const struct record_kind *kind)
{
	*search = (struct search){
		.hca = requester->device->hca,
		.requester = requester,
		.subnet = requester->phy.subnet,
		.registry = registry_of(requester->device->hca, requester->phy.subnet),
		.request = request,
		.wanted = request->record.bytes,
		.work_left = MAX_CANDIDATES,
		.answer.record_size = kind->size,
	};
	search_match_by(search, kind, request->mask);
}

/* The codes of rates are in the order of their invention. */
static uint64_t magnitude(const struct selection *selection, uint64_t code)
{
	return selection->is_rate ? path_rate_megabits((enum ibv_rate)code) : code;
}

static bool is_selected(const struct search *search, const struct selection *selection,
			uint64_t code)
{
	const uint64_t wanted = magnitude(selection, field_get(search->wanted, selection->field));
	const uint64_t found = magnitude(selection, code);

	switch (selection->selector) {
	case SELECT_GREATER:
		return found > wanted;
	case SELECT_LESS:
		return found < wanted;
	case SELECT_EXACTLY:
		return found == wanted;
	default:
		return true;
	}
}

bool search_matches(const struct search *search, const struct sa_record *record)
{
	for (size_t i = 0; i < search->answer.record_size; i++) {
		if ((record->bytes[i] ^ search->wanted[i]) & search->equal_bits.bytes[i])
			return false;
	}
	for (unsigned int i = 0; i < search->selection_count; i++) {
		const struct selection *selection = &search->selections[i];

		if (!is_selected(search, selection, field_get(record->bytes, selection->field)))
			return false;
	}
	return true;
}

void record_set_exactly(struct sa_record *record, mad_field field, uint8_t value)
{
	field_set(record->bytes, selector_of(field), SELECT_EXACTLY);
	field_set(record->bytes, field, value);
}

/* The largest that is selected and no larger than @best, or else @best. Code 0 means nothing. */
static uint8_t lowered(const struct search *search, const struct selection *selection, uint8_t best)
{
	const uint64_t most = magnitude(selection, best);
	uint64_t largest = 0;
	uint8_t chosen = best;

	if (is_selected(search, selection, best))
		return best;
	for (uint8_t code = 1; code < 1 << SELECTED_BITS; code++) {
		const uint64_t size = magnitude(selection, code);

		if (size > largest && size <= most && is_selected(search, selection, code)) {
			largest = size;
			chosen = code;
		}
	}
	return chosen;
}

void search_choose(const struct search *search, struct sa_record *record, mad_field field,
		   uint8_t best)
{
	for (unsigned int i = 0; i < search->selection_count; i++) {
		if (search->selections[i].field == field)
			best = lowered(search, &search->selections[i], best);
	}
	record_set_exactly(record, field, best);
}

bool search_spend(struct search *search, size_t candidates)
{
	if (candidates <= search->work_left)
		search->work_left -= candidates;
	else if (!search->answer.status)
		search->answer.status = SA_NO_RESOURCES;
	return !search->answer.status;
}

static bool make_room(struct search *search)
{
	struct sa_answer *answer = &search->answer;
	const size_t room = search->room ? 2 * search->room : FIRST_ROOM;
	uint8_t *records;

	if ((answer->count + 1) * answer->record_size > MAX_ANSWER_SIZE)
		return false;
	if (answer->count < search->room)
		return true;
	records = reallocarray(answer->records, room, answer->record_size);
	if (records) {
		answer->records = records;
		search->room = room;
	}
	return records;
}

void search_add(struct search *search, const struct sa_record *record)
{
	struct sa_answer *answer = &search->answer;

	if (answer->status)
		return;
	if (answer->count && search->request->method != SA_GET_TABLE)
		answer->status = SA_TOO_MANY_RECORDS;
	else if (!make_room(search))
		answer->status = SA_NO_RESOURCES;
	else
		memcpy(answer->records + answer->count++ * answer->record_size, record->bytes,
		       answer->record_size);
}

void search_offer(struct search *search, const struct sa_record *record)
{
	if (search_spend(search, 1) && search_matches(search, record))
		search_add(search, record);
}
