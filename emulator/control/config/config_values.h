/* SPDX-License-Identifier: MIT */
/* The kinds of value in a configuration file. Each parser returns 0, or -1 with @problem. */
#ifndef VSIM_CONTROL_CONFIG_CONFIG_VALUES_H
#define VSIM_CONTROL_CONFIG_CONFIG_VALUES_H

#include <stdint.h>

#include "emulator/hca/core/device_spec.h"
#include "emulator/shared/text/problem.h"

#define CONFIG_BLANKS " \t\f\v"

/* Decimal, or hexadecimal after 0x. */
int config_parse_number(const char *text, uint64_t *number, struct problem *problem);

/* The same, from @least to @most. */
int config_parse_between(const char *text, uint64_t least, uint64_t most, uint64_t *number,
			 struct problem *problem);
int config_check_range(uint64_t number, uint64_t least, uint64_t most, struct problem *problem);

/* A number of bytes with an optional binary unit, or "unlimited" for UINT64_MAX. */
int config_parse_size(const char *text, uint64_t *bytes, struct problem *problem);

/* As the stock tools print one. The result is in host byte order. */
int config_parse_guid(const char *text, uint64_t *guid, struct problem *problem);

/* The name of a @kind of thing: a device, node or switch. */
int config_parse_name(const char *text, const char *kind, char name[MAX_NAME_SIZE],
		      struct problem *problem);

/* NAME or NAME/PORT. @port is 0 for the first. */
int config_parse_switch_port(const char *text, char name[MAX_NAME_SIZE], uint8_t *port,
			     struct problem *problem);

/* Printable ASCII, into the @size bytes of @copy. */
int config_parse_text(const char *text, char *copy, size_t size, struct problem *problem);

/* "built-in" or "none". */
int config_parse_manager(const char *text, bool *is_none, struct problem *problem);

/* The name of a network interface, which need not exist. */
int config_parse_netdev(const char *text, char name[MAX_NETDEV_SIZE], struct problem *problem);

/* "infiniband" or "roce". */
int config_parse_link(const char *text, bool *roce, struct problem *problem);

/* "none", "hca" or "glob", or as ibv_devinfo prints it. */
int config_parse_atomic_cap(const char *text, enum ibv_atomic_cap *cap, struct problem *problem);

/* Adds a list of features to @set. @has_none tells whether "none" is among them. */
int config_parse_features(const char *text, uint32_t *set, bool *has_none, struct problem *problem);

/* "on" or "off", or the usual other words for them. */
int config_parse_on_off(const char *text, bool *on, struct problem *problem);

/* An IP address, or a network such as 192.0.2.0/24. */
int config_parse_prefix(const char *text, struct prefix *prefix, struct problem *problem);

/* The same for an interface's address, which gets 0 bits if it has no prefix length. */
int config_parse_address(const char *text, struct prefix *address, struct problem *problem);

/* Adds the addresses of @port, which blanks separate, to @spec. */
int config_parse_addresses(const char *text, struct device_spec *spec, uint8_t port,
			   struct problem *problem);

/* "none", or a list with commas, of which each item is a cause and its code. */
int config_parse_vendor_errs(const char *text, struct vendor_errs *errs, struct problem *problem);

/* Cuts the blanks off both ends, in place. */
char *config_trim(char *text);

/* Levenshtein's distance, whatever the letter case. @name is below MAX_NAME_SIZE. */
size_t config_typos(const char *word, const char *name);

#endif
