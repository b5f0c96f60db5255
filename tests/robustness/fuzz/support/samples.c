// SPDX-License-Identifier: MIT
#include "tests/robustness/fuzz/support/samples.h"

#include <fcntl.h>
#include <rdma/ib_user_mad.h>
#include <stdio.h>
#include <string.h>

#include "emulator/cm/event.h"
#include "tests/robustness/fuzz/support/cm_owner.h"
#include "tests/robustness/fuzz/support/files.h"
#include "tests/robustness/fuzz/support/program.h"

#define ONE_OF(array, index) (array)[(index) % ARRAY_SIZE(array)]
#define RESOLUTION_MS 100
#define USER_ID 1 /* an id with none gets no events */

static const char *const commands[] = {
	"status --json",
	"sleep 1ms",
	"wait qps 99 timeout 1ms",
	"expect event qp_fatal read",
	"path packet",
	"path auto",
	"check fail",
	"qp fatal process " SAMPLE_PROGRAM,
	"cq error process " SAMPLE_PROGRAM,
	"srq error process " SAMPLE_PROGRAM,
	"fault add a fail ibv_post_send EIO process " SAMPLE_PROGRAM,
	"fault add b hold completions until arm process " SAMPLE_PROGRAM,
	"device remove vsim2",
	"device add vsim2",
	"port down vsim2/1",
	"reset",
	"no such command",
};

static const char *const paths[] = {
	"/sys/class/infiniband",
	"/sys/class/infiniband/vsim0/ports/1/counters/port_xmit_data",
	"/sys/class/infiniband/vsim2/ports/2/gid_attrs/types/1",
	"/sys/class/infiniband/vsim1/device/../../../..",
	"/sys/class/infiniband/vsim1/",
	"/sys/class/infiniband_verbs/uverbs0/ibdev",
	"/sys/class/pci_bus/0000:41/../../0000:41:00.0/config",
	"/dev/infiniband/rdma_cm",
	"/dev/infiniband/./../null",
	"/dev/infiniband",
	"/sys/class/infiniband/vsim2/ports/1/gids/1",
	"/sys/class/infiniband/vsim2/ports/1/gid_attrs/ndevs/1",
	"/sys/class/infiniband/vsim0/ports/1/pkeys/0",
	"/sys/class/infiniband/vsim0/ports/1/state",
	"/sys/class/infiniband/vsim0/node_guid",
	"/sys/class/infiniband_mad/issm1/dev",
	"/dev/infiniband/umad1",
};

static const enum ibv_qp_type qp_types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_XRC_SEND,
					     IBV_QPT_XRC_RECV };

static uint16_t write_address(const char *text, uint8_t service,
			      struct __kernel_sockaddr_storage *into)
{
	union ibv_gid host;
	struct cm_address address;

	gid_parse(text, &host);
	address = service_address(service % SERVICES, &host);
	return cm_address_write(&address, into);
}

static void sample_cm(struct cm_request *request, struct sample_choice choice)
{
	const struct rdma_ucm_conn_param parameters = { .qp_num = FIRST_QPN + choice.handle,
							.valid = choice.other < 128 };
	const uint32_t code = choice.variant % (CM_KERNEL_CODES + CM_OWN_CODES + 1);
	union cm_command *command = &request->command;
	uint32_t *id;

	request->code = code < CM_KERNEL_CODES ? code : code - CM_KERNEL_CODES + CM_FIRST_OWN_CODE;
	switch (request->code) {
	case RDMA_USER_CM_CMD_CREATE_ID:
		command->create.ps =
			service_address(choice.other % SERVICES, &(union ibv_gid){ 0 }).space;
		command->create.qp_type = ONE_OF(qp_types, choice.handle);
		command->create.uid = USER_ID;
		break;
	case RDMA_USER_CM_CMD_BIND:
	case CM_LOCATE:
		command->bind.addr_size = write_address(
			choice.other < 128 ? "127.0.0.2" : "::", choice.other, &command->bind.addr);
		break;
	case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
		command->resolve_route.timeout_ms = RESOLUTION_MS;
		break;
	case RDMA_USER_CM_CMD_RESOLVE_ADDR:
		command->resolve_addr.timeout_ms = RESOLUTION_MS;
		command->resolve_addr.dst_size =
			write_address("127.0.0.2", choice.other, &command->resolve_addr.dst_addr);
		break;
	case RDMA_USER_CM_CMD_JOIN_MCAST:
		command->join.addr_size =
			write_address("239.0.0.1", choice.other, &command->join.addr);
		break;
	case RDMA_USER_CM_CMD_CONNECT:
		command->connect.conn_param = parameters;
		break;
	case RDMA_USER_CM_CMD_ACCEPT:
		command->accept.conn_param = parameters;
		command->accept.uid = USER_ID;
		break;
	case CM_WRITE_EVENT:
		command->write_event.event = RDMA_CM_EVENT_USER + choice.other % 3;
		break;
	case RDMA_USER_CM_CMD_QUERY:
		command->query.option = choice.other;
		break;
	case RDMA_USER_CM_CMD_INIT_QP_ATTR:
		command->qp_attr.qp_state = choice.other;
		break;
	case RDMA_USER_CM_CMD_SET_OPTION:
		command->option.set.level = choice.other / 8 % 2;
		command->option.set.optname = choice.other % 4;
		command->option.set.optlen = command->option.set.level ?
						     sizeof(command->option.path) :
					     choice.other & 4 ? sizeof(int32_t) :
								1;
		break;
	case RDMA_USER_CM_CMD_MIGRATE_ID:
		command->migrate.id.id = choice.handle;
		break;
	case RDMA_USER_CM_CMD_DESTROY_ID:
	case RDMA_USER_CM_CMD_LEAVE_MCAST:
		command->destroy.id = choice.handle;
		break;
	default:
		break;
	}
	id = cm_command_id(request->code, command);
	if (id)
		*id = choice.handle;
}

/* The buffer is at the start of the program's memory, where zeros make an agent with no class. */
static struct umad_request sample_umad(struct sample_choice choice)
{
	static const uint32_t ioctls[] = { IB_USER_MAD_ENABLE_PKEY, IB_USER_MAD_REGISTER_AGENT,
					   IB_USER_MAD_REGISTER_AGENT2,
					   IB_USER_MAD_UNREGISTER_AGENT };
	const uint32_t call = choice.variant % (UMAD_IOCTL + 1);

	return (struct umad_request){ .call = call,
				      .count = call == UMAD_IOCTL ? ONE_OF(ioctls, choice.other) :
								    2U * choice.other };
}

/* Those that make or change an object. */
static void sample_object(struct request *request, const struct hca *hca,
			  struct sample_choice choice)
{
	const struct qp *peer = qp_by_number(hca, FIRST_QPN + choice.other);
	const struct ibv_ah_attr address = { .dlid = 1, .port_num = 1 };
	const uint32_t handle = choice.handle,
		       optional = choice.other ? choice.other - 1U : NO_HANDLE;

	switch (request->op) {
	case OP_REG_MR:
	case OP_CHANGE_MR:
		request->mr = (struct mr_request){ handle, choice.variant, .length = BUFFER_SIZE,
						   .dm = optional };
		break;
	case OP_ALLOC_MW:
		request->mw = (struct mw_request){ handle, choice.variant };
		break;
	case OP_CREATE_AH:
		request->ah = (struct ah_request){ .attr = address, .pd = handle };
		break;
	case OP_OPEN_XRCD:
		request->open_flags = (uint32_t)choice.variant << 6;
		break;
	case OP_CREATE_SRQ:
		request->srq =
			(struct srq_request){ { END_DEPTH, 1, 0 }, handle, optional, handle };
		break;
	case OP_MODIFY_SRQ:
		request->modify_srq = (struct modify_srq_request){ { choice.other, 1, 1 },
								   .mask = choice.variant };
		break;
	case OP_ATTACH_MULTICAST:
	case OP_DETACH_MULTICAST:
		request->multicast =
			(struct multicast_request){ { .raw = { 0xff, choice.other } }, 0xc001 };
		break;
	case OP_CREATE_CQ:
	case OP_RESIZE_CQ:
		request->cq = (struct cq_request){ choice.variant, .channel = optional };
		break;
	case OP_CREATE_QP:
		request->qp = (struct qp_request){ handle,
						   handle,
						   handle,
						   optional,
						   .type = ONE_OF(qp_types, choice.variant),
						   .cap = { END_DEPTH, END_DEPTH, 1, 1, 0 } };
		break;
	case OP_MODIFY_QP:
		if (peer)
			request->modify_qp = transition_to(
				choice.variant % 8, ONE_OF(qp_types, choice.variant / 8), peer);
		break;
	case OP_ROUTE:
		request->destination =
			(struct destination){ address, FIRST_QPN + choice.other, END_QKEY };
		break;
	default:
		/* An object's kind, a length, a moderation or a trace's kind. */
		request->kind = choice.variant | (uint32_t)choice.other << 16;
	}
}

void sample_request(struct command_request *message, const struct hca *hca,
		    struct sample_choice choice)
{
	struct request *request = &message->request;

	memset(message, 0, sizeof(*message));
	request->version = PROTOCOL_VERSION;
	request->op = choice.op % (OP_COUNT + 1);
	request->handle = choice.handle;
	switch (request->op) {
	case OP_COMMAND:
		snprintf(message->text, sizeof(message->text), "%s",
			 ONE_OF(commands, choice.variant));
		break;
	case OP_SYSFS:
		request->sysfs.flags = choice.other;
		snprintf(message->text, sizeof(message->text), "%s", ONE_OF(paths, choice.variant));
		/* fallthrough */
	case OP_FACTS:
	case OP_LIST_DEVICES:
	case OP_CM_OPEN:
		snprintf(request->node.name, sizeof(request->node.name), "%s",
			 choice.handle ? "far" : "");
		break;
	case OP_START_TRACE:
		snprintf(message->text, sizeof(message->text), "%s", ONE_OF(paths, choice.variant));
		request->trace.kind = choice.handle % (TRACE_KINDS + 1);
		break;
	case OP_DESCRIBE_SITE:
		request->site =
			(struct site_request){ .address = choice.other,
					       .place.source = { "a.c:1", "main", choice.handle } };
		break;
	case OP_ATTACH:
		strcpy(request->attach.name, SAMPLE_PROGRAM);
		break;
	case OP_OPEN_DEVICE:
		request->length = ARENA_SIZE >> choice.variant % 64;
		break;
	case OP_JUDGE_CALL:
		request->call = (struct call_request){
			SAMPLE_PROGRAM, .call = choice.variant, .device = choice.handle,
			.origin = { .address = choice.other, .outer = choice.handle }
		};
		break;
	case OP_LOG:
	case OP_FINDING:
		request->entry = (struct log_entry){ choice.variant, .name = "mtu-mismatch",
						     .what = "it", .why = "so" };
		break;
	case OP_UMAD_OPEN:
		request->umad_open = (struct umad_open_request){
			.port = choice.handle * MAX_PORTS + choice.other,
			.is_issm = choice.variant & 1,
			.flags = O_RDWR | (choice.variant & 2 ? O_NONBLOCK : 0),
		};
		break;
	case OP_UMAD_CALL:
		request->umad = sample_umad(choice);
		break;
	case OP_CM_COMMAND:
		sample_cm(&request->cm, choice);
		break;
	default:
		sample_object(request, hca, choice);
	}
}

static int sample_script(struct sample_choice choice)
{
	char records[256];
	const int length = snprintf(records, sizeof(records), "a%c%s%cb%c%s", '\0',
				    ONE_OF(commands, choice.variant), '\0', '\0',
				    ONE_OF(commands, choice.other));

	/* The last record may lack its end. */
	return file_holding(records, (size_t)length + !choice.handle);
}

struct fd_bundle sample_descriptors(struct sample_choice choice)
{
	switch (choice.op % (OP_COUNT + 1)) {
	case OP_ATTACH:
		return attach_descriptors();
	case OP_OPEN_DEVICE:
		return (struct fd_bundle){ 1, { new_tokens() } };
	case OP_CREATE_CHANNEL:
		return (struct fd_bundle){ 2, { new_tokens(), new_tokens() } };
	case OP_SCRIPT:
	case OP_START_TRACE:
	case OP_OPEN_XRCD:
		return (struct fd_bundle){ 1, { sample_script(choice) } };
	default:
		return (struct fd_bundle){ 0 };
	}
}
