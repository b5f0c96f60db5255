/* SPDX-License-Identifier: MIT */
/* The keys of a [device] section. */
#ifndef VSIM_CONTROL_CONFIG_CONFIG_KEYS_H
#define VSIM_CONTROL_CONFIG_CONFIG_KEYS_H

#include "emulator/hca/core/device_spec.h"
#include "emulator/shared/text/problem.h"

#define MAX_CONFIG_KEYS 192

enum setting_link {
	FOR_EITHER_LINK,
	FOR_INFINIBAND,
	FOR_ROCE
};

/* A key and its value, as written. */
struct setting {
	struct setting *next; /* the one written before */
	size_t key;	      /* its row in the table of keys */
	enum setting_link link;
	const char *file; /* NULL for an option */
	unsigned int line;
	char *value;
	char *place; /* "FILE:LINE", or the option */
};

/* A device as its settings give it, before defaults that depend on other keys and devices. */
struct device_section {
	struct device_spec spec;
	unsigned int line;			      /* of its title; 0 if no file declares it */
	const struct setting *given[MAX_CONFIG_KEYS]; /* what set each key of the table, or NULL */
	unsigned int switch_count;
	unsigned int speed_count;
	unsigned int address_count;  /* of lists, which commas separate */
	unsigned int auto_addresses; /* a bit for each port whose list is "auto" */
	unsigned int state_count;
	unsigned int guid_count;
	unsigned int interface_count;
	unsigned int netdev_count;
	unsigned int lid_count;
	uint16_t lids[MAX_PORTS]; /* from port_lid; 0 leaves the choice to verbsim */
	uint64_t sm_delay_ns;
	bool lacks_manager;
	bool without_is_whole; /* weaker settings add nothing to it */
};

/* Gives the row of the key @name. Returns 0, or -1 with @problem. */
int config_key_find(const char *name, size_t *key, struct problem *problem);

/* Says that @name is no key @whose, and suggests those of @known that are like it. Returns -1. */
int config_refuse_key(const char *name, const char *whose, const char *(*known)(size_t row),
		      struct problem *problem);

/* NULL past the last row. */
const char *config_key_name(size_t key);

/* Does nothing if a stronger setting has set the key. Returns 0, or -1 with @problem. */
int config_key_set(struct device_section *section, const struct setting *setting,
		   struct problem *problem);

/* Whether the key @name takes free text, in which commas make no list. */
bool config_key_takes_text(const char *name);

/* What set the key @name of @section, or NULL. */
const struct setting *config_key_given(const struct device_section *section, const char *name);

/* Where the key @name of @section was set, as in "FILE:LINE", to start a message. Else NULL. */
const char *config_key_place(const struct device_section *section, const char *name);

struct config_number {
	const char *name;
	uint64_t value, least, most;
	bool is_queried; /* it sets a field that ibv_query_device_ex or ibv_query_port gives */
};

/* Gives the keys that are plain numbers or sizes in turn, from @cursor 0. False past the last. */
bool config_next_number(const struct device_spec *spec, size_t *cursor,
			struct config_number *number);

#endif
