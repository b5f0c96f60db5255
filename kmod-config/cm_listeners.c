// SPDX-License-Identifier: MIT
#include "kmod-config/cm_listeners.h"

#include <stdlib.h>

#include "kmod-config/nldev.h"
#include "kmod-config/rxe_link.h"

/* The kernel's RDMA_CM_LISTEN, which is in no public header. */
#define STATE_LISTEN 8

struct search {
	bool (*visit)(pid_t pid, void *context);
	void *context;
	bool found;
};

static int take_ids(struct nlattr **attributes, void *context)
{
	struct search *search = context;
	struct nlattr *entry;
	int left;

	if (!attributes[RDMA_NLDEV_ATTR_RES_CM_ID])
		return 0;
	nla_for_each_nested(entry, attributes[RDMA_NLDEV_ATTR_RES_CM_ID], left) {
		const struct nlattr *state =
			nla_find(nla_data(entry), nla_len(entry), RDMA_NLDEV_ATTR_RES_STATE);
		const struct nlattr *pid =
			nla_find(nla_data(entry), nla_len(entry), RDMA_NLDEV_ATTR_RES_PID);

		if (!search->found && state && pid && nla_get_u8(state) == STATE_LISTEN)
			search->found = search->visit((pid_t)nla_get_u32(pid), search->context);
	}
	return 0;
}

bool cm_listeners_search(bool (*visit)(pid_t pid, void *context), void *context)
{
	struct search search = { visit, context, false };
	struct rdma_links list;

	rdma_links_read(&list);
	for (size_t i = 0; i < list.count && !search.found; i++) {
		struct nl_msg *request = nldev_request(RDMA_NLDEV_CMD_RES_CM_ID_GET, NLM_F_DUMP);

		if (!request)
			break;
		nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, list.links[i].index);
		nldev_ask(request, take_ids, &search);
	}
	free(list.links);
	return search.found;
}
