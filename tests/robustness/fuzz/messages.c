// SPDX-License-Identifier: MIT
/* Two connections send what they like on the socket, while bystanders go about their business. */
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/robustness/fuzz/support/bystander.h"
#include "tests/robustness/fuzz/support/samples.h"
#include "tests/robustness/fuzz/support/target.h"

#define MOST_STEPS 64
#define BODY offsetof(struct request, node)

enum step_flag {
	SECOND_SOCKET = 1 << 0,
	SECOND_PLACE = 1 << 1, /* of a context or a channel: to use, or to keep a new one in */
	UNREAD = 1 << 2,       /* the reply stays in the socket for now */
	ODD_LENGTH = 1 << 3,
	REDIAL = 1 << 4, /* these three come first */
	WAIT = 1 << 5,
	POST = 1 << 6,
};

enum descriptor_kind {
	AS_IT_SHOULD_BE,
	NO_MORE,
	TOKENS,
	BLOCKING_TOKENS,
	PIPE_TO_READ,
	PIPE_TO_WRITE,
	OWN_SOCKET,
	FOLDER,
	DESCRIPTOR_KINDS,
};

/* A request is a sample with a few words changed. */
struct step {
	struct sample_choice choice;
	uint8_t flags;
	uint8_t descriptors[ENDPOINT_MAX_FDS];
	uint16_t length;
	struct {
		uint16_t place; /* counted from 1 at the body's start, and round to the head */
		uint8_t width;	/* less 1 */
		uint32_t value;
	} __attribute__((packed)) patches[3];
} __attribute__((packed));

struct rogue {
	struct stage *stage;
	const struct bystanders *bystanders;
	int sockets[2];
	struct {
		uint32_t id;
		uint64_t secret;
	} contexts[2];
	struct {
		int fd;
		struct cm_channel_name name;
		struct umad_file_name umad_name;
	} channels[2]; /* or umad files */
	struct ibv_sge buffer;
};

static int wrong_descriptor(const struct rogue *rogue, enum descriptor_kind kind)
{
	int ends[2];

	if (kind == TOKENS || kind == BLOCKING_TOKENS)
		return eventfd(0, kind == TOKENS ? EFD_NONBLOCK : 0);
	if (kind == OWN_SOCKET || kind == FOLDER)
		return dup(kind == FOLDER ? rogue->stage->service.sysfs_folder : rogue->sockets[0]);
	REQUIRE(!pipe(ends));
	close(ends[kind == PIPE_TO_READ]);
	return ends[kind == PIPE_TO_WRITE];
}

static struct fd_bundle descriptors_of(const struct rogue *rogue, const struct step *step)
{
	struct fd_bundle proper = sample_descriptors(step->choice), fds = { 0 };

	for (; fds.count < ENDPOINT_MAX_FDS; fds.count++) {
		const enum descriptor_kind kind = step->descriptors[fds.count] % DESCRIPTOR_KINDS;

		if (kind == NO_MORE || (kind == AS_IT_SHOULD_BE && fds.count >= proper.count))
			break;
		fds.fd[fds.count] = kind == AS_IT_SHOULD_BE ? fd_bundle_take(&proper, fds.count) :
							      wrong_descriptor(rogue, kind);
	}
	fd_bundle_close(&proper);
	return fds;
}

static void patch(struct command_request *message, const struct step *step)
{
	/* With the text of a command, a client may rightly break the fabric. */
	const size_t size = sizeof(struct request) + (message->request.op == OP_COMMAND ? 0 : 64);
	const uint32_t op = message->request.op;

	for (size_t i = 0; i < ARRAY_SIZE(step->patches); i++) {
		const uint32_t value = step->patches[i].value;

		for (unsigned int at = 0; step->patches[i].place && at <= step->patches[i].width;
		     at++)
			((uint8_t *)message)[(BODY + step->patches[i].place - 1 + at) % size] =
				(uint8_t)(value >> at % sizeof(value) * CHAR_BIT);
	}
	message->request.op = op;
}

static void keep_within_rights(const struct rogue *rogue, struct request *request)
{
	uint32_t *peer = &request->modify_qp.attr.dest_qp_num;

	/* A cookie that matched would let the HCA write to the fuzzer by its PID. */
	if (request->op == OP_ATTACH)
		request->attach.memory.cookie_address = 0;
	/* As on a card, a QP that is aimed at another's can break that connection. */
	for (size_t i = 0; request->op == OP_MODIFY_QP && i < 2; i++) {
		if ((*peer & MULTICAST_QPN) == rogue->bystanders->ends[i].qp->number)
			*peer = MAX_QPN;
	}
}

static void keep_channel(struct rogue *rogue, unsigned int place, int fd)
{
	struct sockaddr_un address;
	socklen_t size = sizeof(address);

	REQUIRE(!getsockname(fd, (struct sockaddr *)&address, &size));
	close(rogue->channels[place].fd);
	rogue->channels[place].fd = fd;
	memcpy(&rogue->channels[place].name, address.sun_path + sizeof(CM_CHANNEL_PREFIX) - 1,
	       sizeof(struct cm_channel_name));
	memcpy(&rogue->channels[place].umad_name, address.sun_path + sizeof(UMAD_FILE_PREFIX) - 1,
	       sizeof(struct umad_file_name));
}

/* Returns how many there were. The last is in @reply and @fds. */
static unsigned int read_replies(int socket, struct reply *reply, struct fd_bundle *fds)
{
	unsigned int count = 0;
	struct fd_bundle next;
	ssize_t length;

	while ((length = endpoint_receive(socket, reply, sizeof(*reply), &next)) > 0) {
		REQUIRE(length == sizeof(*reply) && reply->error >= 0);
		fd_bundle_close(fds);
		*fds = next;
		count++;
	}
	return count;
}

static void send_request(struct rogue *rogue, int socket, const struct step *step)
{
	const unsigned int place = !!(step->flags & SECOND_PLACE);
	struct fd_bundle fds = descriptors_of(rogue, step);
	struct command_request message;
	struct request *request = &message.request;
	struct reply reply;
	size_t length;

	sample_request(&message, rogue->stage->service.hca, step->choice);
	request->context = rogue->contexts[place].id;
	request->secret = rogue->contexts[place].secret;
	if (request->op == OP_CM_COMMAND) {
		request->cm.channel = rogue->channels[place].name;
		if (request->cm.code == RDMA_USER_CM_CMD_MIGRATE_ID)
			request->cm.command.migrate.from = rogue->channels[!place].name;
	}
	if (request->op == OP_UMAD_CALL)
		request->umad.file = rogue->channels[place].umad_name;
	patch(&message, step);
	keep_within_rights(rogue, request);
	length = sizeof(*request) + strlen(message.text);
	/* A command that is cut short may lose the match that spares the bystanders. */
	if ((step->flags & ODD_LENGTH) &&
	    (request->op != OP_COMMAND || step->length <= sizeof(*request)))
		length = step->length % (sizeof(message) + 1);
	endpoint_send(socket, &message, length, &fds);
	fd_bundle_close(&fds);
	stage_run(rogue->stage);
	if (!(step->flags & UNREAD) && read_replies(socket, &reply, &fds) == 1 && !reply.error &&
	    fds.count) {
		if (request->op == OP_OPEN_DEVICE) {
			rogue->contexts[place].id = reply.handle;
			rogue->contexts[place].secret = reply.secret;
		} else if ((request->op == OP_CM_OPEN || request->op == OP_UMAD_OPEN) &&
			   fcntl(fds.fd[0], F_GET_SEALS) < 0 && fds.count == 1) {
			keep_channel(rogue, place, fd_bundle_take(&fds, 0));
		}
	}
	fd_bundle_close(&fds);
}

/* So that the objects are put to work, however they were made. */
static void post(const struct rogue *rogue, const struct step *step)
{
	const struct context *context =
		table_get(&rogue->stage->service.hca->contexts,
			  rogue->contexts[!!(step->flags & SECOND_PLACE)].id);
	const struct end end = { context ? object_find(context, OBJECT_QP, step->choice.handle) :
					   NULL,
				 .buffer = rogue->buffer };

	if (!end.qp)
		return;
	if (end.qp->receives.max_sge && end.qp->transport != TRANSPORT_XRC)
		end_post_receive(&end);
	if (end.qp->attr.cap.max_send_sge) {
		end_post(&end, &end, step->length % (WR_ATOMIC_WRITE + 1), sizeof(uint64_t));
		end_ring_doorbell(&end);
	}
}

static void take_step(struct rogue *rogue, const struct step *step)
{
	int *socket = &rogue->sockets[step->flags & SECOND_SOCKET];

	if (step->flags & REDIAL) {
		close(*socket);
		*socket = stage_connect(rogue->stage);
	}
	if (step->flags & WAIT)
		stage_wait(rogue->stage, 4);
	if (step->flags & POST)
		post(rogue, step);
	send_request(rogue, *socket, step);
}

/* Its QPs 0 and 1 are connected, and 2 takes datagrams. The second socket has not attached. */
static void rogue_open(struct rogue *rogue, const struct bystanders *bystanders)
{
	struct program program;
	struct end ends[3];

	program_open(&program, bystanders->stage, SAMPLE_PROGRAM, FIRST_DEVICE);
	for (unsigned int i = 0; i < ARRAY_SIZE(ends); i++)
		ends[i] = end_open(&program, i < 2 ? IBV_QPT_RC : IBV_QPT_UD, i == 1);
	ends_connect(&ends[0], &ends[1]);
	ends_connect(&ends[2], &ends[2]);
	close(program.memory);
	*rogue = (struct rogue){
		.stage = bystanders->stage,
		.bystanders = bystanders,
		.sockets = { program.socket, stage_connect(bystanders->stage) },
		.channels = { { .fd = -1 }, { .fd = -1 } },
		.buffer = ends[0].buffer,
	};
	for (unsigned int i = 0; i < ARRAY_SIZE(rogue->contexts); i++) {
		rogue->contexts[i].id = program.context->id;
		rogue->contexts[i].secret = program.context->secret;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct step *steps = (const struct step *)data;
	struct bystanders bystanders;
	struct stage stage;
	struct rogue rogue;

	stage_open(&stage, NULL);
	bystanders_open(&bystanders, &stage);
	rogue_open(&rogue, &bystanders);
	for (size_t i = 0; i < size / sizeof(*steps) && i < MOST_STEPS; i++)
		take_step(&rogue, &steps[i]);
	stage_check_reports(&stage);
	bystanders_check(&bystanders);
	for (unsigned int i = 0; i < 2; i++) {
		close(rogue.sockets[i]);
		close(rogue.channels[i].fd);
	}
	stage_run(&stage);
	bystanders_check(&bystanders);
	bystanders_close(&bystanders);
	stage_close(&stage);
	return 0;
}

#define ASK(name, ...)                                    \
	{                                                 \
		.choice = {.op = OP_##name, __VA_ARGS__ } \
	}
#define ASK_WITH(how, name, ...)                                           \
	{                                                                  \
		.choice = { .op = OP_##name, __VA_ARGS__ }, .flags = (how) \
	}
#define CM(name, id, more) ASK(CM_COMMAND, id, RDMA_USER_CM_CMD_##name, more)
#define PATCHED(name, member, number)                                              \
	{                                                                          \
		.choice.op = OP_##name, .flags = SECOND_SOCKET, .patches = {       \
			{ offsetof(struct request, member) - BODY + 1, 3, number } \
		}                                                                  \
	}

static void seed_connection(const char *name, uint8_t service)
{
	SEED(name, ASK(CM_OPEN), CM(CREATE_ID, 0, service), CM(BIND, 0, service), CM(LISTEN, 0, 0),
	     ASK(LIST_LISTENERS), CM(CREATE_ID, 0, service), CM(SET_OPTION, 1, 0),
	     CM(RESOLVE_ADDR, 1, service), CM(RESOLVE_ROUTE, 1, 0), CM(QUERY, 1, 1),
	     CM(CONNECT, 1, 0), CM(GET_EVENT, 0, 0), CM(GET_EVENT, 0, 0), CM(GET_EVENT, 0, 0),
	     CM(INIT_QP_ATTR, 2, IBV_QPS_RTR), CM(ACCEPT, 2, 0), CM(ACCEPT, 1, 128),
	     CM(JOIN_MCAST, 1, service), CM(LEAVE_MCAST, 0, 0), ASK_WITH(SECOND_PLACE, CM_OPEN),
	     ASK_WITH(SECOND_PLACE, CM_COMMAND, 1, RDMA_USER_CM_CMD_MIGRATE_ID),
	     CM(DISCONNECT, 2, 0), CM(REJECT, 2, 0), CM(DESTROY_ID, 0, 0));
}

void make_seeds(void)
{
	for (unsigned int op = 0; op < OP_COUNT; op++)
		SEED(numbered("op", op), { .choice = { op, 1, 1, 0 } },
		     { .choice = { op, 2, 2, 1 }, .flags = POST | WAIT });
	for (unsigned int code = 0; code < CM_KERNEL_CODES + CM_OWN_CODES; code++)
		SEED(numbered("cm", code), ASK(CM_OPEN), CM(CREATE_ID, 0, 1),
		     CM(RESOLVE_ADDR, 0, 1), ASK(CM_COMMAND, 0, code, 1), ASK(COMMAND, 0, 12));
	for (unsigned int path = 0; path < 17; path++)
		SEED(numbered("sysfs", path), ASK(SYSFS, 0, path, SYSFS_LIST),
		     ASK(SYSFS, 1, path, SYSFS_LIST | SYSFS_FOLLOW | SYSFS_WITH_HOST));
	seed_connection("stream", 0);
	seed_connection("datagram", 1);
	seed_connection("native", 2);
	SEED("umad", ASK(UMAD_OPEN), ASK(UMAD_CALL, 0, UMAD_IOCTL, 0),
	     ASK(UMAD_CALL, 0, UMAD_IOCTL, 1), ASK(UMAD_CALL, 0, UMAD_WRITE, 160),
	     ASK(UMAD_CALL, 0, UMAD_READ, 160), ASK(UMAD_CALL, 0, UMAD_IOCTL, 3));
	SEED("issm", ASK(UMAD_OPEN, 1, 1), ASK_WITH(SECOND_PLACE, UMAD_OPEN, 1, 1),
	     ASK(UMAD_OPEN, 1, 3), ASK(UMAD_OPEN, 2), ASK(UMAD_CALL, 0, UMAD_IOCTL, 2),
	     ASK(COMMAND, 0, 12), ASK(UMAD_CALL, 0, UMAD_READ, 160));
	SEED("service", ASK(CM_OPEN), CM(CREATE_ID, 0, 2), CM(BIND, 0, 2),
	     ASK(CM_COMMAND, 0, CM_RESOLVE_IB_SERVICE), ASK(CM_COMMAND, 0, CM_WRITE_EVENT),
	     CM(QUERY, 0, CM_QUERY_IB_SERVICE), CM(QUERY_ROUTE, 0, 0), CM(GET_EVENT, 0, 0),
	     CM(DESTROY_ID, 0, 0));
	SEED("child", PATCHED(ATTACH, attach.name, 0x1b22ff), ASK_WITH(SECOND_SOCKET, REG_MR, 0, 1),
	     ASK_WITH(SECOND_SOCKET | SECOND_PLACE, OPEN_DEVICE, ROCE_DEVICE),
	     ASK_WITH(SECOND_PLACE, ALLOC_PD), ASK_WITH(SECOND_PLACE, LOG),
	     ASK_WITH(SECOND_SOCKET | REDIAL, FACTS), ASK(CHANGE_MR, 3));
	SEED("lifetime", ASK(CREATE_QP), ASK(MODIFY_QP, 3, IBV_QPS_INIT, 5),
	     ASK(MODIFY_QP, 3, IBV_QPS_RTR, 5), ASK(MODIFY_QP, 3, IBV_QPS_RTS, 5), ASK(ROUTE, 3),
	     ASK_WITH(POST, DESCRIBE_ENDS, 3), ASK(DESTROY, 3, OBJECT_QP),
	     ASK(RELEASE, 3, OBJECT_QP), ASK(CLOSE_DEVICE));
	SEED("xrc", ASK(OPEN_XRCD, 1, 1), ASK(CREATE_SRQ, 0, 0, 1), ASK(CREATE_QP, 0, 3),
	     ASK(CREATE_QP, 0, 4), ASK(MODIFY_QP, 4, IBV_QPS_INIT, 5),
	     ASK(MODIFY_QP, 4, IBV_QPS_RTR, 5), ASK(QUERY_QP, 4), ASK(DESTROY, 4, OBJECT_QP),
	     ASK(DESTROY, 0, OBJECT_XRCD));
	SEED("findings", ASK(COMMAND, 0, 6), ASK(FINDING, 0, ENTRY_ERROR), ASK(LOG), ASK(LOG),
	     ASK(TELL_COUNTS));
	SEED("traces", ASK(START_TRACE), ASK(START_TRACE, 1), ASK_WITH(POST, SCRIPT, 0, 1, 7),
	     ASK_WITH(WAIT, VERDICT), ASK(END_TRACES));
}
