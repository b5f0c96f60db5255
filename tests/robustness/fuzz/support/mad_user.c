// SPDX-License-Identifier: MIT
#include "tests/robustness/fuzz/support/mad_user.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/cm/id.h"
#include "tests/robustness/fuzz/support/mad_samples.h"
#include "tests/robustness/fuzz/support/target.h"

/* The part of the program's memory that no QP has. */
#define CALL_BUFFER ((uint64_t)(PROGRAM_BUFFERS / 2) * BUFFER_SIZE)
#define RESOLUTION_MS 100

/* -1 if it is refused. */
static int open_file(const struct mad_user *user, bool is_issm)
{
	const struct device *device = user->port->device;
	const struct request request = {
		.op = OP_UMAD_OPEN,
		.umad_open = { .port = (uint32_t)(device - device->hca->devices) * MAX_PORTS,
			       .is_issm = is_issm,
			       .flags = O_RDWR },
	};
	struct fd_bundle fds = { 0 };
	struct reply reply;

	return stage_call(user->stage, user->program->socket, &request, "", &reply, &fds) ?
		       -1 :
		       fds.fd[0];
}

static struct umad_file_name name_of(int fd)
{
	struct {
		sa_family_t family;
		char prefix[sizeof(UMAD_FILE_PREFIX) - 1];
		char name[sizeof(struct umad_file_name)];
	} address;
	socklen_t size = sizeof(address);
	struct umad_file_name name;

	REQUIRE(!getsockname(fd, (struct sockaddr *)&address, &size));
	memcpy(&name, address.name, sizeof(name));
	return name;
}

struct ib_user_mad_reg_req2 registration_for(unsigned int family)
{
	static const struct fabric_port nowhere;
	const struct mad mad =
		mad_sample((struct mad_choice){ .family = (uint8_t)family }, &nowhere, &nowhere);
	const uint8_t class = (uint8_t)mad_get(&mad, MAD_CLASS);

	return (struct ib_user_mad_reg_req2){
		.qpn = class_is_subnet_management(class) ? SMI_QPN : GSI_QPN,
		.mgmt_class = class,
		.mgmt_class_version = (uint8_t)mad_get(&mad, MAD_CLASS_VERSION),
		.method_mask = { UINT64_MAX, UINT64_MAX },
		.oui = class == SAMPLE_VENDOR_CLASS ? SAMPLE_OUI : 0,
		.rmpp_version = class == SAMPLE_VENDOR_CLASS || class == CLASS_SUBN_ADM,
	};
}

void user_open(struct mad_user *user, struct stage *stage, const struct program *program)
{
	*user = (struct mad_user){ stage, program, program->context->device->ports, .issm = -1 };
	REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, user->channel_ends));
	REQUIRE(!cm_channel_open(cm_of(stage->service.hca), "", user->channel_ends[0],
				 &user->channel));
	user->channel->program = program->context->process->name;
	user->umad = open_file(user, false);
	REQUIRE(user->umad >= 0);
	user->name = name_of(user->umad);
	for (enum mad_family family = 0; family < MAD_FAMILIES; family++) {
		const struct ib_user_mad_reg_req2 claim = registration_for(family);
		const int error = user_call(user, UMAD_IOCTL, IB_USER_MAD_REGISTER_AGENT2, &claim,
					    sizeof(claim));

		REQUIRE(!error || user->port->phy.roce);
	}
}

void user_close(struct mad_user *user)
{
	if (user->issm >= 0)
		user_toggle_issm(user);
	close(user->umad);
	cm_channel_close(user->channel);
	close(user->channel_ends[0]);
	close(user->channel_ends[1]);
}

void user_toggle_issm(struct mad_user *user)
{
	if (user->issm >= 0)
		close(user->issm);
	user->issm = user->issm < 0 ? open_file(user, true) : -1;
}

int user_call(const struct mad_user *user, enum umad_call call, uint64_t count, const void *bytes,
	      size_t size)
{
	const struct request request = { .op = OP_UMAD_CALL,
					 .umad = { user->name, CALL_BUFFER, count, call } };
	struct fd_bundle fds = { 0 };
	struct reply reply;
	int error;

	REQUIRE(!size || pwrite(user->program->memory, bytes, size, CALL_BUFFER) == (ssize_t)size);
	error = stage_call(user->stage, user->program->socket, &request, "", &reply, &fds);
	REQUIRE(call != UMAD_READ || reply.umad.written <= count);
	return error ?: reply.umad.error;
}

/* Returns the number in the response. */
static uint32_t command(const struct mad_user *user, uint32_t code, union cm_command arguments)
{
	const struct cm_request request = { .channel = user->channel->name,
					    .code = code,
					    .command = arguments };
	struct cm_reply reply = { 0 };

	cm_execute(user->channel->cm, 0, &request, &reply);
	return reply.response.number;
}

static uint16_t write_gid(const union ibv_gid *gid, void *address)
{
	return cm_address_write(
		&(struct cm_address){ .host = *gid, .family = AF_IB, .space = RDMA_PS_IB },
		address);
}

void user_ask_rdma_cm(const struct mad_user *user, const struct fabric_port *peer)
{
	const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = (uint8_t)peer->lid } };
	const uint32_t id =
		command(user, RDMA_USER_CM_CMD_CREATE_ID,
			(union cm_command){
				.create = { .uid = 1, .ps = RDMA_PS_IB, .qp_type = IBV_QPT_UD } });
	union cm_command resolve = { .resolve_addr = { .id = id, .timeout_ms = RESOLUTION_MS } };
	union cm_command join = { .join = { .uid = 1, .id = id } };
	struct rdma_ucm_resolve_addr *ends = &resolve.resolve_addr;

	ends->src_size = write_gid(&user->port->phy.gids.entries[0].gid, &ends->src_addr);
	ends->dst_size = write_gid(&peer->gids.entries[0].gid, &ends->dst_addr);
	command(user, RDMA_USER_CM_CMD_RESOLVE_ADDR, resolve);
	join.join.addr_size = write_gid(&group, &join.join.addr);
	command(user, RDMA_USER_CM_CMD_JOIN_MCAST, join);
	command(user, RDMA_USER_CM_CMD_RESOLVE_ROUTE,
		(union cm_command){ .resolve_route = { id, RESOLUTION_MS } });
}
