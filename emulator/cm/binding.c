// SPDX-License-Identifier: MIT
#include "emulator/cm/binding.h"

#include <infiniband/ib.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

/* Linux's defaults. */
#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORTS 28232
#define MAX_BACKLOG 1024

struct binding {
	const char *node;
	uint64_t service;
	struct list ids;
};

static int compare_bindings(const void *left, const void *right)
{
	const struct binding *a = left, *b = right;

	if (a->service != b->service)
		return a->service < b->service ? -1 : 1;
	return strcmp(a->node, b->node);
}

static struct binding *find_binding(struct cm *cm, const char *node, uint64_t service)
{
	const struct binding key = { .node = node, .service = service };
	struct binding **found = tfind(&key, &cm->bindings, compare_bindings);

	return found ? *found : NULL;
}

static struct binding *binding_for(const struct cm_id *id, const struct cm_address *address)
{
	return find_binding(id->cm, id->channel->node, id_service(id, address));
}

static struct binding *add_binding(const struct cm_id *id, const struct cm_address *address)
{
	struct binding *binding = malloc(sizeof(*binding));

	if (!binding)
		return NULL;
	/* A device's copy of the name outlasts the channel's. */
	binding->node = node_first_port(id->cm->hca, id->channel->node)->device->spec.node;
	binding->service = id_service(id, address);
	list_init(&binding->ids);
	if (tsearch(binding, &id->cm->bindings, compare_bindings))
		return binding;
	free(binding);
	return NULL;
}

static bool keeps_to_family(const struct cm_id *id, const struct cm_address *address)
{
	return id->family_only < 0 ? address->family == AF_INET : id->family_only;
}

static int check_sharing(const struct binding *binding, const struct cm_id *id,
			 const struct cm_address *address, bool reuses)
{
	list_for_each(const struct cm_id, other, &binding->ids, binding_link) {
		if (other == id || (reuses && other->reuses_address))
			continue;
		if (keeps_to_family(id, address) && keeps_to_family(other, &other->source) &&
		    address->family != other->source.family)
			continue;
		if (cm_address_is_any(address) || cm_address_is_any(&other->source))
			return EADDRNOTAVAIL;
		if (cm_address_same_host(address, &other->source))
			return EADDRINUSE;
	}
	return 0;
}

static int choose_ephemeral_port(const struct cm_id *id, struct cm_address *address)
{
	unsigned int start = (unsigned int)random();

	for (unsigned int i = 0; i < EPHEMERAL_PORTS; i++) {
		address->port = FIRST_EPHEMERAL_PORT + (start + i) % EPHEMERAL_PORTS;
		if (!binding_for(id, address))
			return 0;
	}
	return EADDRNOTAVAIL;
}

/* An id of the InfiniBand space may serve in the others too, as its service ID says. */
static int choose_space(const struct cm_id *id, struct cm_address *address)
{
	static const uint16_t spaces[] = { RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_UDP };

	for (size_t i = 0; i < ARRAY_SIZE(spaces); i++) {
		if ((id->space == RDMA_PS_IB || id->space == spaces[i]) &&
		    !((address->space ^ spaces[i]) & address->space_mask)) {
			address->space = spaces[i];
			return 0;
		}
	}
	return EPROTONOSUPPORT;
}

static int claim_port(struct cm_id *id, struct cm_address *address)
{
	struct binding *binding;
	int error = address->family == AF_IB ? choose_space(id, address) : 0;

	if (!error && !address->port)
		error = choose_ephemeral_port(id, address);
	if (error)
		return error;
	if (address->port < IPPORT_RESERVED && geteuid())
		return EACCES;
	binding = binding_for(id, address);
	if (binding)
		error = check_sharing(binding, id, address, id->reuses_address);
	else
		binding = add_binding(id, address);
	if (error || !binding)
		return error ? error : ENOMEM;
	id->binding = binding;
	list_append(&binding->ids, &id->binding_link);
	return 0;
}

bool cm_defers_device(const struct cm_id *id, const struct cm_address *source)
{
	return id->channel->beside_real_devices && cm_address_is_localhost(source);
}

int cm_bind(struct cm_id *id, const struct cm_address *address)
{
	struct cm_address source = *address;
	struct port *port = NULL;
	int error;

	if (id->state != ID_IDLE)
		return EINVAL;
	if (!cm_address_is_any(&source)) {
		port = local_port_with_address(id->cm->hca, id->channel->node, &source);
		if (!port)
			return source.family == AF_IB ? ENODEV : EADDRNOTAVAIL;
		if (port->phy.roce && id->space == RDMA_PS_IPOIB)
			return EINVAL;
		if (binds_no_device(port, &source) || cm_defers_device(id, &source))
			port = NULL;
	}
	error = claim_port(id, &source);
	if (error)
		return error;
	id->source = source;
	id->state = ID_BOUND;
	id->port = port;
	if (port) {
		id->path = path_from(port);
		id->path.envelope.sgid = port_gid_for(port, &source, NULL);
	}
	return 0;
}

int cm_check_listen(const struct cm_id *id)
{
	/* A listener shares its port with nobody. */
	return id->state == ID_BOUND ? check_sharing(id->binding, id, &id->source, false) : EINVAL;
}

int cm_listen(struct cm_id *id, uint32_t backlog)
{
	const struct cm_address any = cm_address_any(AF_INET);
	int error = id->state == ID_IDLE ? cm_bind(id, &any) : 0;

	if (!error)
		error = cm_check_listen(id);
	if (error)
		return error;
	id->reuses_address = false;
	id->backlog_room = backlog && backlog < MAX_BACKLOG ? backlog : MAX_BACKLOG;
	id->state = ID_LISTENING;
	id->cm->hca->state_changes++;
	return 0;
}

void cm_unbind(struct cm_id *id)
{
	struct binding *binding = id->binding;

	id->binding = NULL;
	list_remove(&id->binding_link);
	if (binding && list_is_empty(&binding->ids)) {
		tdelete(binding, &id->cm->bindings, compare_bindings);
		free(binding);
	}
}

static bool listens_for(const struct cm_id *id, const struct cm_address *destination)
{
	const struct cm_address *source = &id->source;

	if (source->family == AF_IB)
		return true;
	if (!destination)
		return false;
	if (cm_address_is_any(source))
		return !keeps_to_family(id, source) || source->family == destination->family;
	return cm_address_same_host(source, destination);
}

struct cm_id *cm_find_listener(struct cm *cm, const struct port *port, uint64_t service,
			       const struct cm_address *destination, enum reject_reason *reason)
{
	const struct binding *binding = find_binding(cm, port->device->spec.node, service);

	*reason = REJECT_INVALID_SERVICE;
	if (!binding)
		return NULL;
	list_for_each(struct cm_id, id, &binding->ids, binding_link) {
		if (id->state != ID_LISTENING || (id->port && id->port->device != port->device))
			continue;
		if (listens_for(id, destination))
			return id;
		*reason = REJECT_BY_CONSUMER;
	}
	return NULL;
}
