/* SPDX-License-Identifier: MIT */
/* The device, port or table entry that a place in the emulated sysfs is about. */
#ifndef VSIM_SYSFS_SYSFS_OBJECT_H
#define VSIM_SYSFS_SYSFS_OBJECT_H

#include "emulator/hca/core/hca.h"
#include "emulator/shared/socket/sysfs_message.h"

#define SYSFS_TEXT_SIZE SYSFS_PATH_SIZE

/* What the directories above an entry have singled out. */
struct sysfs_object {
	struct hca *hca;
	const char *node;
	const struct device *device;
	const struct port *port;
	uint32_t index; /* of a GID, P_Key or port counter, or an offset in struct hw_counters */
	bool with_host;
};

static inline uint32_t object_uverbs(const struct sysfs_object *subject)
{
	return sysfs_uverbs_number((uint32_t)(subject->device - subject->hca->devices),
				   subject->with_host);
}

#endif
