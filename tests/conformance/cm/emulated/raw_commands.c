// SPDX-License-Identifier: MIT
/* The commands of librdmacm releases newer than the installed one, and the errors of the oldest. */
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "tests/conformance/cm/support/address.h"
#include "tests/conformance/cm/support/fabric.h"
#include "tests/conformance/cm/support/raw.h"
#include "tests/conformance/cm/support/sa.h"
#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/test_case.h"

#define USER_ID 0x1122334455
#define ARGUMENT 0xfedcba9876543210
#define PORT 7471
#define MANY_EVENTS 200 /* more than the channel has tokens */

/* Linux's numbers, so that a slip in cm_message.h shows. */
#define RESOLVE_IB_SERVICE 23
#define WRITE_CM_EVENT 24
#define QUERY_IB_SERVICE 3

#define SUBMIT(id, code, ...) raw_submit((id)->channel, code, &(union cm_command){ __VA_ARGS__ })

struct raw_id {
	int channel;
	uint32_t handle;
};

static void close_channel(void *fd)
{
	close((int)(intptr_t)fd);
}

static int open_channel(void)
{
	const int fd = raw_open();

	defer(close_channel, (void *)(intptr_t)fd);
	return fd;
}

static struct raw_id create_id(uint64_t user_id)
{
	struct raw_id id = { .channel = open_channel() };

	assert_int_equal(SUBMIT(&id, RDMA_USER_CM_CMD_CREATE_ID,
				.create = { .uid = user_id,
					    .response = (uintptr_t)&id.handle,
					    .ps = RDMA_PS_TCP }),
			 0);
	return id;
}

/* Returns how many of its events were read. */
static uint32_t destroy_id(const struct raw_id *id)
{
	uint32_t events = 0;

	assert_int_equal(SUBMIT(id, RDMA_USER_CM_CMD_DESTROY_ID,
				.destroy = { .response = (uintptr_t)&events, .id = id->handle }),
			 0);
	return events;
}

static struct sockaddr_in6 in_old_form(const struct sockaddr *address)
{
	struct sockaddr_in6 copy;

	memcpy(&copy, address, sizeof(copy));
	return copy;
}

static int bind_ip(const struct raw_id *id, struct sockaddr_in6 address)
{
	return SUBMIT(id, RDMA_USER_CM_CMD_BIND_IP,
		      .bind_ip = { .addr = address, .id = id->handle });
}

static int resolve_ip(const struct raw_id *id, sa_family_t source_family, struct sockaddr_in6 to)
{
	return SUBMIT(
		id, RDMA_USER_CM_CMD_RESOLVE_IP,
		.resolve_ip = { { .sin6_family = source_family }, to, id->handle, PATIENCE_MS });
}

static int write_event(const struct raw_id *id, uint32_t type, int status)
{
	return SUBMIT(id, WRITE_CM_EVENT,
		      .write_event = { id->handle, 0, type, (uint32_t)status, ARGUMENT });
}

static int resolve_service(const struct raw_id *id)
{
	return SUBMIT(id, RESOLVE_IB_SERVICE, .resolve_service.id = id->handle);
}

static struct rdma_ucm_event_resp read_event(const struct raw_id *id)
{
	struct rdma_ucm_event_resp event = { 0 };

	wait_until_readable(id->channel, "an rdma_cm event");
	assert_int_equal(
		SUBMIT(id, RDMA_USER_CM_CMD_GET_EVENT, .destroy.response = (uintptr_t)&event), 0);
	assert_int_equal(event.uid, USER_ID);
	return event;
}

static struct rdma_ucm_event_resp expect_event(const struct raw_id *id, uint32_t type, int status)
{
	const struct rdma_ucm_event_resp event = read_event(id);

	assert_int_equal(event.event, type);
	assert_int_equal((int)event.status, status);
	return event;
}

static void written_events_come_back_in_order(void **state)
{
	const uint32_t type = test_parameter(state, 0);
	const struct raw_id id = create_id(USER_ID);

	for (int i = 0; i < MANY_EVENTS; i++)
		assert_int_equal(write_event(&id, type, -i), 0);
	for (int i = 0; i < MANY_EVENTS; i++) {
		const struct rdma_ucm_event_resp event = expect_event(&id, type, -i);

		assert_memory_equal(&event.param, &(uint64_t){ ARGUMENT }, sizeof(uint64_t));
	}
	assert_false(is_readable(id.channel));
	assert_int_equal(write_event(&id, type, 0), 0);
	assert_int_equal(destroy_id(&id), MANY_EVENTS);
	assert_false(is_readable(id.channel));
}

/* Beside real devices, the address may give the id to the kernel, whose events may come first. */
static void written_event_stays_with_an_id_that_resolves_and_migrates(void **state)
{
	const struct raw_id before = create_id(USER_ID);
	const struct raw_id after = { open_channel(), before.handle };
	uint32_t seen = 0, events = 0;

	assert_int_equal(write_event(&before, EVENT_USER, 0), 0);
	assert_int_equal(resolve_ip(&before, AF_UNSPEC, in_old_form(server_address(PORT))), 0);
	assert_int_equal(
		SUBMIT(&after, RDMA_USER_CM_CMD_MIGRATE_ID,
		       .migrate.id = { (uintptr_t)&events, before.handle, before.channel }),
		0);
	assert_false(is_readable(before.channel));
	for (int i = 0; i < 2; i++)
		seen |= 1U << read_event(&after).event;
	assert_int_equal(seen, 1U << EVENT_USER | 1U << EVENT_ADDR_RESOLVED);
	assert_int_equal(destroy_id(&after), 2);
}

static void other_events_cannot_be_written(void **state)
{
	const struct raw_id id = create_id(USER_ID), unclaimed = create_id(0);

	for (uint32_t type = 0; type < EVENT_USER; type++)
		assert_int_equal(write_event(&id, type, 0), EINVAL);
	assert_int_equal(write_event(&id, EVENT_KINDS, 0), EINVAL);
	assert_false(is_readable(id.channel));
	assert_int_equal(write_event(&unclaimed, EVENT_USER, 0), EINVAL);
}

static void older_commands_take_only_ip_addresses(void **state)
{
	const struct sockaddr_in6 other = { .sin6_family = test_parameter(state, 0) };
	const struct raw_id id = create_id(USER_ID);
	uint32_t group;

	assert_int_equal(bind_ip(&id, other), EINVAL);
	assert_int_equal(resolve_ip(&id, AF_UNSPEC, other), EINVAL);
	assert_int_equal(resolve_ip(&id, other.sin6_family, in_old_form(server_address(PORT))),
			 EINVAL);
	assert_int_equal(SUBMIT(&id, RDMA_USER_CM_CMD_JOIN_IP_MCAST,
				.join_ip = { (uintptr_t)&group, USER_ID, other, id.handle }),
			 EINVAL);
}

static void route_fits_the_response_from_before_device_indexes(void **state)
{
	const uint16_t room = offsetof(struct rdma_ucm_query_route_resp, ibdev_index);
	const struct raw_id id = create_id(USER_ID);
	struct rdma_ucm_query_route_resp route = { .ibdev_index = UINT32_MAX };
	const union cm_command query = { .query = { .response = (uintptr_t)&route,
						    .id = id.handle } };

	assert_int_equal(bind_ip(&id, in_old_form(server_address(0))), 0);
	assert_int_equal(
		raw_submit_with_room(id.channel, RDMA_USER_CM_CMD_QUERY_ROUTE, &query, room - 1),
		ENOSPC);
	assert_int_equal(
		raw_submit_with_room(id.channel, RDMA_USER_CM_CMD_QUERY_ROUTE, &query, room), 0);
	assert_int_equal(route.port_num, 1);
	assert_int_equal(route.num_paths, 0);
	assert_int_equal(route.ibdev_index, UINT32_MAX);
}

static void service_lookup_needs_an_id_that_is_bound_to_a_device(void **state)
{
	const struct raw_id id = create_id(USER_ID);

	assert_int_equal(resolve_service(&id), EINVAL);
	assert_int_equal(bind_ip(&id, in_old_form(wildcard_address(0))), 0);
	assert_int_equal(resolve_service(&id), EINVAL);
	assert_int_equal(resolve_ip(&id, AF_UNSPEC, in_old_form(server_address(PORT))), 0);
	expect_event(&id, EVENT_ADDR_RESOLVED, 0);
	assert_int_equal(resolve_service(&id), EINVAL);
}

static struct raw_id bound_id(const char *address)
{
	const struct raw_id id = create_id(USER_ID);

	assert_int_equal(bind_ip(&id, in_old_form(ip_address(address, 0))), 0);
	return id;
}

static void unknown_service_leaves_the_id_bound(void **state)
{
	const struct raw_id id = bound_id("127.0.0.2");
	union cm_response records;

	for (int i = 0; i < 2; i++) {
		assert_int_equal(resolve_service(&id), 0);
		expect_event(&id, EVENT_ADDRINFO_ERROR, -ENODATA);
	}
	assert_int_equal(SUBMIT(&id, RDMA_USER_CM_CMD_QUERY,
				.query = { (uintptr_t)&records, id.handle, QUERY_IB_SERVICE }),
			 ENODATA);
}

static void registered_service_is_found_and_leads_to_its_port(void **state)
{
	struct sa_client *server = sa_open(FIRST_DEVICE);
	const struct raw_id id = bound_id("127.0.0.2"), by_number = bound_id("127.0.0.2");
	const struct service_record records[] = { register_service(server, 0x101, "store"),
						  register_service(server, 0x102, "store"),
						  register_service(server, 0x103, "store") };
	struct {
		uint64_t count_and_reserved;
		struct service_record records[3];
	} found = { 0 };
	union cm_command query = { .query = { (uintptr_t)&found, id.handle, QUERY_IB_SERVICE } };
	struct rdma_ucm_query_route_resp route = { 0 };

	register_service(server, 0x104, "other");
	assert_int_equal(SUBMIT(&id, RESOLVE_IB_SERVICE,
				.resolve_service = { id.handle, .name = "store", .flags = 2 }),
			 0);
	expect_event(&id, EVENT_ADDRINFO_RESOLVED, 0);
	assert_int_equal(
		raw_submit_with_room(id.channel, RDMA_USER_CM_CMD_QUERY, &query, sizeof(found) - 1),
		0);
	assert_int_equal(found.count_and_reserved, 3);
	/* Each manager has its own order. */
	assert_int_not_equal(found.records[0].id, found.records[1].id);
	for (size_t i = 0; i < 2; i++) {
		const uint64_t index = be64toh(found.records[i].id) - 0x101;

		assert_in_range(index, 0, ARRAY_SIZE(records) - 1);
		assert_memory_equal(&found.records[i], &records[index], sizeof(records[0]));
	}
	assert_int_equal(found.records[2].id, 0);
	assert_int_equal(SUBMIT(&id, RDMA_USER_CM_CMD_RESOLVE_ROUTE,
				.resolve_route = { id.handle, PATIENCE_MS }),
			 0);
	expect_event(&id, EVENT_ROUTE_RESOLVED, 0);
	assert_int_equal(SUBMIT(&id, RDMA_USER_CM_CMD_QUERY_ROUTE,
				.query = { (uintptr_t)&route, .id = id.handle }),
			 0);
	assert_int_equal(be16toh(route.ib_route[0].dlid), server->lid);

	assert_int_equal(
		SUBMIT(&by_number, RESOLVE_IB_SERVICE,
		       .resolve_service = { by_number.handle, .service_id = 0x104, .flags = 1 }),
		0);
	expect_event(&by_number, EVENT_ADDRINFO_RESOLVED, 0);
	query.query.id = by_number.handle;
	assert_int_equal(raw_submit(by_number.channel, RDMA_USER_CM_CMD_QUERY, &query), 0);
	assert_int_equal(found.count_and_reserved, 1);
	assert_string_equal(found.records[0].name, "other");
}

static void raise_port(void *unused)
{
	run_control("port up vsim1/1");
}

static void service_lookup_times_out_on_a_port_that_is_down(void **state)
{
	const struct raw_id id = bound_id("127.0.0.2");

	scale_timers(HASTY);
	defer(raise_port, NULL);
	run_control("port down vsim1/1");
	assert_int_equal(resolve_service(&id), 0);
	expect_event(&id, EVENT_ADDRINFO_ERROR, -ETIMEDOUT);
}

static void roce_has_no_service_lookup(void **state)
{
	const struct raw_id id = bound_id("127.0.0.3");

	assert_int_equal(resolve_service(&id), EOPNOTSUPP);
}

/* An argument picks tests by a pattern. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH(written_events_come_back_in_order, EVENT_USER),
		TEST_WITH(written_events_come_back_in_order, EVENT_INTERNAL),
		TEST(written_event_stays_with_an_id_that_resolves_and_migrates),
		TEST(other_events_cannot_be_written),
		TEST_WITH(older_commands_take_only_ip_addresses, AF_IB),
		TEST_WITH(older_commands_take_only_ip_addresses, AF_UNIX),
		TEST(route_fits_the_response_from_before_device_indexes),
		TEST(service_lookup_needs_an_id_that_is_bound_to_a_device),
		TEST(unknown_service_leaves_the_id_bound),
		TEST(registered_service_is_found_and_leads_to_its_port),
		TEST(service_lookup_times_out_on_a_port_that_is_down),
		TEST(roce_has_no_service_lookup),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
