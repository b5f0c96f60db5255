// SPDX-License-Identifier: MIT
#include "emulator/control/profile/section_gids.h"

#include <endian.h>
#include <string.h>

#include "emulator/shared/shm/envelope.h"

struct gid_range {
	const struct gid_fact *first, *end;
};

static struct gid_range gids_of(const struct filler *filler, unsigned int port)
{
	const struct profiled_device *device = filler->device;
	struct gid_range range = { NULL, NULL };

	for (size_t i = 0; i < device->gid_count && filler_is_on_link(filler, port); i++) {
		if (device->gids[i].port == port)
			range = (struct gid_range){ range.first ?: &device->gids[i],
						    &device->gids[i + 1] };
	}
	return range;
}

/* The GID that the port has of itself, and not from an address. */
static const struct gid_fact *default_gid(const struct filler *filler, unsigned int port)
{
	const struct gid_fact *gid = gids_of(filler, port).first;

	if (!gid || !filler->roce)
		return gid && !gid->index ? gid : NULL;
	return gid->index < 2 && gid_is_link_local(&gid->gid) ? gid : NULL;
}

static void add_port_guids(struct filler *filler)
{
	struct port_list list = { 0 };

	for (unsigned int port = 1; port <= filler->ports; port++) {
		const struct gid_fact *gid = default_gid(filler, port);
		uint64_t guid = 0;
		char text[32] = "auto";

		if (gid)
			guid = be64toh(gid->gid.global.interface_id);
		else
			profile_number(filler->device, port, "port_guid", &guid);
		if (guid)
			snprintf(text, sizeof(text), "%s", profile_guid_text(guid).text);
		list.is_needed |= guid != 0;
		port_list_append(&list, ", ", text);
	}
	filler_add_list(filler, "port_guid", &list);
}

/* Returns how many entries an address takes. One row alone cannot tell that the other is absent. */
static unsigned int add_gid_types(struct filler *filler)
{
	const struct profiled_device *device = filler->device;
	static const char both[] = "v1, v2";
	const char *types = NULL, *remark = NULL;
	bool may_guess =
		filler->driver_has_both_gid_types && !filler_shared_fact(filler, "gid_types");

	for (size_t i = 0; i < device->gid_count; i++) {
		const struct gid_fact *gid = &device->gids[i];
		const struct gid_fact *next = profile_gid(device, gid->port, gid->index + 1);

		if (!filler_is_on_link(filler, gid->port))
			continue;
		may_guess &= gid->version != 0; /* old versions of mlx5 had one entry an address */
		if ((next && gid_equal(&gid->gid, &next->gid) &&
		     (!gid->version || gid->version != next->version)) ||
		    (gid->version == 2 && gid->index == 1 &&
		     default_gid(filler, gid->port) == gid)) {
			types = both;
			break;
		}
		if (gid->version == 2 && (!gid->index || (next && next->version == 2)))
			types = "v2";
		else if (gid->version == 1 && next && next->version == 1)
			types = "v1";
		else if (gid->version == 1 && !types)
			types = both; /* as on the cards that have v1 */
	}
	if (!types && may_guess) {
		types = both;
		remark = "a guess: other cards with this driver have both";
	}
	if (!types)
		return gids_per_address(&filler->base);
	section_add_line(filler->section, "gid_types", types, remark);
	return types == both ? 2 : 1;
}

static bool is_same_address(const struct gid_fact *a, const struct gid_fact *b)
{
	return gid_equal(&a->gid, &b->gid) &&
	       (!a->interface[0] || !b->interface[0] || !strcmp(a->interface, b->interface));
}

/* "%" and "," mean something in the keys that name interfaces, and so do the comments' marks. */
static const char *interface_of(const struct gid_fact *gid)
{
	return !gid || strpbrk(gid->interface, "%,;#") ? "" : gid->interface;
}

static bool has_lost_gid(const struct filler *filler, unsigned int port)
{
	for (size_t i = 0; i < filler->device->fact_count; i++) {
		const struct fact *fact = &filler->device->facts[i];

		if (fact->port == port && !strcmp(fact->key, "GID"))
			return true;
	}
	return false;
}

struct address_lists {
	struct port_list addresses, interfaces;
	unsigned int per_address;
	unsigned int count;   /* of addresses, on all ports */
	unsigned int entries; /* that the fullest port needs */
};

static void list_addresses(struct filler *filler, unsigned int port, struct address_lists *lists)
{
	const struct gid_range range = gids_of(filler, port);
	const struct gid_fact *last = default_gid(filler, port);
	const char *interface = interface_of(range.first);
	const unsigned int step = lists->per_address;
	struct port_list addresses = { 0 };
	unsigned int next = step;

	if (range.first && !last)
		section_comment(filler->section,
				"GID 0 of port %u is not shown, but a port always has one", port);
	for (const struct gid_fact *gid = range.first; gid != range.end; last = gid++) {
		const bool is_elsewhere =
			*interface_of(gid) && strcmp(interface_of(gid), interface) != 0;
		const struct gid_text address = gid_as_address(&gid->gid);
		/* A paste may show the v2 entry alone, and then the v1 entry is the one before. */
		const unsigned int start =
			gid->index - (step == 2 && gid->version == 2 && gid->index);
		char text[128], place[16] = "";

		if (last && is_same_address(last, gid))
			continue;
		if (next + step > MAX_GIDS || lists->count + MAX_PORTS >= MAX_ADDRESSES) {
			section_comment(filler->section,
					"not kept: the GIDs of port %u from index %u on (no room)",
					port, gid->index);
			break;
		}
		if (start > next && start + step <= MAX_GIDS)
			snprintf(place, sizeof(place), "@%u", next = start);
		if (start != next)
			section_comment(filler->section,
					"not kept: index %u for %s on port %u (it starts at %u)",
					gid->index, address.text, port, next);
		snprintf(text, sizeof(text), "%s%s%s%s", address.text, place,
			 is_elsewhere ? "%" : "", is_elsewhere ? gid->interface : "");
		port_list_append(&addresses, " ", text);
		next += step;
		lists->count++;
	}
	if (next > lists->entries)
		lists->entries = next;
	if (!*addresses.text)
		port_list_append(&addresses, "",
				 range.first && !has_lost_gid(filler, port) ? "none" : "auto");
	port_list_append(&lists->addresses, ", ", addresses.text);
	lists->addresses.is_needed |= strcmp(addresses.text, "auto") != 0;
	port_list_append(&lists->interfaces, ", ", *interface ? interface : "eth%d");
	lists->interfaces.is_needed |= *interface != '\0';
}

static void add_roce_gids(struct filler *filler)
{
	struct address_lists lists = { .per_address = add_gid_types(filler) };
	char length[16];

	for (unsigned int port = 1; port <= filler->ports; port++)
		list_addresses(filler, port, &lists);
	snprintf(length, sizeof(length), "%d", MAX_GIDS);
	if (!filler_shared_fact(filler, "gid_tbl_len") && lists.entries > filler->base.gid_tbl_len)
		section_add_line(filler->section, "gid_tbl_len", length,
				 "not shown, but the GIDs need room");
	filler_add_list(filler, "interface", &lists.interfaces);
	if (lists.addresses.is_needed)
		section_add_line(filler->section, "address", lists.addresses.text,
				 lists.count ? NULL : "only link-local GIDs are shown");
}

static void note_infiniband_gids(struct filler *filler, unsigned int port)
{
	const struct gid_range range = gids_of(filler, port);

	for (const struct gid_fact *gid = range.first; gid != range.end; gid++) {
		if (gid->index)
			section_comment(filler->section,
					"not kept: GID %u of port %u, %s (no key holds it)",
					gid->index, port, gid_as_address(&gid->gid).text);
		else if (be64toh(gid->gid.global.subnet_prefix) != LINK_LOCAL_PREFIX)
			section_comment(filler->section,
					"not kept: the subnet prefix of %s (it is fe80::)",
					gid_as_address(&gid->gid).text);
	}
}

void filler_add_gids(struct filler *filler)
{
	add_port_guids(filler);
	if (filler->roce)
		add_roce_gids(filler);
	for (unsigned int port = 1; !filler->roce && port <= filler->ports; port++)
		note_infiniband_gids(filler, port);
}
