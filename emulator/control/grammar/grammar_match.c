// SPDX-License-Identifier: MIT
/* The MATCH of a command. */
#include "emulator/control/grammar/grammar.h"

static const char *const part_names[] = { "on",	   "to",      "node", "process", "qp",
					  "cq",	   "op",      "size", "tclass",	 "type",
					  "state", "message", "at" };

static int parse_cq_role(struct words *words, enum cq_role *role)
{
	if (words_accept(words, "send"))
		*role = CQ_SEND;
	else if (words_accept(words, "recv"))
		*role = CQ_RECV;
	else
		return words_expected(words, "send or recv");
	return 0;
}

static int parse_ops(struct words *words, uint16_t *ops)
{
	uint32_t bits;
	int result = words_some_of(words, &traffic_op_names, &bits);

	*ops = (uint16_t)bits;
	return result;
}

static int parse_tclass(struct words *words, struct qualities *qualities)
{
	uint32_t tclass = 0;
	const int result = words_number(words, "a traffic class", 0, UINT8_MAX, &tclass);

	qualities->tclass = (uint8_t)tclass;
	qualities->has_tclass = true;
	return result;
}

static int parse_types(struct words *words, uint8_t *types)
{
	uint32_t bits;
	const int result = words_some_of(words, &traffic_type_names, &bits);

	*types = (uint8_t)bits;
	return result;
}

static int parse_messages(struct words *words, uint16_t *messages)
{
	uint32_t bits;
	const int result = words_some_of(words, &cm_message_names, &bits);

	*messages = (uint16_t)bits;
	return result;
}

static int expected_part(struct words *words, unsigned int parts, const char *others)
{
	struct problem choices;

	problem_set(&choices, "one each of %s", others);
	for (size_t i = 0; i < ARRAY_SIZE(part_names); i++) {
		int later = __builtin_popcount(parts >> (i + 1));

		if (parts & 1U << i)
			problem_append(&choices, "%s%s", part_names[i],
				       later > 1 ? ", " :
				       later	 ? " or " :
						   "");
	}
	return words_expected(words, choices.text);
}

int parse_match_part(struct words *words, unsigned int parts, struct match *match,
		     const char *others)
{
	struct qualities *qualities = &match->qualities;

	if ((parts & MATCH_ON) && !match->on.device[0] && words_accept(words, "on"))
		return words_place(words, PORT_OPTIONAL, &match->on);
	if ((parts & MATCH_TO) && !match->to.device[0] && words_accept(words, "to"))
		return words_place(words, PORT_OPTIONAL, &match->to);
	if ((parts & MATCH_NODE) && !match->node[0] && words_accept(words, "node"))
		return words_name(words, "a node's name", match->node);
	if ((parts & MATCH_PROCESS) && !match->process[0] && words_accept(words, "process"))
		return words_name(words, "a process's name", match->process);
	if ((parts & MATCH_QP) && !match->qp_num && words_accept(words, "qp"))
		return words_number(words, "a QP number", 1, PSN_MASK, &match->qp_num);
	if ((parts & MATCH_CQ) && !match->cq && words_accept(words, "cq"))
		return parse_cq_role(words, &match->cq);
	if ((parts & MATCH_OP) && !match->ops && words_accept(words, "op"))
		return parse_ops(words, &match->ops);
	if ((parts & MATCH_SIZE) && !qualities->has_size && words_accept(words, "size")) {
		qualities->has_size = true;
		return words_sizes(words, &qualities->least_size, &qualities->most_size);
	}
	if ((parts & MATCH_TCLASS) && !qualities->has_tclass && words_accept(words, "tclass"))
		return parse_tclass(words, qualities);
	if ((parts & MATCH_TYPE) && !qualities->types && words_accept(words, "type"))
		return parse_types(words, &qualities->types);
	if ((parts & MATCH_STATE) && !qualities->has_state && words_accept(words, "state")) {
		qualities->has_state = true;
		return words_one_of(words, &qp_state_names, &qualities->state);
	}
	if ((parts & MATCH_MESSAGE) && !qualities->messages && words_accept(words, "message"))
		return parse_messages(words, &qualities->messages);
	if ((parts & MATCH_AT) && !qualities->site[0] && words_accept(words, "at"))
		return words_name(words, "a function, FILE:LINE or MODULE+0xOFFSET",
				  qualities->site);
	return expected_part(words, parts, others);
}
