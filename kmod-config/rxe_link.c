// SPDX-License-Identifier: MIT
#include "kmod-config/rxe_link.h"

#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>

#include "kmod-config/nldev.h"

#define PORT_STATE_ACTIVE 4
#define ONLY_PORT 1

/* NULL if memory ran out. Attributes as small as ours always fit in a message. */
static struct nl_msg *request_about(const struct rdma_link *link, enum rdma_nldev_command command)
{
	struct nl_msg *request = nldev_request(command, 0);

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
	error = nldev_ask(request, take_driver, link);
	if (error || !link->is_rxe)
		return error;
	request = request_about(link, RDMA_NLDEV_CMD_PORT_GET);
	if (!request)
		return ENOMEM;
	nla_put_u32(request, RDMA_NLDEV_ATTR_PORT_INDEX, ONLY_PORT);
	return nldev_ask(request, take_port, link);
}

int rdma_links_read(struct rdma_links *list)
{
	struct nl_msg *request = nldev_request(RDMA_NLDEV_CMD_GET, NLM_F_DUMP);
	int error;

	*list = (struct rdma_links){ 0 };
	error = request ? nldev_ask(request, take_device, list) : ENOMEM;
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
	struct nl_msg *request = nldev_request(RDMA_NLDEV_CMD_NEWLINK, 0);

	if (!request)
		return ENOMEM;
	nla_put_string(request, RDMA_NLDEV_ATTR_DEV_NAME, name);
	nla_put_string(request, RDMA_NLDEV_ATTR_LINK_TYPE, "rxe");
	nla_put_string(request, RDMA_NLDEV_ATTR_NDEV_NAME, netdev);
	return nldev_ask(request, NULL, NULL);
}

int rxe_link_delete(const struct rdma_link *link)
{
	struct nl_msg *request = request_about(link, RDMA_NLDEV_CMD_DELLINK);

	return request ? nldev_ask(request, NULL, NULL) : ENOMEM;
}
