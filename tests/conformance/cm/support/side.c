// SPDX-License-Identifier: MIT
#include "tests/conformance/cm/support/side.h"

#include <arpa/inet.h>
#include <string.h>

static void close_channel(void *channel)
{
	rdma_destroy_event_channel(channel);
}

struct rdma_event_channel *channel_open(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	if (!channel)
		fail_test("cannot open an event channel: %s", strerror(errno));
	defer(close_channel, channel);
	return channel;
}

static void release_qp(void *object)
{
	struct side *side = object;

	if (side->id && side->group)
		rdma_leave_multicast(side->id, ip_address(side->group, 0));
	side->group = NULL;
	if (side->id && side->id->qp) {
		rdma_destroy_qp(side->id);
		if (side->endpoint)
			side->endpoint->qp = NULL;
	}
}

void side_destroy(struct side *side)
{
	release_qp(side);
	if (side->id)
		assert_succeeds(rdma_destroy_id(side->id));
	side->id = NULL;
}

void side_join(struct side *side, const char *group)
{
	side->group = group;
	assert_succeeds(rdma_join_multicast(side->id, ip_address(group, 0), NULL));
}

static void release_side(void *side)
{
	side_destroy(side);
}

struct side *side_adopt(struct rdma_cm_id *id)
{
	struct side *side = allocate_for_test(sizeof(*side));

	side->id = id;
	id->context = side;
	defer(release_side, side);
	return side;
}

struct side *side_open_on(struct rdma_event_channel *channel, enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	assert_succeeds(rdma_create_id(channel, &id, NULL, space));
	return side_adopt(id);
}

struct side *side_open(enum rdma_port_space space)
{
	return side_open_on(channel_open(), space);
}

struct side *side_open_bound(enum rdma_port_space space, struct sockaddr *address)
{
	struct side *side = side_open(space);

	assert_succeeds(rdma_bind_addr(side->id, address));
	return side;
}

void side_create_external_qp(struct side *side)
{
	struct endpoint owner = { .context = side->id->verbs };

	require(owner.context);
	owner.pd = pd_create(owner.context);
	side->endpoint = endpoint_open_beside(&owner);
}

void side_create_qp(struct side *side)
{
	struct ibv_qp_init_attr blueprint;

	side_create_external_qp(side);
	blueprint = qp_blueprint(side->endpoint);
	blueprint.qp_type = side->id->qp_type;
	endpoint_destroy_qp(side->endpoint);
	assert_succeeds(rdma_create_qp(side->id, side->endpoint->pd, &blueprint));
	side->endpoint->qp = side->id->qp;
	defer(release_qp, side);
}

void side_modify_qp(const struct side *side, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	assert_succeeds(rdma_init_qp_attr(side->id, &attr, &mask));
	assert_int_equal(ibv_modify_qp(side->endpoint->qp, &attr, mask), 0);
}

uint16_t side_port(const struct side *side)
{
	return ntohs(rdma_get_src_port(side->id));
}

const char *side_device_name(const struct side *side)
{
	require(side->id->verbs);
	return ibv_get_device_name(side->id->verbs->device);
}

bool is_on_roce(const struct side *side)
{
	return port_attributes(side->id->verbs).link_layer == IBV_LINK_LAYER_ETHERNET;
}

int side_set_flag(const struct side *side, int option, int value)
{
	return rdma_set_option(side->id, RDMA_OPTION_ID, option, &value, sizeof(value));
}

int side_set_byte(const struct side *side, int option, uint8_t value)
{
	return rdma_set_option(side->id, RDMA_OPTION_ID, option, &value, sizeof(value));
}
