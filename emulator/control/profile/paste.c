// SPDX-License-Identifier: MIT
#include "emulator/control/profile/paste.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/list.h"
#include "emulator/control/config/text_file.h"
#include "emulator/control/profile/discovery_names.h"
#include "emulator/control/profile/paste_lines.h"
#include "emulator/shared/shm/envelope.h"

#define MAX_PASTE_SIZE (16 << 20)
#define TOO_LARGE "a paste has at most 1 MiB, or 16 MiB if the rest is ibnetdiscover's output"
#define SERIAL_MASK 0xffffff /* what a card's GUIDs share with its MAC address */

struct reader {
	struct profile *profile;
	struct pasted_lines lines;
	struct paste_warnings warnings;

	struct profiled_device block;
	const struct pasted_line *first; /* of the block; NULL between blocks */
	unsigned int port;		 /* that the block has come to, or 0 */
	struct fact list;		 /* whose bits are being read, if it has a key */
	uint64_t bits;
	unsigned int last_gap; /* the last line before which some were left out */

	unsigned int node;		      /* of the last block */
	unsigned int node_hosts[MAX_DEVICES]; /* as in struct pasted_line */
	unsigned int blamed;		      /* the line that @cause is about */
	struct problem cause;
};

/* Merging */

static bool guid_of(const struct profiled_device *device, uint64_t *guid)
{
	return profile_number(device, 0, "node_guid", guid) && *guid;
}

static bool has_gid_from_guid(const struct profiled_device *a, const struct profiled_device *b)
{
	uint64_t guid;

	return a->gid_count && guid_of(b, &guid) &&
	       !((be64toh(a->gids[0].gid.global.interface_id) ^ guid) & SERIAL_MASK);
}

static bool addresses_differ(const struct profiled_device *a, const struct profiled_device *b)
{
	uint64_t lid, other_lid;

	for (size_t i = 0; i < a->gid_count; i++) {
		const struct gid_fact *other = profile_gid(b, a->gids[i].port, a->gids[i].index);

		if (other && !gid_equal(&other->gid, &a->gids[i].gid))
			return true;
	}
	return profile_number(a, 1, "port_lid", &lid) &&
	       profile_number(b, 1, "port_lid", &other_lid) && lid != other_lid;
}

enum likeness {
	UNLIKE,
	SAME_NAME,
	SAME_NODE,
	SAME_SERIAL,
	SAME_GUID
};

/* Whether the block is another account of @device, since hosts reuse names. */
static enum likeness likeness(const struct reader *reader, const struct profiled_device *device)
{
	const struct profiled_device *block = &reader->block;
	const unsigned int host = reader->node_hosts[device->node];
	const bool are_named = block->name[0] && device->name[0];
	uint64_t guid, other_guid;

	if (are_named && strcmp(block->name, device->name) != 0)
		return UNLIKE;
	if (guid_of(block, &guid) && guid_of(device, &other_guid))
		return guid == other_guid ? SAME_GUID : UNLIKE;
	if (addresses_differ(block, device))
		return UNLIKE;
	if (has_gid_from_guid(block, device) || has_gid_from_guid(device, block))
		return SAME_SERIAL;
	if (!are_named || (host && reader->first->host && host != reader->first->host))
		return UNLIKE;
	return (host && host == reader->first->host) ? SAME_NODE : SAME_NAME;
}

static int merge_block(struct reader *reader, struct profiled_device *device)
{
	const struct profiled_device *block = &reader->block;

	if (!device->name[0])
		memcpy(device->name, block->name, sizeof(device->name));
	for (size_t i = 0; i < block->fact_count; i++) {
		const struct fact *fact = &block->facts[i];
		const struct fact *old = profile_fact(device, fact->port, fact->key);
		uint64_t number, old_number;

		if (old && !fact->lost && strcmp(old->value, fact->value) != 0 &&
		    strcmp(fact->key, "rate") != 0 &&
		    !(profile_number(block, fact->port, fact->key, &number) &&
		      profile_number(device, fact->port, fact->key, &old_number) &&
		      number == old_number))
			paste_warn(&reader->warnings, fact->line,
				   "%s is %s here, which replaces %s on line %u", fact->key,
				   fact->value, old->value, old->line);
		if (profile_add_fact(device, fact, &reader->cause))
			return -1;
	}
	for (size_t i = 0; i < block->gid_count; i++) {
		const struct gid_fact *gid = &block->gids[i];
		const struct gid_fact *old = profile_gid(device, gid->port, gid->index);

		if (old && !gid_equal(&old->gid, &gid->gid))
			paste_warn(&reader->warnings, gid->line,
				   "GID %u here replaces that on line %u", gid->index, old->line);
		if (profile_add_gid(device, gid, &reader->cause))
			return -1;
	}
	reader->node = device->node;
	return 0;
}

static bool block_fits_node(const struct reader *reader, unsigned int node)
{
	const struct profile *profile = reader->profile;
	const unsigned int host = reader->first->host;

	if (host && reader->node_hosts[node] && reader->node_hosts[node] != host)
		return false;
	for (size_t i = 0; reader->block.name[0] && i < profile->device_count; i++) {
		if (profile->devices[i].node == node &&
		    !strcmp(profile->devices[i].name, reader->block.name))
			return false;
	}
	return true;
}

static int add_block(struct reader *reader)
{
	struct profile *profile = reader->profile;
	const unsigned int host = reader->first->host;

	if (profile->device_count == MAX_DEVICES) {
		reader->blamed = reader->first->number;
		return problem_set(&reader->cause, "a fabric has at most %d devices", MAX_DEVICES);
	}
	for (unsigned int node = 0; host && node < profile->node_count; node++) {
		if (reader->node_hosts[node] == host && reader->node_hosts[reader->node] != host)
			reader->node = node;
	}
	if (!profile->node_count || !block_fits_node(reader, reader->node))
		reader->node = profile->node_count++;
	if (host)
		reader->node_hosts[reader->node] = host;
	reader->block.node = reader->node;
	profile->devices[profile->device_count++] = reader->block;
	reader->block = (struct profiled_device){ 0 };
	return 0;
}

static int end_block(struct reader *reader)
{
	struct profiled_device *same = NULL;
	enum likeness best = UNLIKE;
	int result = 0;

	if (!reader->first)
		return 0;
	for (size_t i = 0; i < reader->profile->device_count; i++) {
		struct profiled_device *device = &reader->profile->devices[i];
		const enum likeness found = likeness(reader, device);

		/* A device with no name would take the block's, which its node may have already. */
		if (found > best && (device->name[0] || block_fits_node(reader, device->node))) {
			best = found;
			same = device;
		}
	}
	if (same)
		result = merge_block(reader, same);
	else if (reader->block.name[0] || reader->block.fact_count || reader->block.gid_count)
		result = add_block(reader);
	profile_free_device(&reader->block);
	reader->first = NULL;
	return result;
}

/* Blocks */

static int begin_block(struct reader *reader, const struct pasted_line *line, const char *name)
{
	if (end_block(reader))
		return -1;
	reader->first = line;
	reader->port = 0;
	snprintf(reader->block.name, sizeof(reader->block.name), "%s", name);
	return 0;
}

static int refuse_repeat(struct reader *reader, const char *what, unsigned int first_line)
{
	return problem_set(
		&reader->cause,
		"%s differs from that on line %u; if this is another device or port, put its \"hca_id:\" or \"port:\" line before it",
		what, first_line);
}

static int add_fact(struct reader *reader, struct fact fact, unsigned int port)
{
	const struct fact *old = profile_fact(&reader->block, port, fact.key);

	fact.port = port;
	if (!fact.value[0] && !fact.lost)
		return 0;
	if (old && !fact.lost && strcmp(old->value, fact.value) != 0)
		return refuse_repeat(reader, fact.key, old->line);
	return profile_add_fact(&reader->block, &fact, &reader->cause);
}

static int add_gid(struct reader *reader, const struct pasted_line *line)
{
	struct gid_fact gid = line->tool.gid;
	const struct gid_fact *old = profile_gid(&reader->block, reader->port, gid.index);

	gid.port = reader->port;
	gid.line = line->number;
	if (!gid.gid.global.interface_id) /* an empty entry, which old versions print */
		return 0;
	if (old && !gid_equal(&old->gid, &gid.gid))
		return refuse_repeat(reader, "the GID", old->line);
	return profile_add_gid(&reader->block, &gid, &reader->cause);
}

static const struct pasted_line *neighbour(const struct reader *reader,
					   const struct pasted_line *line, int step)
{
	const bool is_at_end = step < 0 ? !line->order : line->order + 1 == reader->lines.count;

	return is_at_end ? NULL : line + step;
}

/* The rows of the other RoCE version show where a paste has cut a name at either end. */
static int add_row(struct reader *reader, struct pasted_line *line)
{
	const struct pasted_line *before = neighbour(reader, line, -1);
	const struct pasted_line *after = neighbour(reader, line, 1);
	struct tool_line *row = &line->tool;
	const char *name = row->name;

	if (line->number == 1 && after && after->tool.role == LINE_GID_ROW &&
	    after->tool.gid.index > row->gid.index && strlen(after->tool.name) > strlen(name) &&
	    !strcmp(strchr(after->tool.name, '\0') - strlen(name), name))
		name = after->tool.name;
	if (line->is_unended && row->gid.interface[0] &&
	    (!before || strcmp(before->tool.gid.interface, row->gid.interface) != 0)) {
		paste_warn(
			&reader->warnings, line->number,
			"the interface \"%s\" may be cut short, and is left out; if it is whole, end the line",
			row->gid.interface);
		row->gid.interface[0] = '\0';
	}
	if ((!reader->first || reader->first->tool.role != LINE_GID_ROW ||
	     strcmp(reader->block.name, name) != 0 ||
	     profile_gid(&reader->block, row->fact.port, row->gid.index)) &&
	    begin_block(reader, line, name))
		return -1;
	reader->port = row->fact.port;
	return row->fact.lost ? add_fact(reader, row->fact, reader->port) : add_gid(reader, line);
}

/* A list is whole only if the tool's next field follows it. */
static int end_list(struct reader *reader, bool is_whole)
{
	struct fact list = reader->list;

	if (!list.key[0])
		return 0;
	reader->list.key[0] = '\0';
	snprintf(list.value, sizeof(list.value), "0x%" PRIx64, reader->bits);
	if (!is_whole) {
		list.lost = "cut short";
		paste_warn(&reader->warnings, list.line, "%s is cut short, and is left out",
			   list.key);
	}
	return add_fact(reader, list, 0);
}

/* ibv_devinfo uses these labels more than once. Returns false if the line before does not tell. */
static bool name_by_place(const struct reader *reader, struct pasted_line *line)
{
	static const struct {
		const char *label, *before, *key;
	} places[] = {
		{ "max_sge", "max_ops", "tm_max_sge" },
		{ "flags", "tm_max_sge", "tm_flags" },
		{ "supported_qp", "max_tso", "tso_supported_qpts" },
		{ "supported_qp", "rx_hash_fields_mask", "rss_supported_qpts" },
		{ "supported_qp", "qp_rate_limit_max", "pacing_supported_qpts" },
	};
	const struct pasted_line *before = neighbour(reader, line, -1);
	const struct pasted_line *after = neighbour(reader, line, 1);
	char *key = line->tool.fact.key;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (!strcmp(key, places[i].label) &&
		    ((before && !strcmp(before->tool.fact.key, places[i].before)) ||
		     (!i && line->is_followed && after && !strcmp(after->tool.fact.key, "flags"))))
			snprintf(key, MAX_FACT_SIZE, "%s", places[i].key);
	}
	return strcmp(key, "flags") != 0 && strcmp(key, "supported_qp") != 0;
}

/* ibv_devinfo prints no line for these if the device has none, so the lines around them meet. */
static int add_absent_facts(struct reader *reader, const struct pasted_line *line)
{
	static const char *const runs[][8] = {
		{ "hw_ver", "board_id", "ports" },
		{ "xrc_odp_caps", "completion_timestamp_mask", "hca_core_clock", "raw_packet_caps",
		  "device_cap_flags_ex" },
		{ "rx_hash_fields_mask", "rss_supported_qpts", "max_wq_type_rq" },
		{ "qp_rate_limit_max", "max_num_tags", "max_cq_count", "max_dm_size",
		  "num_comp_vectors" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		const char *const *run = runs[i];
		const struct fact *start = profile_fact(&reader->block, 0, *run);
		size_t last = 0;

		while (run[last + 1])
			last++;
		if (strcmp(line->tool.fact.key, run[last]) != 0 || !start ||
		    start->line < reader->last_gap)
			continue;
		for (size_t j = 1; j < last; j++) {
			struct fact fact = { .line = line->number };

			snprintf(fact.key, sizeof(fact.key), "%s", run[j]);
			snprintf(fact.value, sizeof(fact.value), "%s", i ? "0" : "none");
			if (!profile_fact(&reader->block, 0, fact.key) && add_fact(reader, fact, 0))
				return -1;
		}
	}
	return 0;
}

/* Only a prefix that the lines around it share is a log's. Any other makes the line a sentence. */
static bool is_in_sentence(const struct reader *reader, const struct pasted_line *line)
{
	const struct pasted_line *before = neighbour(reader, line, -1);
	const struct pasted_line *after = neighbour(reader, line, 1);

	if (!line->prefix_words || (before && before->prefix_words == line->prefix_words) ||
	    (after && after->prefix_words == line->prefix_words))
		return false;
	return (line->tool.role != LINE_DEVICE && line->tool.role != LINE_GID_ROW) ||
	       line->tool.reading == READ_BAD;
}

/* As "State: Running" is, or "port: 8080". */
static bool is_foreign(const struct pasted_line *line)
{
	if (!line->tool.is_common || line->follows)
		return false;
	if (line->tool.reading == READ_BAD || line->tool.is_unknown)
		return true;
	return !line->is_followed && !line->is_unended && strcmp(line->tool.fact.key, "state") != 0;
}

/* Marks a value that is cut short or struck out as lost. Returns -1 for one that is wrong. */
static int judge_value(struct reader *reader, struct pasted_line *line)
{
	struct tool_line *tool = &line->tool;

	if (tool->reading == READ_BAD || (tool->reading == READ_PARTIAL && line->is_followed))
		return problem_set(&reader->cause, "%s: cannot read \"%.100s\"; expected %s",
				   tool->label, tool->text, tool->expected);
	if (tool->reading == READ_HIDDEN) {
		tool->fact.lost = "not shown";
		paste_warn(&reader->warnings, line->number,
			   "%s: \"%.100s\" hides the value, which is left out", tool->label,
			   tool->text);
	} else if (tool->reading == READ_OPEN && line->is_unended) {
		tool->fact.lost = "cut short";
		paste_warn(
			&reader->warnings, line->number,
			"%s: \"%.100s\" may be cut short, and is left out; if it is whole, end the line",
			tool->label, tool->text);
	} else if (tool->reading >= READ_SHORT && !line->is_followed) {
		tool->fact.lost = "cut short";
		paste_warn(&reader->warnings, line->number,
			   "%s: \"%.100s\" is cut short, and is left out", tool->label, tool->text);
	}
	return 0;
}

static int add_to_block(struct reader *reader, const struct pasted_line *line)
{
	const struct tool_line *tool = &line->tool;
	const bool is_of_device = tool->role == LINE_DEVICE_FACT || tool->role == LINE_LIST;
	struct fact fact = tool->fact;

	if (tool->is_unknown) {
		fact.lost = "no key holds it";
		if (!reader->first || !strtoull(fact.value, NULL, 0))
			return 0;
		return add_fact(reader, fact, reader->port);
	}
	/* A device's own fields come before its ports, so the paste has lost a title. */
	if ((!reader->first || reader->first->tool.role == LINE_GID_ROW ||
	     (is_of_device && reader->port)) &&
	    begin_block(reader, line, ""))
		return -1;
	if (tool->role == LINE_LIST) {
		reader->list = fact;
		reader->bits = 0;
		return 0;
	}
	if (is_of_device)
		return add_absent_facts(reader, line) ? -1 : add_fact(reader, fact, 0);
	if (tool->role == LINE_PORT) {
		reader->port = fact.lost ? reader->port : fact.port;
		return 0;
	}
	if (!reader->port)
		reader->port = 1;
	if (tool->role == LINE_GID && !fact.lost)
		return add_gid(reader, line);
	return add_fact(reader, fact, reader->port);
}

static int take_line(struct reader *reader, struct pasted_line *line)
{
	const struct pasted_line *before = neighbour(reader, line, -1);
	struct tool_line *tool = &line->tool;
	const bool host_changes = before && before->host != line->host;

	reader->blamed = tool->fact.line = line->number;
	if (line->after_gap)
		reader->last_gap = line->number;
	if (tool->role == LINE_BIT && !host_changes) {
		reader->bits |= strtoull(tool->fact.value, NULL, 0);
		return 0;
	}
	if (end_list(reader, !host_changes && !line->after_gap && tool->role != LINE_DEVICE) ||
	    (host_changes && end_block(reader)))
		return -1;
	if (tool->role == LINE_FILLER || tool->role == LINE_BIT || is_foreign(line) ||
	    !name_by_place(reader, line))
		return 0;
	if (is_in_sentence(reader, line)) {
		if (!tool->is_unknown)
			paste_warn(&reader->warnings, line->number,
				   "%s has other words before it, and is left out", tool->label);
		return 0;
	}
	if (judge_value(reader, line))
		return -1;
	if (tool->role == LINE_GID_ROW)
		return add_row(reader, line);
	if (tool->role != LINE_DEVICE)
		return add_to_block(reader, line);
	if (begin_block(reader, line, tool->fact.lost ? "" : tool->name))
		return -1;
	reader->port = tool->fact.port;
	return 0;
}

static int take_lines(struct reader *reader, struct problem *problem)
{
	int result = 0;

	for (size_t i = 0; !result && i < reader->lines.count; i++)
		result = take_line(reader, &reader->lines.items[i]);
	if (result || end_list(reader, false) || end_block(reader))
		return problem_set(problem, "%s:%u: %s", reader->warnings.source, reader->blamed,
				   reader->cause.text);
	if (reader->profile->discovery.count)
		return discovery_name_nodes(reader->profile, &reader->warnings, problem);
	if (!reader->profile->device_count)
		return problem_set(
			problem,
			"%s: no device in it; paste the output of ibv_devinfo -v, ibstat, show_gids, or ibnetdiscover without -l or -p",
			reader->warnings.source);
	return 0;
}

static unsigned int count_lines(const char *text)
{
	unsigned int count = 1;

	while (*text)
		count += *text++ == '\n';
	return count;
}

static int read_text(struct reader *reader, const struct text_file *file, struct problem *problem)
{
	struct profile *profile = reader->profile;
	const char *source = reader->warnings.source;

	profile->devices = calloc(MAX_DEVICES, sizeof(*profile->devices));
	if (!profile->devices)
		return problem_set(problem, "no memory for the profile");
	if (strchr(file->next, '\0') < file->end)
		return problem_set(problem, "%s:%u: a NUL byte; save the paste as UTF-8 text",
				   source, count_lines(file->next));
	if (discovery_read(&profile->discovery, file->next, &reader->warnings, problem))
		return -1;
	if (strlen(file->next) > MAX_TEXT_FILE_SIZE)
		return problem_set(problem, "%s: " TOO_LARGE, source);
	if (paste_find_lines(&reader->lines, file->next, problem))
		return -1;
	return take_lines(reader, problem);
}

int paste_read(struct profile *profile, const char *path, void (*warn)(const char *text),
	       struct problem *problem)
{
	const bool is_input = !strcmp(path, "-");
	struct reader reader = {
		.profile = profile,
		.warnings = { is_input ? "standard input" : path, warn, 0 },
	};
	FILE *stream = is_input ? stdin : fopen(path, "re");
	struct text_file file;
	int result = text_file_read(&file, stream, reader.warnings.source, MAX_PASTE_SIZE,
				    TOO_LARGE, problem);

	*profile = (struct profile){ 0 };
	if (stream && !is_input)
		fclose(stream);
	if (result)
		return -1;
	result = read_text(&reader, &file, problem);
	profile_free_device(&reader.block);
	free(reader.lines.items);
	text_file_close(&file);
	return result;
}
