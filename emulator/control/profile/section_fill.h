/* SPDX-License-Identifier: MIT */
/* From a device's facts to its card and its keys. */
#ifndef VSIM_CONTROL_PROFILE_SECTION_FILL_H
#define VSIM_CONTROL_PROFILE_SECTION_FILL_H

#include "emulator/control/profile/profile.h"
#include "emulator/control/profile/section.h"

/* The shipped cards, as far as it takes to know one by its ids. */
struct card_ids {
	struct card_id {
		char name[MAX_NAME_SIZE];
		char device_name[MAX_NAME_SIZE];
		uint32_t vendor_id, vendor_part_id;
		bool has_both_gid_types;
	} items[64];
	size_t count;
};

void card_ids_load(struct card_ids *cards);

/* The card that has those ids, or those of @device. NULL if there is none. */
const struct card_id *card_ids_match(const struct card_ids *cards, uint64_t vendor, uint64_t part);
const struct card_id *card_ids_find(const struct card_ids *cards,
				    const struct profiled_device *device);

/* @is_unmanaged: the paste shows that no subnet manager runs. */
void section_fill(struct section *section, const struct profiled_device *device,
		  const struct card_ids *cards, bool is_unmanaged);

#endif
