// SPDX-License-Identifier: MIT
#include "emulator/cli/stand_ins/rdma_records.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/list.h"
#include "emulator/shared/socket/sysfs_message.h"

#define GID_PREFIX_LENGTH (sizeof("fe80:0000:0000:0000") - 1)

struct value {
	char text[SYSFS_PATH_SIZE];
};

/* The link or device being read. The first failure sticks. */
struct source {
	const char *folder;
	struct problem *problem;
	bool failed;
};

static struct value read_text(struct source *source, const char *name)
{
	struct value value = { "" };
	char path[PATH_MAX];
	FILE *file;

	if (source->failed)
		return value;
	snprintf(path, sizeof(path), "%s/%s", source->folder, name);
	file = fopen(path, "re");
	if (!file) {
		source->failed =
			problem_set(source->problem, "cannot read %s: %s", path, strerror(errno));
		return value;
	}
	if (fgets(value.text, sizeof(value.text), file))
		value.text[strcspn(value.text, "\n")] = '\0';
	fclose(file);
	return value;
}

static json_t *read_string(struct source *source, const char *name)
{
	return json_string(read_text(source, name).text);
}

static json_t *read_number(struct source *source, const char *name)
{
	return json_integer(strtol(read_text(source, name).text, NULL, 0));
}

/* iproute2's word for a value such as "5: LinkUp". */
#define READ_NAMED(source, name, words)                                     \
	({                                                                  \
		size_t i = strtoul(read_text(source, name).text, NULL, 10); \
		json_string(i < ARRAY_SIZE(words) ? words[i] : "UNKNOWN");  \
	})

static const char *const node_types[] = { "unknown", "ca" };
static const char *const states[] = { "NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER" };
static const char *const physical_states[] = { "NOP",	   "SLEEP", "POLLING",
					       "DISABLED", "ARMED", "LINK_UP" };

/* The name of the first match for @pattern in a device's folder. */
static struct value first_name(const char *device, const char *pattern)
{
	struct value name = { "" };
	char path[PATH_MAX];
	glob_t found;

	snprintf(path, sizeof(path), SYSFS_CLASS_PATH "/%s/%s", device, pattern);
	if (!glob(path, 0, NULL, &found))
		snprintf(name.text, sizeof(name.text), "%s", basename(found.gl_pathv[0]));
	globfree(&found);
	return name;
}

static json_t *new_record(struct source *source, const char *device)
{
	char index[NAME_MAX + sizeof("/index")];

	snprintf(index, sizeof(index), "%s/index", device);
	source->folder = SYSFS_DEVICES_PATH;
	return json_pack("{s:o, s:s}", "ifindex", read_number(source, index), "ifname", device);
}

static void describe_device(json_t *record, struct source *source)
{
	json_object_set_new(record, "node_type", READ_NAMED(source, "node_type", node_types));
	json_object_set_new(record, "fw", read_string(source, "fw_ver"));
	json_object_set_new(record, "node_guid", read_string(source, "node_guid"));
	json_object_set_new(record, "sys_image_guid", read_string(source, "sys_image_guid"));
}

/* Each port may be on an interface of its own, but only a GID in use tells which. */
static struct value netdev_of(const char *device, const char *port_folder)
{
	struct problem ignored;
	struct source port = { .folder = port_folder, .problem = &ignored };
	const struct value name = read_text(&port, "gid_attrs/ndevs/0");

	return *name.text ? name : first_name(device, "device/net/*");
}

static void describe_port(json_t *record, const struct source *source)
{
	json_object_set_new(record, "port",
			    json_integer(strtol(basename(source->folder), NULL, 10)));
}

static void describe_link(json_t *record, struct source *source)
{
	const struct value netdev =
		netdev_of(json_string_value(json_object_get(record, "ifname")), source->folder);

	describe_port(record, source);
	if (!strcmp(read_text(source, "link_layer").text, "InfiniBand")) {
		struct value gid = read_text(source, "gids/0");

		gid.text[GID_PREFIX_LENGTH] = '\0';
		json_object_set_new(record, "subnet_prefix", json_string(gid.text));
		json_object_set_new(record, "lid", read_number(source, "lid"));
		json_object_set_new(record, "sm_lid", read_number(source, "sm_lid"));
		json_object_set_new(record, "lmc", read_number(source, "lid_mask_count"));
	}
	json_object_set_new(record, "state", READ_NAMED(source, "state", states));
	json_object_set_new(record, "physical_state",
			    READ_NAMED(source, "phys_state", physical_states));
	if (*netdev.text) {
		json_object_set_new(record, "netdev", json_string(netdev.text));
		json_object_set_new(record, "netdev_index",
				    json_integer(if_nametoindex(netdev.text)));
	}
}

static void describe_counters(json_t *record, struct source *source)
{
	char pattern[PATH_MAX];
	glob_t found;
	bool any;

	describe_port(record, source);
	snprintf(pattern, sizeof(pattern), "%s/hw_counters/*", source->folder);
	any = !glob(pattern, 0, NULL, &found);
	for (size_t i = 0; any && i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i] + strlen(source->folder) + 1;

		/* lifespan is a setting, and no counter. */
		if (strcmp(basename(path), "lifespan") != 0)
			json_object_set_new(record, basename(path), read_number(source, path));
	}
	globfree(&found);
}

static void describe_counter_mode(json_t *record, struct source *source)
{
	describe_port(record, source);
	json_object_set_new(record, "mode", json_string("qp auto off"));
}

static json_int_t index_of(const json_t *record)
{
	return json_integer_value(json_object_get(record, "ifindex"));
}

static void insert_in_order(json_t *records, json_t *record)
{
	size_t at = json_array_size(records);

	while (at && index_of(json_array_get(records, at - 1)) > index_of(record))
		at--;
	json_array_insert_new(records, at, record);
}

/* Whether @only is DEV or DEV/PORT for the folder DEV or DEV/ports/PORT. */
static bool is_chosen(const char *only, const char *device, const char *folder)
{
	size_t length = strlen(device);
	const char *port = strrchr(folder, '/');

	if (!only)
		return true;
	if (strncmp(only, device, length) != 0)
		return false;
	only += length;
	return !*only || (port && (!strcmp(only, port) || !strcmp(only, "/")));
}

static bool is_emulated(const char *device)
{
	char path[PATH_MAX], shown[PATH_MAX], emulated[PATH_MAX];

	snprintf(path, sizeof(path), SYSFS_CLASS_PATH "/%s/device", device);
	if (!realpath(path, shown))
		return false;
	snprintf(path, sizeof(path), SYSFS_DEVICES_PATH "/%s", device);
	return realpath(path, emulated) && !strcmp(shown, emulated);
}

static int read_records(json_t *records, const char *pattern, const char *only,
			void (*describe)(json_t *record, struct source *source),
			struct problem *problem)
{
	struct source source = { .problem = problem };
	glob_t found;
	bool any = !glob(pattern, 0, NULL, &found);

	for (size_t i = 0; any && !source.failed && i < found.gl_pathc; i++) {
		const char *folder = found.gl_pathv[i] + sizeof(SYSFS_CLASS_PATH);
		char device[NAME_MAX + 1];
		json_t *record;

		snprintf(device, sizeof(device), "%.*s", (int)strcspn(folder, "/"), folder);
		if (!is_chosen(only, device, folder) || !is_emulated(device))
			continue;
		record = new_record(&source, device);
		source.folder = found.gl_pathv[i];
		describe(record, &source);
		insert_in_order(records, record);
	}
	globfree(&found);
	/* Scripts look for iproute2's first three words. */
	if (only && !json_array_size(records))
		return problem_set(problem, "Wrong device name: this node has no \"%.200s\"", only);
	return source.failed ? -1 : 0;
}

int rdma_read_devices(json_t *records, const char *only, struct problem *problem)
{
	return read_records(records, SYSFS_CLASS_PATH "/*", only, describe_device, problem);
}

int rdma_read_links(json_t *records, const char *only, struct problem *problem)
{
	return read_records(records, SYSFS_CLASS_PATH "/*/ports/*", only, describe_link, problem);
}

int rdma_read_counter_modes(json_t *records, const char *only, struct problem *problem)
{
	return read_records(records, SYSFS_CLASS_PATH "/*/ports/*", only, describe_counter_mode,
			    problem);
}

int rdma_read_nothing(json_t *records, const char *only, struct problem *problem)
{
	const int result = rdma_read_counter_modes(records, only, problem);

	json_array_clear(records);
	return result;
}

int rdma_read_counters(json_t *records, const char *only, struct problem *problem)
{
	const int result = read_records(records, SYSFS_CLASS_PATH "/*/ports/*", only,
					describe_counters, problem);

	for (size_t i = 0; i < json_array_size(records); i++)
		json_object_del(json_array_get(records, i), "ifindex");
	return result;
}
