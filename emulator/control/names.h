/* SPDX-License-Identifier: MIT */
/* The words for values of enumerations, as commands take them and reports give them. */
#ifndef VSIM_CONTROL_NAMES_H
#define VSIM_CONTROL_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct name_table {
	const char *what;
	const char *prefix;	  /* that verbs.h has, and a command may have */
	const char *const *names; /* with gaps */
	size_t count;
};

extern const struct name_table event_names;
extern const struct name_table status_names;
extern const struct name_table qp_state_names;
extern const struct name_table traffic_op_names;
extern const struct name_table nak_names;

/* Letter case makes no difference, nor do "-" and "_". */
bool name_table_find(const struct name_table *table, const char *word, uint32_t *value);

#endif
