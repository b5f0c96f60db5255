// SPDX-License-Identifier: MIT
/* The commands that librdmacm writes to its channel. */
#include "emulator/cm/cm.h"

#include "emulator/cm/binding.h"
#include "emulator/cm/early.h"
#include "emulator/cm/event.h"
#include "emulator/cm/handshake.h"
#include "emulator/cm/id.h"
#include "emulator/cm/multicast.h"
#include "emulator/cm/resolve.h"

struct cm_call {
	struct cm_channel *channel;
	struct cm_id *id;
	const union cm_command *command;
	struct cm_reply *reply;
	struct thread_name caller;
};

static int reply_with_number(struct cm_call *call, uint32_t number)
{
	call->reply->response.number = number;
	call->reply->length = sizeof(number);
	return 0;
}

static int create_id(struct cm_call *call)
{
	const struct rdma_ucm_create_id *command = &call->command->create;
	enum ibv_qp_type type;
	struct cm_id *id;

	if (command->ps == RDMA_PS_TCP)
		type = IBV_QPT_RC;
	else if (command->ps == RDMA_PS_UDP || command->ps == RDMA_PS_IPOIB)
		type = IBV_QPT_UD;
	else if (command->ps == RDMA_PS_IB)
		type = command->qp_type;
	else
		return EINVAL;
	id = cm_id_create(call->channel, command->ps, type);
	if (!id)
		return table_is_full(&call->channel->cm->ids, MAX_CM_IDS) ? EDQUOT : ENOMEM;
	id->user_id = command->uid;
	return reply_with_number(call, id->handle);
}

/* An unread request's id is not yet the program's. */
static struct cm_id *find_id(const struct cm_channel *channel, uint32_t handle)
{
	struct cm_id *id = table_get(&channel->cm->ids, handle);

	return id && id->channel == channel && !list_is_empty(&id->channel_link) ? id : NULL;
}

static int destroy_id(struct cm_call *call)
{
	struct cm_id *id = find_id(call->channel, call->command->destroy.id);

	if (!id)
		return ENOENT;
	reply_with_number(call, id->events_reported);
	cm_id_destroy(id);
	return 0;
}

static int get_event(struct cm_call *call)
{
	call->reply->length = sizeof(call->reply->response.event);
	return cm_event_take(call->channel, &call->reply->response.event);
}

static int leave_group(struct cm_call *call)
{
	struct cm_membership *membership =
		table_get(&call->channel->cm->memberships, call->command->destroy.id);

	if (!membership || membership->id->channel != call->channel)
		return ENOENT;
	reply_with_number(call, membership->events_reported);
	cm_leave(membership);
	return 0;
}

/* It is written to the channel that the id moves to. */
static int migrate(struct cm_call *call)
{
	struct cm_channel *from = cm_channel_find(call->channel->cm, &call->command->migrate.from);
	struct cm_id *id = from ? find_id(from, call->command->migrate.id.id) : NULL;
	struct cm_channel *to = call->channel;

	call->channel = from;
	if (!id)
		return from ? ENOENT : EINVAL;
	if (strcmp(from->node, to->node) != 0)
		return EINVAL;
	if (from != to)
		cm_id_migrate(id, to);
	return reply_with_number(call, id->events_reported);
}

static int bind_address(struct cm_call *call)
{
	const struct rdma_ucm_bind *command = &call->command->bind;
	struct cm_address address;

	if (command->reserved || !cm_address_read(&address, &command->addr, command->addr_size))
		return EINVAL;
	return cm_bind(call->id, &address);
}

static int locate(struct cm_call *call)
{
	const struct rdma_ucm_bind *command = &call->command->bind;
	struct cm_address address;

	if (!cm_address_read(&address, &command->addr, command->addr_size))
		return EINVAL;
	call->reply->response.location =
		(struct cm_location){ cm_address_classify(call->channel->cm->hca, &address),
				      address.port };
	call->reply->length = sizeof(struct cm_location);
	return 0;
}

static int take_bind_back(struct cm_call *call)
{
	if (call->id->state != ID_BOUND || call->id->port)
		return EINVAL;
	cm_unbind(call->id);
	call->id->source = (struct cm_address){ 0 };
	call->id->state = ID_IDLE;
	return 0;
}

static int set_aside(struct cm_call *call)
{
	if (call->id->state != ID_IDLE && take_bind_back(call))
		return EINVAL;
	call->id->state = ID_SET_ASIDE;
	return 0;
}

static int check_listen(struct cm_call *call)
{
	return cm_check_listen(call->id);
}

static int start_listening(struct cm_call *call)
{
	const int error = cm_listen(call->id, call->command->listen.backlog);

	if (!error)
		cm_settle_early(call->id->cm, call->caller);
	return error;
}

static int resolve_address(struct cm_call *call)
{
	const struct rdma_ucm_resolve_addr *command = &call->command->resolve_addr;
	struct cm_address source, destination;

	if (command->reserved ||
	    (command->src_size &&
	     !cm_address_read(&source, &command->src_addr, command->src_size)) ||
	    !cm_address_read(&destination, &command->dst_addr, command->dst_size))
		return EINVAL;
	return cm_resolve_address(call->id, command->src_size ? &source : NULL, &destination,
				  command->timeout_ms);
}

static int resolve_route(struct cm_call *call)
{
	return cm_resolve_route(call->id, call->command->resolve_route.timeout_ms);
}

static int resolve_service(struct cm_call *call)
{
	return cm_resolve_service(call->id, &call->command->resolve_service);
}

static int write_event(struct cm_call *call)
{
	return cm_event_write(call->id, &call->command->write_event);
}

static int query_route(struct cm_call *call)
{
	call->reply->response.route = cm_query_route(call->id);
	call->reply->length = sizeof(call->reply->response.route);
	return 0;
}

static int query(struct cm_call *call)
{
	if (call->command->query.option == CM_QUERY_IB_SERVICE)
		return cm_query_service(call->id, call->command->query_service.index, call->reply);
	return cm_query(call->id, call->command->query.option, call->reply);
}

static int query_qp_attr(struct cm_call *call)
{
	call->reply->length = sizeof(call->reply->response.qp_attr);
	return cm_query_qp_attr(call->id, call->command->qp_attr.qp_state,
				&call->reply->response.qp_attr);
}

static int start_connecting(struct cm_call *call)
{
	call->id->connector = call->caller;
	return cm_connect(call->id, &call->command->connect.conn_param);
}

static int accept_peer(struct cm_call *call)
{
	const struct rdma_ucm_accept *command = &call->command->accept;
	int error = cm_accept(call->id, &command->conn_param);

	if (!error && command->conn_param.valid)
		call->id->user_id = command->uid;
	return error;
}

static int reject_peer(struct cm_call *call)
{
	return cm_reject(call->id, &call->command->reject);
}

static int disconnect(struct cm_call *call)
{
	return cm_disconnect(call->id);
}

static int notify(struct cm_call *call)
{
	return cm_notify(call->id, call->command->notify.event);
}

static int join_group(struct cm_call *call)
{
	const struct rdma_ucm_join_mcast *command = &call->command->join;
	struct cm_membership *membership;
	struct cm_address address;
	int error;

	if (command->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED ||
	    !cm_address_read(&address, &command->addr, command->addr_size))
		return EINVAL;
	error = cm_join(call->id, &address, command->uid,
			command->join_flags == RDMA_MC_JOIN_FLAG_FULLMEMBER ? JOIN_FULL :
									      JOIN_SEND_ONLY_FULL,
			&membership);
	return error ? error : reply_with_number(call, membership->handle);
}

static int set_id_option(struct cm_id *id, const union cm_command *command)
{
	const bool is_byte = command->option.set.optlen == sizeof(command->option.byte);
	const bool is_flag = command->option.set.optlen == sizeof(command->option.flag);

	switch (command->option.set.optname) {
	case RDMA_OPTION_ID_TOS:
		if (!is_byte)
			return EINVAL;
		id->type_of_service = command->option.byte;
		return 0;
	case RDMA_OPTION_ID_REUSEADDR:
		if (!is_flag ||
		    (command->option.flag ? id->state == ID_LISTENING : id->state != ID_IDLE))
			return EINVAL;
		id->reuses_address = command->option.flag;
		return 0;
	case RDMA_OPTION_ID_AFONLY:
		if (!is_flag || (id->state != ID_IDLE && id->state != ID_BOUND))
			return EINVAL;
		id->family_only = (int8_t) !!command->option.flag;
		return 0;
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		if (!is_byte || !qp_type_has(id->qp_type, QP_RELIABLE_REQUESTER))
			return EINVAL;
		id->ack_timeout = command->option.byte;
		return 0;
	default:
		return ENOSYS;
	}
}

static int set_option(struct cm_call *call)
{
	const struct rdma_ucm_set_option *option = &call->command->option.set;

	if (option->level == RDMA_OPTION_ID)
		return set_id_option(call->id, call->command);
	if (option->level != RDMA_OPTION_IB || option->optname != RDMA_OPTION_IB_PATH)
		return ENOSYS;
	if (option->optlen % sizeof(struct ib_path_rec_data))
		return EINVAL;
	return cm_set_route(call->id, &call->command->option.path);
}

typedef int command_handler(struct cm_call *call);

/* The *_IP commands arrive in their newer forms. Linux has no GET_OPTION either. */
static command_handler *const handlers[] = {
	[RDMA_USER_CM_CMD_CREATE_ID] = create_id,
	[RDMA_USER_CM_CMD_DESTROY_ID] = destroy_id,
	[RDMA_USER_CM_CMD_GET_EVENT] = get_event,
	[RDMA_USER_CM_CMD_LEAVE_MCAST] = leave_group,
	[RDMA_USER_CM_CMD_MIGRATE_ID] = migrate,
	[RDMA_USER_CM_CMD_BIND] = bind_address,
	[RDMA_USER_CM_CMD_LISTEN] = start_listening,
	[RDMA_USER_CM_CMD_RESOLVE_ADDR] = resolve_address,
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = resolve_route,
	[RDMA_USER_CM_CMD_QUERY] = query,
	[RDMA_USER_CM_CMD_QUERY_ROUTE] = query_route,
	[RDMA_USER_CM_CMD_INIT_QP_ATTR] = query_qp_attr,
	[RDMA_USER_CM_CMD_CONNECT] = start_connecting,
	[RDMA_USER_CM_CMD_ACCEPT] = accept_peer,
	[RDMA_USER_CM_CMD_REJECT] = reject_peer,
	[RDMA_USER_CM_CMD_DISCONNECT] = disconnect,
	[RDMA_USER_CM_CMD_NOTIFY] = notify,
	[RDMA_USER_CM_CMD_JOIN_MCAST] = join_group,
	[RDMA_USER_CM_CMD_SET_OPTION] = set_option,
	[CM_RESOLVE_IB_SERVICE] = resolve_service,
	[CM_WRITE_EVENT] = write_event,
};

/* In the order of enum cm_own_code. */
static command_handler *const own_handlers[] = { locate, take_bind_back, check_listen, set_aside };

static int dispatch(struct cm_call *call, uint32_t code)
{
	const uint32_t *handle = cm_command_id(code, (union cm_command *)call->command);
	command_handler *handler;

	if (code < ARRAY_SIZE(handlers))
		handler = handlers[code];
	else if (code - CM_FIRST_OWN_CODE < ARRAY_SIZE(own_handlers))
		handler = own_handlers[code - CM_FIRST_OWN_CODE];
	else
		return EINVAL;
	if (!handler)
		return ENOSYS;
	if (handle) {
		call->id = find_id(call->channel, *handle);
		if (!call->id)
			return ENOENT;
		if (call->id->state == ID_DEVICE_REMOVED)
			return ENXIO;
	}
	return handler(call);
}

int cm_execute(struct cm *cm, uint64_t pid_namespace, const struct cm_request *request,
	       struct cm_reply *reply)
{
	struct cm_call call = {
		.channel = cm_channel_find(cm, &request->channel),
		.command = &request->command,
		.reply = reply,
		.caller = { pid_namespace, request->thread },
	};
	int error = call.channel ? dispatch(&call, request->code) : EBADF;

	/* Whatever it sent has had its effect when the call returns. */
	fabric_drain(&cm->hca->fabric);
	if (call.channel)
		reply->stale_tokens = cm_channel_recall_tokens(call.channel);
	return error;
}
