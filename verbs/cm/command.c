// SPDX-License-Identifier: MIT
#include "verbs/cm/command.h"

#include <errno.h>
#include <string.h>

bool ucma_has_response(const struct ucma_command *command)
{
	switch (command->header.cmd) {
	case RDMA_USER_CM_CMD_CREATE_ID:
	case RDMA_USER_CM_CMD_DESTROY_ID:
	case RDMA_USER_CM_CMD_INIT_QP_ATTR:
	case RDMA_USER_CM_CMD_GET_EVENT:
	case RDMA_USER_CM_CMD_LEAVE_MCAST:
	case RDMA_USER_CM_CMD_MIGRATE_ID:
	case RDMA_USER_CM_CMD_QUERY:
	case RDMA_USER_CM_CMD_JOIN_MCAST:
		return true;
	default:
		return false;
	}
}

/* Every other command that has one starts with it. */
void *ucma_response(const struct ucma_command *command)
{
	return (void *)(uintptr_t)(command->header.cmd == RDMA_USER_CM_CMD_CREATE_ID ?
					   command->body.create.response :
					   command->body.destroy.response);
}

void ucma_respond_to(struct ucma_command *command, void *response, uint16_t size)
{
	if (command->header.cmd == RDMA_USER_CM_CMD_CREATE_ID)
		command->body.create.response = (uintptr_t)response;
	else
		command->body.destroy.response = (uintptr_t)response;
	command->header.out = size;
}

int ucma_command_read(struct ucma_command *command, const void *bytes, size_t count)
{
	struct rdma_ucm_cmd_hdr *header = &command->header;

	if (count < sizeof(*header))
		return EINVAL;
	memset(command, 0, sizeof(*command));
	memcpy(header, bytes, sizeof(*header));
	if (sizeof(*header) + header->in > count || header->cmd >= CM_FIRST_OWN_CODE)
		return EINVAL;
	if (header->in > sizeof(*command) - sizeof(*header))
		header->in = sizeof(*command) - sizeof(*header);
	memcpy((char *)command + sizeof(*header), (const char *)bytes + sizeof(*header),
	       header->in);
	if (!ucma_has_response(command))
		return 0;
	if (!ucma_response(command))
		return EFAULT;
	return header->out < sizeof(uint32_t) ? ENOSPC : 0;
}
