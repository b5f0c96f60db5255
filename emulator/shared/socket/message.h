/* SPDX-License-Identifier: MIT */
/*
 * What travels on the HCA's socket, or through a mailbox. Every request gets one reply. A command
 * that takes time gets EINPROGRESS first.
 */
#ifndef VSIM_SHARED_SOCKET_MESSAGE_H
#define VSIM_SHARED_SOCKET_MESSAGE_H

#include <infiniband/verbs.h>

#include "emulator/shared/shm/context_layout.h"
#include "emulator/shared/shm/envelope.h"
#include "emulator/shared/shm/memory.h"
#include "emulator/shared/shm/send_ring.h"
#include "emulator/shared/socket/cm_message.h"
#include "emulator/shared/socket/endpoint.h"
#include "emulator/shared/socket/finding.h"
#include "emulator/shared/socket/sysfs_message.h"
#include "emulator/shared/socket/umad_message.h"

/* Raise it with any change to this folder's layouts. */
#define PROTOCOL_VERSION 20

enum op {
	/* From anybody. */
	OP_COMMAND, /* the text follows the request; the reply brings a file with the output */
	OP_FACTS,   /* the reply may bring a file with the cause of a refusal */
	OP_STOP,
	OP_SCRIPT,	 /* brings a file of labels and commands, each ending in NUL */
	OP_VERDICT,	 /* ends the script; the reply brings a file with its output and failures */
	OP_LIST_DEVICES, /* from the index in the handle on, as many as fit in the reply */
	OP_REAL_DEVICE,	 /* the reply's id is the index of its stand-in */
	OP_LIST_PORTS,	 /* the reply brings a file of struct port_listing, for every node */
	OP_LIST_LISTENERS, /* the reply brings a file of the inodes of listening CM channels */
	OP_LIST_RESOURCES, /* a kind follows the request; the reply brings a file of JSON */
	OP_SYSFS,	   /* a path follows the request */
	OP_EXPORT,	   /* brings a directory, and its name follows; a failure is sent later */
	OP_JUDGE_CALL,	   /* may name a context; EDESTADDRREQ asks for OP_DESCRIBE_SITE first */
	OP_DESCRIBE_SITE,
	OP_ACTIVITY,
	OP_FIND_LINE,	/* brings an ELF file; gets a socket, on which a struct line_answer comes */
	OP_START_TRACE, /* brings its file, whose name follows the request */
	OP_END_TRACES,	/* EBUSY while their readers catch up */
	OP_ATTACH,	/* brings memory, /proc/self and maybe a pidfd; may get a mailbox */
	OP_LOG_SOURCE,	/* gives the entry of a refusal the place that its process printed */

	/* From an attached process. */
	OP_OPEN_DEVICE, /* brings what OP_CREATE_CHANNEL does; see enum opened_fd for the reply */
	OP_CM_OPEN,	/* the handle says if real devices show too; the reply brings the channel */
	OP_CM_COMMAND,	/* EDQUOT at MAX_CM_IDS, for which a program gets ENOMEM */
	OP_UMAD_OPEN,	/* the reply brings the file */
	OP_UMAD_CALL,

	/* On a context. */
	OP_CLOSE_DEVICE, /* the process has closed its end of the lifeline */
	OP_ADOPT,	 /* makes the process the owner of an abandoned context */
	OP_LIMIT_ARENA,	 /* the owner wants to map less of it; the reply's span is what it must keep
			  */
	OP_REMAP_MR,	 /* from now on its pages are found through a page table */
	OP_LOOK_UP,	 /* only whether the object exists */
	OP_DESTROY,
	OP_DETACH_MULTICAST,
	OP_EVENT_READ,
	OP_LOG,
	OP_FINDING,
	OP_TELL_COUNTS,
	OP_RELEASE, /* the library is done with a destroyed object's handle and memory */

	/* On a context whose device works. */
	OP_QUERY_DEVICE,
	OP_QUERY_PORT,
	OP_ALLOC_PD,
	OP_REG_MR,
	OP_CHANGE_MR,
	OP_ALLOC_DM,
	OP_ALLOC_MW,
	OP_CREATE_AH,
	OP_OPEN_XRCD, /* may bring a file */
	OP_CREATE_SRQ,
	OP_MODIFY_SRQ, /* with an empty mask, a query */
	OP_ATTACH_MULTICAST,
	OP_CREATE_CHANNEL, /* brings the channel's tokens, and a pipe for the HCA to hold open */
	OP_CREATE_CQ,
	OP_RESIZE_CQ,
	OP_MODERATE_CQ,
	OP_LAND_COMPLETIONS, /* those that are held until the CQ is armed */
	OP_CREATE_QP,
	OP_MODIFY_QP,
	OP_QUERY_QP,
	OP_DESCRIBE_ENDS,
	OP_ROUTE, /* the reply brings the peer's arena, memory and, if it has a channel, tokens */
	OP_COUNT,
};

#define NO_HANDLE UINT32_MAX

/* What the reply to OP_OPEN_DEVICE brings. */
enum opened_fd {
	OPENED_ARENA,
	OPENED_DOORBELL,
	OPENED_KEYS,
	OPENED_FDS,
};

struct device_listing {
	char name[MAX_NAME_SIZE];
	__be64 guid;
	uint32_t index;
	uint32_t generation; /* rises each time that the device is added again */
};

#define DEVICES_IN_REPLY 8

struct devices_reply {
	uint32_t count;
	uint32_t next; /* the index to go on from, or 0 at the end */
	struct device_listing listings[DEVICES_IN_REPLY];
};

/* A port has one for each of its addresses. */
struct port_listing {
	char node[MAX_NAME_SIZE];
	char device[MAX_NAME_SIZE];
	char interface[MAX_NETDEV_SIZE]; /* empty unless the configuration names it */
	union ibv_gid address;
	uint8_t prefix_bits; /* of the address as a GID; 0 for none */
	uint8_t number;
	bool is_further; /* it is not the port's first */
	bool roce;
	bool up;
	bool removed; /* its device is, for now */
};

struct resources_request {
	char node[MAX_NAME_SIZE];
	uint64_t pid_namespace; /* the caller's */
};

struct attach_request {
	struct memory_identity memory;
	uint64_t pid_namespace;
	char name[MAX_NAME_SIZE];
	uint32_t side; /* enum pair_side */
};

struct mr_request {
	uint32_t pd;
	uint32_t access;
	uint64_t address;
	uint64_t length;
	uint64_t iova;
	uint32_t dm;
	uint32_t same_memory; /* in a change: it stays in the process that it is in */
};

struct remap_request {
	uint64_t page_table; /* its address in the region's process */
	uint32_t key;	     /* the handle alone may have gone to another region */
};

struct mw_request {
	uint32_t pd;
	uint32_t type;
};

struct ah_request {
	struct ibv_ah_attr attr;
	uint32_t pd;
	uint64_t waited_ns; /* since the first EINPROGRESS, which says that a neighbour is silent */
};

struct multicast_request {
	union ibv_gid gid;
	uint16_t lid;
};

struct srq_request {
	struct ibv_srq_attr attr;
	uint32_t pd;
	uint32_t xrcd;
	uint32_t cq;
};

struct modify_srq_request {
	struct ibv_srq_attr attr;
	uint32_t mask;
	uint32_t outstanding;
};

struct cq_request {
	int32_t entries;
	uint32_t channel;
	uint32_t timestamps;
	uint32_t ignores_overrun;
};

enum landing_occasion {
	LAND_ARMING,
	LAND_ARMING_AFTER_POLL, /* which left the CQ empty while it was not armed */
	LAND_ARMED,
	LAND_POLLING, /* in vain, and for so long that no arming is to be expected */
};

struct landing_request {
	uint64_t waited_ns;
	uint32_t occasion; /* enum landing_occasion */
};

struct qp_request {
	uint32_t pd;
	uint32_t send_cq;
	uint32_t recv_cq;
	uint32_t srq;
	uint32_t xrcd;
	uint32_t existing; /* the number of an XRC receive QP to open, or 0 */
	uint32_t type;
	uint32_t blocks_loopback;
	uint32_t names_send_ops;
	uint32_t send_ops; /* enum ibv_qp_create_send_ops_flags */
	struct ibv_qp_cap cap;
};

struct modify_qp_request {
	struct ibv_qp_attr attr;
	uint32_t mask;
	uint64_t waited_ns; /* as in struct ah_request */
};

enum trace_kind {
	TRACE_CAPTURE,
	TRACE_TIMELINE,
	TRACE_RECORD,
	TRACE_KINDS,
};

struct trace_request {
	uint32_t kind; /* enum trace_kind */
	uint32_t headers_only;
	uint32_t lasting; /* it is the fabric's, and does not end with this connection */
};

struct line_request {
	uint64_t address; /* as in the file's symbols */
	uint32_t id_size; /* 0 if the file is sure to be the one that is loaded */
	uint8_t build_id[36];
};

/* Each string is empty if it is not known. */
struct line_answer {
	char line[176]; /* FILE:LINE */
	char function[72];
	bool is_in_wrapper; /* see struct source_line */
};

struct site_description {
	struct line_request in_file;
	struct line_answer source;
	char module[LOG_SITE_SIZE]; /* empty if the address is in no file */
};

struct site_request {
	uint64_t cookie; /* these two as in struct call_origin */
	uint64_t address;
	struct site_description place;
};

struct request {
	uint32_t version; /* stays first in every version */
	uint32_t op;
	uint32_t context;
	uint32_t handle; /* of the object, port or device that the request is about */
	uint64_t secret; /* the context's: its opener knows it, and children of that process */
	uint64_t caller; /* for the log entry of a refusal */
	uint64_t lockable_bytes; /* by the calling thread, if the device's memlock is ulimit */
	uint32_t has_rung;	 /* a doorbell, since the process's last request */
	union {
		struct {
			char name[MAX_NAME_SIZE];
			uint32_t given;
		} node;
		struct {
			char node[MAX_NAME_SIZE];
			char name[MAX_NAME_SIZE];
		} real;
		struct sysfs_request sysfs;
		struct export_request export;
		struct resources_request resources;
		struct attach_request attach;
		uint32_t kind; /* enum object_kind */
		uint32_t open_flags;
		uint32_t set_faults_up; /* the run that a script is for has commands of its own */
		uint32_t wants_state;	/* of a port, and not only its tables */
		uint64_t length; /* of device memory, or of what will be mapped of an arena */
		struct mr_request mr;
		struct remap_request remap;
		struct mw_request mw;
		struct ah_request ah;
		struct multicast_request multicast;
		struct srq_request srq;
		struct modify_srq_request modify_srq;
		struct destination destination; /* of a datagram QP's route */
		struct cq_request cq;
		struct ibv_moderate_cq moderation;
		struct landing_request landing;
		struct qp_request qp;
		struct modify_qp_request modify_qp;
		struct cm_request cm;
		struct umad_open_request umad_open;
		struct umad_request umad;
		struct call_request call;
		struct trace_request trace;
		struct log_entry entry;
		struct line_request line;
		struct site_request site;
	};
};

struct command_request {
	struct request request;
	char text[MAX_COMMAND_SIZE];
};

struct fabric_facts {
	uint64_t looks; /* how often programs have listed devices or opened anything */
	uint64_t seed;
	uint64_t draws;		   /* from the seed */
	uint64_t timed_draws;	   /* of those, whose result or effect timing may change */
	uint64_t processes_killed; /* by "process kill" and "node crash" */
	uint64_t check_failures[FINDING_COUNT]; /* errors found under "check fail" */
};

struct fabric_activity {
	uint64_t progress; /* packets, completions, events, and calls that do not only look */
	uint64_t packets;  /* their part of that */
	uint64_t mads;	   /* management datagrams, which are no part of either */
	uint64_t due_ns;   /* until the next timer, or 0 if none runs */
	bool in_flight;	   /* work that is posted, and has yet to have its turn */
	bool idle;	   /* nothing will happen unless a program or a command causes it */
	bool only_manages; /* it would be idle, but for the timers of management datagrams */
};

/* What the library must know of a device without asking again. */
struct device_traits {
	uint32_t without; /* a set of enum feature */
	uint32_t num_comp_vectors;
	uint64_t clock_khz; /* 0 if the device does not say */
	uint64_t timestamp_mask;
};

struct cq_reply {
	uint64_t ring;
	uint32_t capacity;
};

struct srq_reply {
	struct ibv_srq_attr attr;
	uint32_t depth;
	uint32_t number;
};

struct qp_reply {
	uint64_t send_ring;
	uint64_t recv_ring;
	uint32_t qp_num;
	uint32_t state;
	uint32_t max_read_sge;
	struct ibv_qp_cap cap;
};

/* Leave to use the direct path, while the sender's epoch lasts. Offsets are in the peer's arena. */
struct route_reply {
	uint32_t epoch;
	uint32_t mtu;
	struct envelope envelope;

	uint64_t peer_serial; /* of its context; never reused */
	uint64_t arena_used;
	struct memory_identity
		memory; /* its PID is the sender's name for the peer, or 0 for none */
	uint32_t process;
	uint32_t domain;
	uint32_t recv_domain;
	uint32_t rights; /* enum ibv_access_flags */
	uint16_t pkey_index;
	uint8_t dlid_path_bits;

	uint64_t lane;
	uint32_t lane_id;
	uint32_t lane_index;
	uint32_t lane_cells;

	uint64_t recv_ring;
	uint32_t recv_depth;
	uint32_t recv_max_sge;

	uint64_t cq;
	uint64_t marked_lanes;
	uint64_t channel; /* 0 for none */
	uint64_t channel_serial;
	uint32_t cq_handle;
	bool timestamps;
};

struct reply {
	int32_t error; /* stays first in every version; EPROTO if the versions differ */
	uint32_t handle;
	uint64_t offset; /* of a new object's header in the arena */
	union {
		struct fabric_facts facts;
		struct fabric_activity activity;
		uint64_t undescribed; /* the address of a call site */
		uint64_t pause_ns; /* before the landing request is repeated; 0 once it is done */
		struct {
			uint64_t secret;
			uint64_t span; /* how much of the arena will ever be used */
			struct device_traits traits;
		};
		uint32_t id; /* a process's or PD's number in the fabric, or a key */
		struct devices_reply devices;
		struct call_verdict verdict;
		struct sysfs_reply sysfs;
		struct ibv_device_attr_ex device;
		struct srq_reply srq;
		struct port_reply port;
		struct cq_reply cq;
		struct qp_reply qp;
		struct ibv_qp_attr qp_attr;
		struct ends_reply ends;
		struct route_reply route;
		struct cm_reply cm;
		struct umad_reply umad;
	};
};

/* Lends @fds, which may be NULL. If the HCA has gone, only message_await() says so. */
int message_send(int socket, struct request *request, size_t length, const struct fd_bundle *fds);

/*
 * Sends @request and waits for its reply. @fds, which may be NULL, holds descriptors to lend and
 * then those received. Returns the reply's error, or EIO if the HCA has gone, or EAGAIN if the
 * socket has a time limit that ran out.
 */
int message_call(int socket, struct request *request, size_t length, struct reply *reply,
		 struct fd_bundle *fds);

/* The same for the next reply alone. */
int message_await(int socket, struct reply *reply, struct fd_bundle *fds);

#endif
