// SPDX-License-Identifier: MIT
#include "kmod-config/nldev.h"

#include <errno.h>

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

struct nl_msg *nldev_request(enum rdma_nldev_command command, int flags)
{
	return nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags);
}

int nldev_ask(struct nl_msg *request, int (*take)(struct nlattr **, void *), void *context)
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
