/* SPDX-License-Identifier: MIT */
/*
 * The state of the HCA process, which simulates every device of one fabric on one thread:
 *
 *   device   an adapter with its ports, on a node
 *   process  a program that is connected to the HCA
 *   context  an open device. It owns objects (PDs, MRs, CQs, QPs...) and an arena of shared memory
 *
 * The layers above reach in by calling, and are called back through four tables: struct mad_hooks
 * for management datagrams, struct management for the connection manager, struct fault_hooks for
 * rules and conditions, and struct trace_listener for captures and timelines. Functions that can
 * fail return 0 or an errno value.
 */
#ifndef VSIM_HCA_CORE_HCA_H
#define VSIM_HCA_CORE_HCA_H

#include "emulator/base/chance.h"
#include "emulator/base/table.h"
#include "emulator/base/timer.h"
#include "emulator/fabric/fabric.h"
#include "emulator/fabric/mad.h"
#include "emulator/hca/core/counters.h"
#include "emulator/hca/core/device_spec.h"
#include "emulator/hca/core/habit.h"
#include "emulator/hca/core/hold.h"
#include "emulator/hca/core/hw_counters.h"
#include "emulator/hca/core/outcome.h"
#include "emulator/hca/core/plug.h"
#include "emulator/hca/core/roster.h"
#include "emulator/shared/shm/context_layout.h"
#include "emulator/shared/shm/key.h"
#include "emulator/shared/socket/finding.h"

#define EVENT_HISTORY 4096
#define LOG_HISTORY 1024
#define DEPARTURE_HISTORY 4096

/* What a port knows of the host's interface that it is on. */
struct netdev_state {
	uint32_t index; /* 0 while there is no such interface */
	uint32_t mtu;
	bool has_carrier;
	unsigned int address_count;
	union ibv_gid addresses[MAX_GIDS - 1];
};

/* Linux starts to forget neighbours when it knows more than this (gc_thresh1). */
#define MAX_NEIGHBOURS 128

/* A ring of the addresses that a RoCE port has resolved since it came up. */
struct neighbours {
	uint64_t learned;
	union ibv_gid addresses[MAX_NEIGHBOURS];
};

struct port {
	struct fabric_port phy;
	struct device *device;
	struct netdev_state netdev;
	struct neighbours neighbours;
	struct plug plug;
	enum ibv_port_state held_at; /* the built-in manager takes it no further */
	bool failover_is_new;	     /* no run has ended since */
	uint64_t failed_over_at;     /* by clock_now() */
	uint64_t failover_met_at;    /* when a program last read an event that a failover raises */
	uint64_t direct_requests;
	struct hw_counters hw;
	void *windows; /* a tree for tsearch(); see congestion.h */
	enum ibv_mtu mtu;
	struct link_speed speed;
	uint32_t bad_pkeys;
	uint32_t bad_qkeys;
	/* The same as PortInfo has them: they stop at their highest, and a manager clears them. */
	uint16_t pkey_violations;
	uint16_t qkey_violations;
	uint16_t pkeys[MAX_PKEYS];
	uint8_t number;
	bool is_sm; /* a program has its issm device open */
};

/* NULL for NULL, and for port 0 of a switch. */
static inline struct port *port_of(const struct fabric_port *phy)
{
	return phy && !phy->end.of_switch ? container_of(phy, struct port, phy) : NULL;
}

/* Between two switches. */
struct cable {
	struct hca *hca;
	struct link_end *end; /* one of the two */
	struct plug plug;
	struct link_speed speed;
	uint64_t changed_at; /* when it last went down or up, by clock_now() */
	bool is_cut;	     /* by "link cut", which "reset" undoes */
};

/* One that the built-in manager of a subnet has yet to make. */
struct sweep {
	struct hca *hca;
	struct timer timer;
};

enum device_state {
	DEVICE_WORKING,
	DEVICE_FAILED,
	DEVICE_REMOVED,
};

struct device {
	struct hca *hca;
	struct device_spec spec;
	struct ibv_device_attr_ex shown; /* to queries; see capabilities.h */
	enum device_state state;
	uint32_t generation; /* how often it has come back */
	uint32_t boots;	     /* of its node, after the first */
	bool node_crashed;
	bool is_real; /* see real_device.h */
	struct list contexts;
	uint32_t objects[OBJECT_KINDS];
	uint32_t objects_made[OBJECT_KINDS];
	struct list xrc_domains;
	struct list groups;
	uint32_t group_count;
	uint32_t attachments;
	uint32_t responder_resources;
	uint64_t dm_bytes;
	struct port ports[MAX_PORTS];
};

/* NULL if the device has no such port. */
static inline struct port *port_find(struct device *device, uint32_t number)
{
	return number >= 1 && number <= device->spec.attr.phys_port_cnt ?
		       &device->ports[number - 1] :
		       NULL;
}

/* The interface that the configuration has it follow, or NULL. */
static inline const char *port_netdev_name(const struct port *port)
{
	const char *name = port->device->spec.ports[port->number - 1].netdev;

	return *name ? name : NULL;
}

struct past_event {
	uint64_t time; /* since the fabric started */
	const struct device *device;
	enum ibv_event_type type;
	enum event_subject subject;
	uint32_t element; /* a port's number, a QP's number or another object's handle */
	int32_t pid;	  /* of the object's owner */
};

struct past_entry {
	uint64_t time;
	const struct device *device;
	const char *program;
	int32_t pid;
	struct log_entry entry;
};

/* How a QP went, for the peer that finds out later. */
struct departure {
	const char *program;
	const char *manner;
	uint32_t qp_num;
	int32_t pid;
};

enum key_violation {
	BAD_PKEY,
	BAD_QKEY,
};

/* How emulator/mad, which serves QP 0 and QP 1, hears from devices and switches. */
struct mad_hooks {
	void (*receive)(struct hca *hca, struct fabric_port *at, const struct packet *packet);
	/* A switch's port has trained, or has fallen back. */
	void (*link_changed)(struct hca *hca, struct link_end *end);
	/* Gives a link that trains its width and speed. False if its ends have none in common. */
	bool (*negotiate)(struct hca *hca, struct link_end *end);
	/* To be called when is_sm has changed. */
	void (*capabilities_changed)(struct port *port);
	void (*bad_key)(struct port *port, const struct packet *packet, enum key_violation key);
	/* Whether working links join the two, and a program that manages them is at work. */
	bool (*manager_may_connect)(const struct port *a, const struct port *b);
	/* It is removed, or starts afresh. */
	void (*lose_device)(struct device *device);
};

/* How the connection manager hears from the device. */
struct management {
	void (*receive)(struct management *management, struct port *port,
			const struct packet *packet);
	/* The device can still send. */
	void (*lose_device)(struct management *management, struct device *device);
	/* The subnet manager has forgotten the port's multicast groups. */
	void (*lose_groups)(struct management *management, const struct port *port);
	/* An entry of the port's P_Key table has changed. */
	void (*follow_pkeys)(struct management *management, const struct port *port);
	/* The bond that the port is in has changed its active link. */
	void (*fail_over)(struct management *management, const struct port *port);
};

struct context;
struct qp;
struct work;

/* How emulator/fault sees the traffic, and holds completions and events back. */
struct fault_hooks {
	/* Whether a rule or a condition has to see the packets between the two QPs. */
	bool (*covers)(struct fault_hooks *hooks, const struct qp *sender,
		       const struct qp *receiver);
	/* Whether the seed decides which of their packets are lost, and no rule holds any back. */
	bool (*loses_by_chance)(struct fault_hooks *hooks, const struct qp *sender,
				const struct qp *receiver);
	void (*observe)(struct fault_hooks *hooks, const struct counter_entry *entry);
	/* Between two packets: scenarios may now act on what has happened. */
	void (*settle)(struct fault_hooks *hooks);

	/* These give the error that a rule makes a request end with, or OUTCOME_DONE. */
	enum outcome (*fail_send)(struct fault_hooks *hooks, struct qp *qp, struct work *work);
	enum outcome (*fail_receive)(struct fault_hooks *hooks, struct qp *qp);

	/* HOLD_UNTIL_ARM is for a completion that @could_race with an arming. */
	struct hold (*hold_completion)(struct fault_hooks *hooks, const struct qp *qp,
				       const struct subject *completion, bool could_race);
	struct hold (*hold_event)(struct fault_hooks *hooks, const struct subject *subject);
	/* Whether a rule may hold completions of @context until an arming. */
	bool (*awaits_arming)(struct fault_hooks *hooks, const struct context *context);
};

/* See struct fabric_activity. "reset all" leaves these. */
struct progress {
	uint64_t total;
	uint64_t packets;
	uint64_t mads;
	uint64_t unpolled; /* completions, at the last look */
};

/* See program_clock.h. */
struct program_clock {
	uint64_t now;
	struct timers timers;
	struct timer look; /* at the threads. It has no function while the clock is at rest */
	uint64_t last_look;
	uint64_t interval_ns;
	uint64_t cost_ns; /* of a look */
	uint64_t standstill_ns;
	uint64_t own_delay_ns; /* the HCA's, at the last look */
	struct runner *runners;
	size_t runner_count;
};

struct hca {
	struct mad_hooks *mad_hooks;
	struct management *management;
	struct fault_hooks *fault_hooks;
	struct counters counters;
	struct progress progress;
	struct roster roster;
	struct baseline *baseline; /* see emulator/control/execute/baseline.h */
	uint64_t state_changes;	   /* each makes a QP or a listener, or moves a QP */
	bool event_reads_watched;
	struct device *devices;
	size_t device_count;
	size_t real_device_count;
	struct cable *cables;
	size_t cable_count;
	struct sweep *sweeps; /* at the indexes of the subnets */
	struct table processes;
	struct table contexts;
	struct table qps;
	struct table srqs;
	struct table keys;
	struct key_entry *key_entries;
	struct hca_status *status;
	bool needs_round; /* it has changed since hca_run() */
	int key_fd;
	uint32_t next_domain;
	uint64_t devices_opened;
	uint64_t processes_killed;
	uint64_t looks; /* see struct fabric_facts */
	uint64_t started;

	struct timers timers;
	struct program_clock program_clock;
	double timer_scale;
	struct seed seed;
	struct list runnable_qps;
	struct list failed_cqs; /* whose QPs have yet to be told */
	struct list offered_stages;
	uint32_t offer_count;

	unsigned int habits; /* a bit for each enum habit */
	uint64_t habit_acts[HABIT_COUNT];
	struct list holding_cqs;
	int arming_rules; /* that hold completions until an arming */
	uint32_t watch;	  /* enum program_watch */

	struct list trace_listeners;
	struct list traces;	 /* see emulator/trace */
	void *sites;		 /* a tree for tsearch(); see call_sites.h */
	uint64_t site_describer; /* the cookie of a process that is looking one up, or 0 */
	uint32_t site_count;

	bool direct_allowed;
	uint64_t next_serial;
	struct table lanes;
	uint32_t lanes_audited;
	struct list direct_contexts; /* that send through an open lane */
	struct list stragglers;
	struct list unflushed_qps; /* in ERR, and waiting for stragglers */
	struct timer straggler_timer;
	uint64_t stragglers_caught;

	uint64_t event_count;
	struct past_event history[EVENT_HISTORY];
	bool quiet;
	struct check_setting check;
	uint64_t check_failures[FINDING_COUNT];
	struct log_entry refusal; /* of the request that is being served */
	uint64_t log_count;
	struct past_entry log[LOG_HISTORY];
	uint64_t departure_count;
	struct departure departures[DEPARTURE_HISTORY];
	struct fabric fabric;
};

/* Adds @entry to the counters, and shows it to the conditions that are being watched. */
static inline void hca_record(struct hca *hca, const struct counter_entry *entry)
{
	if (!entry->count && !entry->bytes)
		return;
	counters_add(&hca->counters, entry);
	if (entry->subject.op == TRAFFIC_MAD) {
		hca->progress.mads += entry->count;
	} else if (entry->measure != MEASURE_CALLS || !call_only_looks(entry->detail)) {
		hca->progress.total += entry->count;
		hca->progress.packets += entry->measure == MEASURE_PACKETS ? entry->count : 0;
	}
	hca->fault_hooks->observe(hca->fault_hooks, entry);
}

static inline void port_count_bad_key(struct port *port, const struct packet *packet,
				      enum key_violation key)
{
	uint16_t *violations = key == BAD_PKEY ? &port->pkey_violations : &port->qkey_violations;

	++*(key == BAD_PKEY ? &port->bad_pkeys : &port->bad_qkeys);
	*violations += *violations < UINT16_MAX;
	port->device->hca->mad_hooks->bad_key(port, packet, key);
}

static inline bool hca_is_traced(const struct hca *hca)
{
	return !list_is_empty(&hca->trace_listeners);
}

/* The checker, traces and two habits touch every request, so the HCA has to see them all. */
static inline bool hca_goes_direct(const struct hca *hca)
{
	return hca->direct_allowed && !hca->check.findings && !hca_is_traced(hca) &&
	       !habits_include(hca->habits, HABIT_LATE_READS) &&
	       !habits_include(hca->habits, HABIT_LATE_COMPLETIONS);
}

/* For the times that the protocols wait before they try again or give up. */
static inline uint64_t hca_scale_time(const struct hca *hca, uint64_t ns)
{
	return (uint64_t)((double)ns * hca->timer_scale);
}

/* Another host answers late for reasons that this fabric cannot see, whatever its scale. */
static inline uint64_t timeout_for_wire(uint64_t ns)
{
	const uint64_t least = UINT64_C(4096) << 16;

	return ns > least ? ns : least;
}

static inline struct port *port_after(const struct hca *hca, struct port *port)
{
	struct device *device = port->device;

	if (port->number < device->spec.attr.phys_port_cnt)
		return port + 1;
	return device + 1 < hca->devices + hca->device_count ? device[1].ports : NULL;
}

/* Declares @each. */
#define for_each_port(each, hca) \
	for (struct port *each = (hca)->devices->ports; each; each = port_after(hca, each))

#endif
