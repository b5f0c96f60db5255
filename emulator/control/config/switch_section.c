// SPDX-License-Identifier: MIT
#include "emulator/control/config/switch_section.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "emulator/control/config/config_keys.h"
#include "emulator/control/config/config_values.h"
#include "emulator/control/config/quantity.h"

#define DEFAULT_VENDOR_ID 0x020000
#define DEFAULT_DEVICE_ID 2
#define MAX_LISTED_CABLES (2 * (size_t)MAX_CABLES)
#define PORT_KEY "port" /* and then a number */

static const char *const key_names[SWITCH_KEYS] = {
	[SWITCH_LINKS] = "links",
	[SWITCH_PORTS] = "ports",
	[SWITCH_SPEED] = "speed",
	[SWITCH_CHASSIS] = "chassis",
	[SWITCH_GUID] = "node_guid",
	[SWITCH_SYS_IMAGE_GUID] = "sys_image_guid",
	[SWITCH_LID] = "lid",
	[SWITCH_NODE_DESC] = "node_desc",
	[SWITCH_VENDOR_ID] = "vendor_id",
	[SWITCH_DEVICE_ID] = "device_id",
	[SWITCH_SM] = "sm",
	[SWITCH_SM_DELAY] = "sm_delay",
};

_Static_assert(!offsetof(struct switch_section, spec.name), "a name stands for its section");

static int compare_names(const void *left, const void *right)
{
	return strcmp(left, right);
}

bool switch_list_init(struct switch_list *list, const char *path)
{
	list->path = path;
	list->cables = malloc(MAX_LISTED_CABLES * sizeof(*list->cables));
	return list->cables;
}

struct switch_section *switch_list_find(const struct switch_list *list, const char *name)
{
	struct switch_section *const *found = tfind(name, &list->by_name, compare_names);

	return found ? *found : NULL;
}

static int check_new(const struct switch_list *list, const char *name, struct problem *problem)
{
	const struct switch_section *other = switch_list_find(list, name);

	if (other)
		return problem_set(problem, "switch \"%s\" is already declared on line %u", name,
				   other->line);
	if (list->count == MAX_SWITCHES)
		return problem_set(problem, "a fabric has at most %d switches", MAX_SWITCHES);
	return 0;
}

struct switch_section *switch_list_add(struct switch_list *list, const char *name,
				       unsigned int line, struct problem *problem)
{
	struct switch_spec spec = { .vendor_id = DEFAULT_VENDOR_ID,
				    .device_id = DEFAULT_DEVICE_ID };
	struct switch_section *section;

	if (config_parse_name(name, "switch", spec.name, problem) || check_new(list, name, problem))
		return NULL;
	memcpy(spec.node_desc, spec.name, sizeof(spec.name));
	spec.chassis = spec.subnet = (uint32_t)list->count;
	section = malloc(sizeof(*section));
	if (section)
		*section = (struct switch_section){ .spec = spec,
						    .index = spec.chassis,
						    .line = line,
						    .first_cable = list->cable_count };
	if (!section || !tsearch(section, &list->by_name, compare_names)) {
		free(section);
		problem_set(problem, "no memory for the switches");
		return NULL;
	}
	list->sections[list->count++] = section;
	return section;
}

/* @text is NAME[/PORT] [SPEED]. */
static int add_cable(struct switch_list *list, uint8_t port, char *text, unsigned int line,
		     struct problem *problem)
{
	struct switch_section *section = list->sections[list->count - 1];
	struct listed_cable cable = { .spec.ends[0] = { section->index, port }, .line = line };
	const char *far_end = strsep(&text, CONFIG_BLANKS);

	if (list->cable_count == MAX_LISTED_CABLES)
		return problem_set(problem, "a fabric has at most %d cables", MAX_CABLES);
	if (section->cable_count == MAX_CHASSIS_PORTS)
		return problem_set(problem, "a switch has at most %d ports", MAX_CHASSIS_PORTS);
	if (config_parse_switch_port(far_end, cable.far_name, &cable.spec.ends[1].port, problem))
		return -1;
	if (text && link_speed_parse(config_trim(text), &cable.spec.speed, problem))
		return problem_append(problem, ". Commas separate cables");
	if (!strcmp(cable.far_name, section->spec.name) && !(port && cable.spec.ends[1].port))
		return problem_set(problem,
				   "%s is this switch itself. If a loop is meant, number both "
				   "ends, as in \"port 1 = %s/2\"",
				   cable.far_name, cable.far_name);
	list->cables[list->cable_count++] = cable;
	section->cable_count++;
	return 0;
}

static int add_cables(struct switch_list *list, const char *value, unsigned int line,
		      struct problem *problem)
{
	for (char *rest = strdupa(value); rest;) {
		if (add_cable(list, 0, config_trim(strsep(&rest, ",")), line, problem))
			return -1;
	}
	return 0;
}

static int set_port(struct switch_list *list, const char *number, const char *value,
		    unsigned int line, struct problem *problem)
{
	const struct switch_section *section = list->sections[list->count - 1];
	uint64_t port;

	if (config_parse_between(number, 1, MAX_SWITCH_PORTS, &port, problem))
		return -1;
	for (size_t i = section->first_cable; i < list->cable_count; i++) {
		if (list->cables[i].spec.ends[0].port == port)
			return problem_set(problem, "it is already set on line %u",
					   list->cables[i].line);
	}
	if (strchr(value, ','))
		return problem_set(problem, "a port takes one cable");
	return add_cable(list, (uint8_t)port, strdupa(value), line, problem);
}

static int parse_guid(const char *text, uint64_t *guid, struct problem *problem)
{
	if (config_parse_guid(text, guid, problem))
		return -1;
	return *guid ? 0 : problem_set(problem, "a GUID is not 0");
}

static int set_value(struct switch_list *list, enum switch_key key, const char *value,
		     unsigned int line, struct problem *problem)
{
	struct switch_section *section = list->sections[list->count - 1];
	struct switch_spec *spec = &section->spec;
	uint64_t number = 0;
	int result;

	switch (key) {
	case SWITCH_LINKS:
		return add_cables(list, value, line, problem);
	case SWITCH_SPEED:
		return link_speed_parse(value, &section->speed, problem);
	case SWITCH_CHASSIS:
		return config_parse_name(value, "switch", section->chassis_name, problem);
	case SWITCH_GUID:
		return parse_guid(value, &spec->guid, problem);
	case SWITCH_SYS_IMAGE_GUID:
		return parse_guid(value, &spec->sys_image_guid, problem);
	case SWITCH_NODE_DESC:
		return config_parse_text(value, spec->node_desc, sizeof(spec->node_desc), problem);
	case SWITCH_SM:
		return config_parse_manager(value, &spec->lacks_manager, problem);
	case SWITCH_SM_DELAY:
		return duration_parse(value, &spec->sm_delay_ns, problem);
	case SWITCH_PORTS:
		result = config_parse_between(value, 1, MAX_CHASSIS_PORTS, &number, problem);
		section->ports = (uint32_t)number;
		return result;
	case SWITCH_LID:
		result = config_parse_between(value, 0, MAX_UNICAST_LID, &number, problem);
		spec->lid = (uint16_t)number;
		return result;
	case SWITCH_VENDOR_ID:
		result = config_parse_between(value, 0, 0xffffff, &number, problem);
		spec->vendor_id = (uint32_t)number;
		return result;
	default:
		result = config_parse_between(value, 0, UINT16_MAX, &number, problem);
		spec->device_id = (uint16_t)number;
		return result;
	}
}

static const char *key_name(size_t key)
{
	return key < SWITCH_KEYS ? key_names[key] : NULL;
}

/* The N of "port N", or NULL for another key. */
static const char *port_number_in(const char *name)
{
	if (strncasecmp(name, PORT_KEY, strlen(PORT_KEY)) != 0)
		return NULL;
	name += strlen(PORT_KEY);
	name += strspn(name, CONFIG_BLANKS);
	return isdigit((unsigned char)*name) ? name : NULL;
}

int switch_list_set_key(struct switch_list *list, const char *name, const char *value,
			unsigned int line, struct problem *problem)
{
	struct switch_section *section = list->sections[list->count - 1];
	const char *port = port_number_in(name);
	enum switch_key key = 0;
	struct problem cause;

	while (key < SWITCH_KEYS && strcasecmp(name, key_names[key]) != 0)
		key++;
	if (key == SWITCH_KEYS && !port)
		return config_refuse_key(name, " of a switch", key_name, problem);
	if (!*value)
		return problem_set(problem, "%.200s has no value", name);
	if (!port && section->lines[key])
		return problem_set(problem, "%s is already set on line %u", key_names[key],
				   section->lines[key]);
	if (port ? set_port(list, port, value, line, &cause) :
		   set_value(list, key, value, line, &cause))
		return problem_set(problem, "%.200s: %s", key_name(key) ?: name, cause.text);
	if (!port)
		section->lines[key] = line;
	return 0;
}

void switch_list_free(struct switch_list *list)
{
	tdestroy(list->by_name, free);
	free(list->cables);
}
