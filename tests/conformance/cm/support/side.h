/* SPDX-License-Identifier: MIT */
/* An rdma_cm id with its channel and its QP, all released when the test ends. */
#ifndef VSIM_TESTS_CM_SIDE_H
#define VSIM_TESTS_CM_SIDE_H

#include <rdma/rdma_cma.h>

#include "tests/conformance/cm/support/address.h"
#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/endpoint.h"
#include "tests/support/verbs/test_case.h"

/* For calls that return 0, or -1 with errno. */
#define assert_succeeds(call) assert_int_equal((call) ? errno : 0, 0)
#define assert_fails_with(call, error) assert_int_equal((call) ? errno : 0, error)

struct side {
	struct rdma_cm_id *id; /* NULL once destroyed */
	struct endpoint *endpoint;
	const char *group; /* of side_join() */
};

struct rdma_event_channel *channel_open(void);

/* On a channel of its own. */
struct side *side_open(enum rdma_port_space space);
struct side *side_open_on(struct rdma_event_channel *channel, enum rdma_port_space space);
struct side *side_open_bound(enum rdma_port_space space, struct sockaddr *address);
struct side *side_adopt(struct rdma_cm_id *id);
/* With the QP, if that is the id's own. */
void side_destroy(struct side *side);

/* Starts a join. side_destroy() leaves the group, or librdmacm would leak its record of it. */
void side_join(struct side *side, const char *group);

/* A QP that librdmacm takes through its states. */
void side_create_qp(struct side *side);
/* An RC QP in RESET, of which the id knows nothing. */
void side_create_external_qp(struct side *side);
/* Moves that QP with the attributes that the id gives for @state. */
void side_modify_qp(const struct side *side, enum ibv_qp_state state);

uint16_t side_port(const struct side *side);
const char *side_device_name(const struct side *side);
bool is_on_roce(const struct side *side);
int side_set_flag(const struct side *side, int option, int value);
int side_set_byte(const struct side *side, int option, uint8_t value);

#endif
