/* SPDX-License-Identifier: MIT */
/* The words for devices and enumerations, as commands take them and reports give them. */
#ifndef VSIM_HCA_CORE_NAMES_H
#define VSIM_HCA_CORE_NAMES_H

#include "emulator/hca/core/hca.h"

struct name_table {
	const char *what;
	const char *prefix;	  /* that verbs.h has, and a command may have */
	const char *const *names; /* with gaps */
	size_t count;
};

extern const struct name_table event_names;
extern const struct name_table status_names;
extern const struct name_table qp_state_names;
extern const struct name_table port_state_names;
extern const struct name_table traffic_op_names;
extern const struct name_table traffic_type_names;
extern const struct name_table nak_names;
extern const struct name_table cm_message_names;

/* In JSON, by enum event_subject. A device has none. */
extern const char *const event_subject_keys[];

/* Letter case makes no difference, nor do "-" and "_". */
bool name_table_find(const struct name_table *table, const char *word, uint32_t *value);

/* DEV, or NODE:DEV for one on a named node. */
struct device_label {
	char text[2 * MAX_NAME_SIZE + sizeof("/255")];
};

struct device_label device_label(const struct device *device);

/* The same with /PORT. */
struct device_label port_label(const struct port *port);

/* The same, or SWITCH/PORT. */
struct device_label link_end_label(const struct link_end *end);

#endif
