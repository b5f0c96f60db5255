// SPDX-License-Identifier: MIT
#include "emulator/sysfs/mad_attributes.h"

#include <sys/sysmacros.h>

#include "emulator/mad/umad/umad.h"

/* libibumad looks no further, and the kernel has fixed minors for no more. */
#define USUAL_UMADS 64

/* The first that the kernel gives out of its extended range. */
#define FURTHER_UMADS_MAJOR 511

/* Beside the host's devices, which count up from 0, the node's count down. */
uint32_t object_umad(const struct sysfs_object *subject)
{
	const uint32_t number = umad_number(subject->port);

	return subject->with_host && number < USUAL_UMADS ? USUAL_UMADS - 1 - number : number;
}

dev_t object_device_number(const struct sysfs_object *subject, enum sysfs_kind kind)
{
	const bool is_issm = kind == SYSFS_ISSM;
	uint32_t number;

	if (kind != SYSFS_UMAD && !is_issm)
		return makedev(SYSFS_UVERBS_MAJOR,
			       SYSFS_UVERBS_FIRST_MINOR + object_uverbs(subject));
	number = object_umad(subject);
	if (number < USUAL_UMADS)
		return makedev(SYSFS_UVERBS_MAJOR, number + is_issm * USUAL_UMADS);
	return makedev(FURTHER_UMADS_MAJOR - is_issm, number - USUAL_UMADS);
}

SHOW(umad_number, "%u:%u", major(object_device_number(subject, SYSFS_UMAD)),
     minor(object_device_number(subject, SYSFS_UMAD)))
SHOW(issm_number, "%u:%u", major(object_device_number(subject, SYSFS_ISSM)),
     minor(object_device_number(subject, SYSFS_ISSM)))
SHOW(umad_class_link, "../../devices/%s/infiniband_mad/umad%u", object_home(subject).text,
     object_umad(subject))
SHOW(issm_class_link, "../../devices/%s/infiniband_mad/issm%u", object_home(subject).text,
     object_umad(subject))
SHOW(port_number, "%u", subject->port->number)
