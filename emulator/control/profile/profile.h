/* SPDX-License-Identifier: MIT */
/*
 * A profile is what is known of real devices, as facts: a key and its value, in a configuration's
 * own words, for a device or for one of its ports. Facts come from queries of a device, or from a
 * paste (paste.h). profile_print() offers each to the table of keys, so what it writes is valid,
 * and a fact that no key can hold becomes a comment.
 */
#ifndef VSIM_CONTROL_PROFILE_PROFILE_H
#define VSIM_CONTROL_PROFILE_PROFILE_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>

#include "emulator/control/profile/discovery.h"
#include "emulator/shared/shm/envelope.h"
#include "emulator/shared/text/problem.h"

#define MAX_FACT_SIZE 64
#define MAX_GID_INDEX 4095

struct fact {
	char key[MAX_FACT_SIZE];
	char value[MAX_FACT_SIZE];
	unsigned int port; /* from 1; 0 for the whole device */
	unsigned int line; /* of the paste */
	const char *lost;  /* why the value cannot be used, or NULL */
};

struct gid_fact {
	union ibv_gid gid;
	unsigned int port, index, line;
	unsigned int version;		 /* of RoCE; 0 if not shown */
	char interface[MAX_NETDEV_SIZE]; /* empty if not shown */
};

struct profiled_device {
	char name[MAX_NAME_SIZE]; /* empty if not shown */
	unsigned int node;	  /* from 0 */
	unsigned int last_port;	  /* the highest that a fact or a GID is about */
	struct fact *facts;
	struct gid_fact *gids; /* by port, and then by index */
	size_t fact_count, gid_count;
};

struct profile {
	struct profiled_device *devices;
	size_t device_count;
	unsigned int node_count;
	struct discovery discovery; /* if it has nodes, they stand for @devices too */
};

struct guid_text {
	char text[sizeof("0002:c903:0000:0100")];
};

/* A port that no subnet manager has reached shows 0 or 65535. */
static inline bool lid_is_assigned(uint64_t lid)
{
	return lid && lid <= MAX_UNICAST_LID;
}

/* As a fact's value. @guid is in host byte order. */
struct guid_text profile_guid_text(uint64_t guid);

/* NULL if there is none, or only a lost one. */
const struct fact *profile_fact(const struct profiled_device *device, unsigned int port,
				const char *key);
/* False if there is no such fact, or it is not a number or a GUID. */
bool profile_number(const struct profiled_device *device, unsigned int port, const char *key,
		    uint64_t *number);
const struct gid_fact *profile_gid(const struct profiled_device *device, unsigned int port,
				   unsigned int index);

/* Each replaces what @device has in that place, unless with less. 0, or -1 with @problem. */
int profile_add_fact(struct profiled_device *device, const struct fact *fact,
		     struct problem *problem);
int profile_add_gid(struct profiled_device *device, const struct gid_fact *gid,
		    struct problem *problem);

void profile_free_device(struct profiled_device *device);
void profile_free(struct profile *profile);

/* Writes a configuration. Returns 0, or -1 with @problem. */
int profile_print(FILE *output, const struct profile *profile, struct problem *problem);

#endif
