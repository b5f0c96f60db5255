// SPDX-License-Identifier: MIT
#include "kmod-config/rxe_link.h"

#include <errno.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>

#define PORT_STATE_ACTIVE 4
#define ONLY_PORT 1

struct exchange {
	/* Gets each reply's attributes, by type. Returns 0 or an errno value. */
	int (*take)(struct nlattr **attributes, void *context);
	void *context;
	int error;
};

static int take_reply(struct nl_msg *message, void *argument)
{
	struct nlattr *attributes[RDMA_NLDEV_ATTR_MAX];
	struct exchange *exchange = argument;

	if (nlmsg_parse(nlmsg_hdr(message), 0, attributes, RDMA_NLDEV_ATTR_MAX - 1, NULL))
		exchange->error = EBADMSG;
	if (!exchange->error && exchange->take)
		exchange->error = exchange->take(attributes, exchange->context);
	return NL_OK;
}

/* libnl's own codes merge errors that mean different things here. */
static int take_error(struct sockaddr_nl *sender, struct nlmsgerr *error, void *argument)
{
	(void)sender;
	((struct exchange *)argument)->error = -error->error;
	return NL_STOP;
}

static struct nl_msg *request_for(enum rdma_nldev_command command, int flags)
{
	return nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags);
}

/* Frees @request. A request without @take is answered by an acknowledgement alone. */
static int ask_kernel(struct nl_msg *request, int (*take)(struct nlattr **, void *), void *context)
{
	struct exchange exchange = { take, context, 0 };
	struct nl_sock *socket = nl_socket_alloc();

	if (!socket) {
		nlmsg_free(request);
		return ENOMEM;
	}
	if (take)
		nl_socket_disable_auto_ack(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, take_reply, &exchange);
	nl_socket_modify_err_cb(socket, NL_CB_CUSTOM, take_error, &exchange);
	errno = 0;
	if ((nl_connect(socket, NETLINK_RDMA) || nl_send_auto(socket, request) < 0 ||
	     nl_recvmsgs_default(socket)) &&
	    !exchange.error)
		exchange.error = errno ? errno : EIO;
	nlmsg_free(request);
	nl_socket_free(socket);
	return exchange.error;
}

/* NULL if memory ran out. Attributes as small as ours always fit in a message. */
static struct nl_msg *request_about(const struct rdma_link *link, enum rdma_nldev_command command)
{
	struct nl_msg *request = request_for(command, 0);

	if (request)
		nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, link->index);
	return request;
}

static int take_device(struct nlattr **attributes, void *context)
{
	struct rdma_links *list = context;
	struct rdma_link *links, link = { 0 };

	if (!attributes[RDMA_NLDEV_ATTR_DEV_INDEX] || !attributes[RDMA_NLDEV_ATTR_DEV_NAME])
		return EBADMSG;
	link.index = nla_get_u32(attributes[RDMA_NLDEV_ATTR_DEV_INDEX]);
	nla_strlcpy(link.name, attributes[RDMA_NLDEV_ATTR_DEV_NAME], sizeof(link.name));
	links = reallocarray(list->links, list->count + 1, sizeof(link));
	if (!links)
		return ENOMEM;
	links[list->count++] = link;
	list->links = links;
	return 0;
}

static int take_driver(struct nlattr **attributes, void *context)
{
	const struct nlattr *driver = attributes[RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID];

	((struct rdma_link *)context)->is_rxe = driver && nla_get_u32(driver) == RDMA_DRIVER_RXE;
	return 0;
}

static int take_port(struct nlattr **attributes, void *context)
{
	const struct nlattr *state = attributes[RDMA_NLDEV_ATTR_PORT_STATE];
	struct rdma_link *link = context;

	link->active = state && nla_get_u8(state) == PORT_STATE_ACTIVE;
	if (attributes[RDMA_NLDEV_ATTR_NDEV_NAME])
		nla_strlcpy(link->netdev, attributes[RDMA_NLDEV_ATTR_NDEV_NAME],
			    sizeof(link->netdev));
	return 0;
}

/* A device can have any name, so only its driver tells what it is. */
static int describe(struct rdma_link *link)
{
	struct nl_msg *request = request_about(link, RDMA_NLDEV_CMD_GET_CHARDEV);
	int error;

	if (!request)
		return ENOMEM;
	nla_put_string(request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs");
	error = ask_kernel(request, take_driver, link);
	if (error || !link->is_rxe)
		return error;
	request = request_about(link, RDMA_NLDEV_CMD_PORT_GET);
	if (!request)
		return ENOMEM;
	nla_put_u32(request, RDMA_NLDEV_ATTR_PORT_INDEX, ONLY_PORT);
	return ask_kernel(request, take_port, link);
}

int rdma_links_read(struct rdma_links *list)
{
	struct nl_msg *request = request_for(RDMA_NLDEV_CMD_GET, NLM_F_DUMP);
	int error;

	*list = (struct rdma_links){ 0 };
	error = request ? ask_kernel(request, take_device, list) : ENOMEM;
	for (size_t i = 0; !error && i < list->count; i++) {
		error = describe(&list->links[i]);
		/* It has just been deleted, or offers no verbs to programs. */
		if (error == EINVAL || error == ENOENT || error == EOPNOTSUPP) {
			list->links[i].is_rxe = false;
			error = 0;
		}
	}
	return error;
}

int rxe_link_add(const char *name, const char *netdev)
{
	struct nl_msg *request = request_for(RDMA_NLDEV_CMD_NEWLINK, 0);

	if (!request)
		return ENOMEM;
	nla_put_string(request, RDMA_NLDEV_ATTR_DEV_NAME, name);
	nla_put_string(request, RDMA_NLDEV_ATTR_LINK_TYPE, "rxe");
	nla_put_string(request, RDMA_NLDEV_ATTR_NDEV_NAME, netdev);
	return ask_kernel(request, NULL, NULL);
}

int rxe_link_delete(const struct rdma_link *link)
{
	struct nl_msg *request = request_about(link, RDMA_NLDEV_CMD_DELLINK);

	return request ? ask_kernel(request, NULL, NULL) : ENOMEM;
}
