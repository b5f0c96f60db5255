// SPDX-License-Identifier: MIT
/* Programs send anything to the agents of a fabric with spines, between commands and traffic. */
#include <endian.h>
#include <stdio.h>
#include <unistd.h>

#include "emulator/hca/core/trace_record.h"
#include "emulator/hca/observers/trace_listener.h"
#include "emulator/hca/ports/port.h"
#include "emulator/mad/transfer/rmpp.h"
#include "tests/robustness/fuzz/support/files.h"
#include "tests/robustness/fuzz/support/mad_samples.h"
#include "tests/robustness/fuzz/support/mad_user.h"
#include "tests/robustness/fuzz/support/target.h"

#define MOST_STEPS 48
#define USERS 3 /* the last is on RoCE */
#define REMEMBERED 8
#define MOST_TIMERS_TO_REST 20000
#define TRANSFER_STEP 100

enum action {
	WRITE,	/* a sample, to a umad file */
	FORGE,	/* a sample, from a UD QP: no kernel checks it, or sets its transaction */
	SET,	/* a response that was seen, as a Set of what it holds */
	ANSWER, /* a datagram that was seen, as its addressee could */
	REPEAT, /* a datagram that was seen */
	ACKNOWLEDGE,
	READ,
	REGISTER,
	UNREGISTER,
	TOGGLE_ISSM,
	ASK_RDMA_CM,
	COMMAND,
	TRAFFIC,
	WAIT,
	ACTIONS,
};

enum step_flag {
	/* In the first step. */
	NO_MANAGER = 1 << 0,
	UNCONFIGURED = 1 << 1, /* with NO_MANAGER, ports stay in INIT */
	TRACED = 1 << 2,

	SEGMENTED = 1 << 3,
	ODD_LENGTH = 1 << 4,
	TO_MANAGER = 1 << 5,
	GLOBAL = 1 << 6,
	ODD_HEADER = 1 << 7, /* the last flip strikes umad's header */
};

struct step {
	uint8_t action;
	uint8_t flags;
	uint8_t user;
	uint8_t other; /* a port or a switch, or how far back a datagram was seen */
	uint8_t value;
	struct mad_choice mad;
	struct {
		uint8_t place;
		uint8_t bits;
	} flips[4];
};

struct sighting {
	struct mad mad;
	struct packet packet; /* its payload is gone */
	struct fabric_port *addressee;
};

struct play {
	struct stage stage;
	struct program programs[USERS];
	struct mad_user users[USERS];
	struct end ends[2];
	struct trace_listener listener;
	struct sighting seen[REMEMBERED];
	unsigned int seen_count;
	uint32_t transactions;
};

static const char *const commands[] = {
	"port down vsim1/1",
	"port up vsim1/1",
	"port flap vsim0/1 for 1ms",
	"port set vsim0/1 state init",
	"port set vsim0/1 state active",
	"port set vsim1/1 state armed",
	"port set vsim1/1 state active",
	"port set vsim1/1 lid 77",
	"port set vsim0/1 sm-lid 2",
	"port set vsim0/1 pkey 0 0x7fff",
	"port set vsim1/1 speed 1xSDR",
	"port set vsim1/1 mtu 256",
	"switch down spine1",
	"switch up spine1",
	"switch down leaf2",
	"switch up leaf2",
	"link cut leaf1 spine2",
	"link heal leaf1 spine2",
	"link cut vsim0/1 vsim1/1",
	"device fatal vsim1",
	"device remove vsim0",
	"device add vsim0",
	"device add vsim1",
	"fault add a drop 30% op mad",
	"fault add b duplicate op mad times 20",
	"fault add c reorder op mad",
	"fault add d delay 3s op mad",
	"fault add e corrupt op mad on vsim1",
	"fault add f hold op mad to vsim0",
	"fault add g rate 1mbit op mad,send",
	"fault add h do 'reset all' op mad times 1",
	"fault add i do 'device remove vsim1' op mad times 1",
	"reset",
	"reset all",
	"status --dot",
};

static const struct config *config_for(bool has_manager)
{
	static struct config configs[2];
	struct config *config = &configs[has_manager];

	if (!config->device_count) {
		const int file = file_holding("", 0);
		struct problem problem;

		dprintf(file,
			"[device vsim0]\nswitch = leaf1\nsm = %s\n"
			"[device vsim1]\nswitch = leaf2\nports = 2\n"
			"[device vsim2]\nlink = roce\nswitch = rail\n"
			"[switch spine1]\nlinks = leaf1, leaf2\n[switch spine2]\nlinks = leaf1, leaf2\n",
			has_manager ? "built-in" : "none");
		REQUIRE(!config_load(config, file_path(file).text, &problem));
		close(file);
	}
	return config;
}

static void remember(struct trace_listener *listener, const struct trace_record *record)
{
	struct play *play = container_of(listener, struct play, listener);
	const struct packet *packet = record->packet;

	if (record->kind == TRACE_PACKET_SENT && packet_mad(packet))
		play->seen[play->seen_count++ % REMEMBERED] =
			(struct sighting){ *packet_mad(packet), *packet,
					   fabric_resolve_packet(&play->stage.service.hca->fabric,
								 packet) };
}

/* The devices' first ports, and then the switches. */
static struct fabric_port *port_numbered(const struct play *play, unsigned int number)
{
	const struct topology *topology = &play->stage.service.hca->fabric.topology;

	number %= USERS + topology->switch_count;
	return number < USERS ? &play->users[number].port->phy :
				&topology->switches[number - USERS].management;
}

static void flip(void *bytes, size_t size, const struct step *step)
{
	for (size_t i = 0; i < ARRAY_SIZE(step->flips); i++)
		((uint8_t *)bytes)[step->flips[i].place % size] ^= step->flips[i].bits;
}

static uint16_t lid_for(const struct step *step, const struct fabric_port *from,
			const struct fabric_port *to)
{
	if (step->mad.family % MAD_FAMILIES == BY_DIRECTED_ROUTE)
		return PERMISSIVE_LID;
	return step->flags & TO_MANAGER ? from->sm_lid : to->lid;
}

static void write_sample(struct play *play, const struct step *step)
{
	const struct mad_user *user = &play->users[step->user % USERS];
	const struct fabric_port *to = port_numbered(play, step->other);
	const typeof(step->flips[0]) last = step->flips[ARRAY_SIZE(step->flips) - 1];
	struct {
		struct ib_user_mad_hdr header;
		struct mad mad;
	} message = { { .id = step->mad.family % MAD_FAMILIES,
			.timeout_ms = step->value % 2 ? 0 : 100,
			.retries = 2,
			.lid = htobe16(lid_for(step, &user->port->phy, to)),
			.grh_present = !!(step->flags & GLOBAL) },
		      mad_sample(step->mad, &user->port->phy, to) };
	const size_t length =
		step->flags & (ODD_LENGTH | SEGMENTED) ?
			(size_t)step->value * (step->flags & SEGMENTED ? TRANSFER_STEP : 2) :
			sizeof(message);

	message.header.qpn = htobe32(registration_for(message.header.id).qpn);
	memcpy(message.header.gid, to->gids.entries[0].gid.raw, sizeof(message.header.gid));
	mad_set(&message.mad, MAD_TRANSACTION, ++play->transactions);
	if (step->flags & SEGMENTED)
		mad_set(&message.mad, RMPP_IS_ACTIVE, true);
	flip(&message.mad, MAD_SIZE, step);
	if (step->flags & ODD_HEADER) {
		message.mad.bytes[last.place] ^= last.bits;
		((uint8_t *)&message.header)[last.place % sizeof(message.header)] ^= last.bits;
		message.header.retries %= 8;
	}
	user_call(user, UMAD_WRITE, length, &message, sizeof(message));
}

/* Only a device's port has programs on it. */
static void send_packet(struct play *play, struct packet packet, struct mad mad,
			const struct step *step)
{
	struct fabric *fabric = &play->stage.service.hca->fabric;
	const uint32_t length = step->flags & ODD_LENGTH ? step->value : MAD_SIZE;

	if (!port_of(packet.sender))
		return;
	flip(&mad, MAD_SIZE, step);
	REQUIRE(payload_alloc(&fabric->payloads, length, &packet.payload));
	if (length)
		memcpy(packet.payload.data, mad.bytes, length);
	fabric_send(fabric, &packet);
	payload_release(&packet.payload);
	fabric_drain(fabric);
}

static void forge_sample(struct play *play, const struct step *step)
{
	struct fabric_port *from = &play->users[step->user % USERS].port->phy;
	const struct fabric_port *to = port_numbered(play, step->other);
	struct mad mad = mad_sample(step->mad, from, to);
	const struct packet packet = {
		.sender = from,
		.envelope = { .slid = from->lid,
			      .dlid = lid_for(step, from, to),
			      .sgid = from->gids.entries[0].gid,
			      .dgid = to->gids.entries[0].gid,
			      .global = from->roce || (step->flags & GLOBAL),
			      .roce = from->roce },
		.transport = TRANSPORT_UD,
		.op = PACKET_SEND_ONLY,
		.dest_qp = GSI_QPN,
		.src_qp = play->ends[0].qp->number,
		.pkey = DEFAULT_PKEY,
		.qkey = GSI_QKEY,
	};

	if (step->flags & SEGMENTED) {
		mad_set(&mad, RMPP_VERSION, RMPP_VERSION_1);
		mad_set(&mad, RMPP_TYPE, RMPP_DATA);
		mad_set(&mad, RMPP_IS_ACTIVE, true);
		mad_set(&mad, RMPP_IS_FIRST, step->value / 2 == 1);
		mad_set(&mad, RMPP_IS_LAST, step->value % 2);
		mad_set(&mad, RMPP_SEGMENT, step->value / 2);
	}
	send_packet(play, packet, mad, step);
}

static struct packet way_back(const struct sighting *seen)
{
	struct packet packet = seen->packet;

	packet.sender = seen->addressee;
	packet.envelope.slid = seen->packet.envelope.dlid;
	packet.envelope.dlid = seen->packet.envelope.slid;
	packet.envelope.sgid = seen->packet.envelope.dgid;
	packet.envelope.dgid = seen->packet.envelope.sgid;
	packet.dest_qp = seen->packet.src_qp;
	packet.src_qp = seen->packet.dest_qp;
	return packet;
}

static void follow_up(struct play *play, enum action action, const struct step *step)
{
	const struct sighting *seen =
		&play->seen[(play->seen_count - 1 - step->other % REMEMBERED) % REMEMBERED];
	struct mad mad = seen->mad;
	const uint64_t method = mad_get(&mad, MAD_METHOD);
	const uint32_t segment = (uint32_t)mad_get(&mad, RMPP_SEGMENT);

	if (action == ACKNOWLEDGE)
		mad = rmpp_ack(&mad, segment, segment + step->value);
	if (action == ANSWER)
		mad_set(&mad, MAD_METHOD,
			method == METHOD_TRAP ? METHOD_TRAP_REPRESS :
			method == METHOD_SET  ? METHOD_GET_RESP :
						method | METHOD_RESPONSE);
	if (action == SET) {
		mad_set(&mad, MAD_METHOD, METHOD_SET);
		mad_set(&mad, MAD_STATUS, 0);
		mad_set(&mad, SMP_HOP_POINTER, 0);
	}
	send_packet(play, action == REPEAT ? seen->packet : way_back(seen), mad, step);
}

static void register_agent(const struct mad_user *user, const struct step *step)
{
	struct ib_user_mad_reg_req2 claim = registration_for(step->mad.family);

	flip(&claim, sizeof(claim), step);
	user_call(user, UMAD_IOCTL,
		  step->value % 2 ? IB_USER_MAD_REGISTER_AGENT : IB_USER_MAD_REGISTER_AGENT2,
		  &claim, sizeof(claim));
}

/* Whether a send from one leaf to the other has succeeded. */
static bool transfer(struct play *play, const struct end ends[2])
{
	if (!end_connect(&ends[0], &ends[1]) || !end_connect(&ends[1], &ends[0]))
		return false;
	end_poll(&ends[0]);
	end_poll(&ends[1]);
	end_post_receive(&ends[1]);
	end_post(&ends[0], &ends[1], IBV_WR_SEND, 2500);
	end_ring_doorbell(&ends[0]);
	stage_run(&play->stage);
	return end_poll(&ends[0]);
}

static void take_step(struct play *play, const struct step *step)
{
	struct mad_user *user = &play->users[step->user % USERS];
	const uint32_t agent = step->value;

	switch (step->action % ACTIONS) {
	case WRITE:
		write_sample(play, step);
		break;
	case FORGE:
		forge_sample(play, step);
		break;
	case READ:
		user_call(user, UMAD_READ, (uint64_t)step->value * step->other, NULL, 0);
		break;
	case REGISTER:
		register_agent(user, step);
		break;
	case UNREGISTER:
		user_call(user, UMAD_IOCTL, IB_USER_MAD_UNREGISTER_AGENT, &agent, sizeof(agent));
		break;
	case TOGGLE_ISSM:
		user_toggle_issm(user);
		break;
	case ASK_RDMA_CM:
		user_ask_rdma_cm(user, port_numbered(play, step->other));
		break;
	case COMMAND:
		stage_command(&play->stage, commands[step->value % ARRAY_SIZE(commands)]);
		break;
	case TRAFFIC:
		transfer(play, play->ends);
		break;
	case WAIT:
		stage_wait(&play->stage, step->value % 16 + 1);
		break;
	default:
		follow_up(play, step->action % ACTIONS, step);
	}
	stage_run(&play->stage);
}

static void activate_ports(struct play *play)
{
	REQUIRE(!stage_command(&play->stage, "port set vsim0/1 state active") &&
		!stage_command(&play->stage, "port set vsim1/1 state active"));
}

static void open_programs(struct play *play)
{
	for (enum stage_device device = 0; device < USERS; device++)
		program_open(&play->programs[device], &play->stage, "tool", device);
	for (size_t i = 0; i < ARRAY_SIZE(play->ends); i++)
		play->ends[i] = end_open(&play->programs[i], IBV_QPT_RC, false);
}

static void close_programs(struct play *play)
{
	for (size_t i = 0; i < USERS; i++)
		program_close(&play->programs[i]);
	stage_run(&play->stage);
}

/* Whatever the datagrams have set or started, the fabric comes to rest, and works after a reset. */
static void check_recovery(struct play *play)
{
	REQUIRE(!stage_command(&play->stage, "reset"));
	stage_wait(&play->stage, MOST_TIMERS_TO_REST);
	REQUIRE(!play->stage.service.hca->timers.earliest);
	REQUIRE(!stage_command(&play->stage, "reset all"));
	activate_ports(play);
	open_programs(play);
	REQUIRE(transfer(play, play->ends));
	close_programs(play);
}

static void ask_for_traces(struct play *play, int socket, struct request request, int file)
{
	struct fd_bundle fds = { file >= 0, { file >= 0 ? dup(file) : -1 } };
	struct reply reply;

	REQUIRE(!stage_call(&play->stage, socket, &request, "", &reply, &fds));
	fd_bundle_close(&fds);
}

static void take_traced_steps(struct play *play, const struct step *steps, size_t count)
{
	const int socket = stage_connect(&play->stage);
	int files[TRACE_KINDS];

	for (enum trace_kind kind = TRACE_TIMELINE; kind < TRACE_KINDS; kind++) {
		files[kind] = file_holding("", 0);
		ask_for_traces(play, socket,
			       (struct request){ .op = OP_START_TRACE, .trace.kind = kind },
			       files[kind]);
	}
	for (size_t i = 0; i < count; i++)
		take_step(play, &steps[i]);
	ask_for_traces(play, socket, (struct request){ .op = OP_END_TRACES }, -1);
	for (enum trace_kind kind = TRACE_TIMELINE; kind < TRACE_KINDS; kind++) {
		require_json(files[kind], "a trace");
		close(files[kind]);
	}
	stage_check_reports(&play->stage);
	close(socket);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct step *steps = (const struct step *)data;
	const size_t count =
		size / sizeof(*steps) < MOST_STEPS ? size / sizeof(*steps) : MOST_STEPS;
	const uint8_t flags = count ? steps->flags : 0;
	struct play play = { .listener.see = remember };

	stage_open(&play.stage, config_for(!(flags & NO_MANAGER)));
	open_programs(&play);
	for (size_t i = 0; i < USERS; i++)
		user_open(&play.users[i], &play.stage, &play.programs[i]);
	if ((flags & NO_MANAGER) && !(flags & UNCONFIGURED))
		activate_ports(&play);
	trace_listener_add(play.stage.service.hca, &play.listener);
	if (flags & TRACED)
		take_traced_steps(&play, steps, count);
	for (size_t i = 0; !(flags & TRACED) && i < count; i++)
		take_step(&play, &steps[i]);
	trace_listener_remove(play.stage.service.hca, &play.listener);
	for (size_t i = 0; i < USERS; i++)
		user_close(&play.users[i]);
	close_programs(&play);
	check_recovery(&play);
	stage_close(&play.stage);
	return 0;
}

#define GET_TABLE 2 /* as a choice of method */
#define FIRST_SWITCH USERS
#define LARGE_READ                               \
	{                                        \
		READ, .other = 100, .value = 100 \
	}

static void make_attribute_seeds(void)
{
	for (unsigned int i = 0; i < mad_sample_count(BY_LID); i++)
		SEED(numbered("smp", i), { WRITE, .other = 1, .mad = { BY_LID, .attribute = i } },
		     { .action = SET },
		     { WRITE, .mad = { BY_DIRECTED_ROUTE, .attribute = i, .detail = { 1 } } },
		     { .action = SET }, { .action = TRAFFIC }, LARGE_READ);
	for (unsigned int i = 0; i < mad_sample_count(PERFORMANCE); i++)
		SEED(numbered("pma", i), { TRAFFIC, .flags = TRACED },
		     { WRITE, .other = FIRST_SWITCH,
		       .mad = { PERFORMANCE, 1, .attribute = i, .detail = { 255, 255 } } },
		     { FORGE, .other = 1, .mad = { PERFORMANCE, .attribute = i } });
	for (unsigned int i = 0; i < mad_sample_count(ADMINISTRATION); i++)
		SEED(numbered("sa", i),
		     { WRITE, .flags = TO_MANAGER, .other = 1,
		       .mad = { ADMINISTRATION, 1, .attribute = i } },
		     { WRITE, .flags = TO_MANAGER, .other = 1,
		       .mad = { ADMINISTRATION, GET_TABLE, .attribute = i } },
		     LARGE_READ,
		     { FORGE, .flags = TO_MANAGER,
		       .mad = { ADMINISTRATION, GET_TABLE, .attribute = i } },
		     { .action = WAIT });
}

void make_seeds(void)
{
	make_attribute_seeds();
	SEED("rmpp", { WRITE, .flags = SEGMENTED, .other = 1, .value = 200, .mad.family = VENDOR },
	     { READ, .user = 1, .other = 100, .value = 4 }, { REPEAT, .other = 1 },
	     { UNREGISTER, .user = 1, .value = VENDOR },
	     { WRITE, .flags = SEGMENTED, .other = 1, .value = 9, .mad = { VENDOR, .method = 5 } },
	     { ACKNOWLEDGE, .value = 2 }, { REGISTER, .user = 1, .mad.family = VENDOR },
	     { FORGE, .flags = SEGMENTED, .other = 1, .value = 2, .mad.family = VENDOR },
	     { FORGE, .flags = SEGMENTED, .other = 1, .value = 7, .mad.family = VENDOR },
	     { WAIT, .value = 9 });
	SEED("manager", { TOGGLE_ISSM, .flags = NO_MANAGER, .user = 1 }, { COMMAND, .value = 8 },
	     { ASK_RDMA_CM, .other = 1 }, { .action = ANSWER }, { ANSWER, .other = 2 },
	     { COMMAND, .value = 12 }, { .action = WAIT }, { .action = ANSWER });
	SEED("init", { WRITE, .flags = NO_MANAGER | UNCONFIGURED, .mad.family = BY_DIRECTED_ROUTE },
	     { SET, .flips = { { 80, 0xff }, { 81, 0xfe } } },
	     { WRITE, .mad = { BY_DIRECTED_ROUTE, .detail = { 1, 2, 2 } } }, { .action = SET });
	SEED("roce", { FORGE, .flags = TRACED, .user = 2, .other = 2, .mad.family = PERFORMANCE },
	     { WRITE, .flags = GLOBAL, .user = 2, .other = 2, .mad.family = PERFORMANCE });
}
