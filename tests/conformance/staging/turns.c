// SPDX-License-Identifier: MIT
/*
 * When the HCA uses staged bytes. It runs in this process, a round at a time, and the test plays
 * the program. That stages a mark instead of the source's bytes, so the target shows which went.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "emulator/fault/faults.h"
#include "emulator/hca/core/process.h"
#include "emulator/hca/lifecycle/lifecycle.h"
#include "emulator/hca/lifecycle/run.h"
#include "emulator/hca/memory/mr.h"
#include "emulator/hca/transport/requester.h"
#include "tests/robustness/fuzz/support/transition_mask.h"
#include "tests/support/verbs/test_case.h"

#define MESSAGE (64U << 10)
#define A_TURN (PAYLOAD_BATCH / MESSAGE)
#define MESSAGES (4 * A_TURN)
#define MTU 1024
#define RIGHTS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)
#define FROM_SOURCE 's'
#define FROM_STAGE 'S'

static uint8_t source[MESSAGES][MESSAGE], target[MESSAGES][MESSAGE];
static struct hca *hca;
static struct context *context;
static struct qp *requester, *responder;
static struct mr *source_region, *target_region;

static void stop_hca(void *unused)
{
	if (context)
		teardown_process(context->process);
	faults_stop(hca);
	hca_destroy(hca);
}

static void start_hca(void)
{
	static const uint64_t cookie = 1;
	const struct attach_request request = { .memory = { (uintptr_t)&cookie, cookie, getpid() },
						.name = "turns" };
	struct device_spec spec;
	struct process *process;

	device_spec_init(&spec);
	strcpy(spec.name, "vsim0");
	device_spec_choose_roce(&spec);
	spec.attr.node_guid = 1;
	hca = hca_create(&spec, 1,
			 &(struct topology_spec){ .switches = &(struct switch_spec){ .lid = 1 },
						  .switch_count = 1 });
	require(hca && faults_start(hca, NULL));
	process = process_attach(hca, &request, getpid(), open("/proc/self/mem", O_RDWR),
				 open("/proc/self", O_DIRECTORY));
	require(process && !context_open(process, hca->devices, eventfd(0, 0), &context));
	defer(stop_hca, NULL);
}

static struct mr *register_all(const struct pd *pd, void *bytes)
{
	const struct mr_request request = { .pd = pd->object.handle,
					    .access = RIGHTS,
					    .address = (uintptr_t)bytes,
					    .length = sizeof(source),
					    .iova = (uintptr_t)bytes,
					    .dm = NO_HANDLE };
	struct mr *mr;

	require(!mr_create(context, context->process, &request, &mr));
	return mr;
}

static struct qp *make_qp(const struct pd *pd)
{
	const struct cq_request cq_request = { .entries = MESSAGES, .channel = NO_HANDLE };
	struct qp_request request = { .pd = pd->object.handle,
				      .srq = NO_HANDLE,
				      .type = IBV_QPT_RC,
				      .cap = { MESSAGES, 1, 1, 1, 0 } };
	struct cq *cq;
	struct qp *qp;

	require(!cq_create(context, context->process, &cq_request, &cq));
	request.send_cq = request.recv_cq = cq->object.handle;
	require(!qp_create(context, context->process, &request, &qp));
	return qp;
}

static void connect_to(struct qp *qp, const struct qp *peer)
{
	struct ibv_qp_attr attr = {
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->number,
		.qp_access_flags = RIGHTS,
		.ah_attr = { .grh = { hca->devices->ports->phy.gids.entries[0].gid,
				      .hop_limit = 1 },
			     .is_global = true,
			     .port_num = 1 },
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.port_num = 1,
	};

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		require(!qp_modify(qp, &attr, transition_mask(attr.qp_state, IBV_QPT_RC)));
}

static struct send_wqe *request_at(uint32_t position)
{
	return send_ring_slot(&requester->requester.ring, position);
}

/* Fills the ring with writes, each from its row of the source to that of the target. */
static void post_stream(void)
{
	const struct pd *pd;

	memset(source, FROM_SOURCE, sizeof(source));
	memset(target, 0, sizeof(target));
	start_hca();
	pd = pd_create(context);
	source_region = register_all(pd, source);
	target_region = register_all(pd, target);
	requester = make_qp(pd);
	responder = make_qp(pd);
	connect_to(requester, responder);
	connect_to(responder, requester);
	for (uint32_t i = 0; i < MESSAGES; i++) {
		*request_at(i) = (struct send_wqe){
			.sequence = i,
			.opcode = IBV_WR_RDMA_WRITE,
			.sge_count = 1,
			.rdma = { (uintptr_t)target[i], .rkey = target_region->key },
		};
		*(struct ibv_sge *)(request_at(i) + 1) =
			(struct ibv_sge){ (uintptr_t)source[i], MESSAGE, source_region->key };
	}
	store_release(&requester->header->send_tail, MESSAGES);
	qp_schedule(requester);
}

static struct stage_order *claim_offer(void)
{
	const uint32_t offered = atomic_exchange(&context->header->stages_offered, 0);

	assert_int_equal(__builtin_popcount(offered), 1);
	return &context->header->stage_orders[__builtin_ctz(offered)];
}

/* Runs the first turn, and answers its offer. */
static void stage_second_turn(uint32_t filled)
{
	struct stage_order *order;

	hca_run(hca);
	order = claim_offer();
	memset(context->arena.base + order->offset, FROM_STAGE, PAYLOAD_MAX);
	store_release(&order->filled, filled);
	store_release(&order->is_open, false);
}

/* Apart from @length staged bytes at the start of the second turn, the source must arrive. */
static void finish_with_staged(size_t length)
{
	const uint8_t *bytes = (const uint8_t *)target;

	while (!list_is_empty(&hca->runnable_qps) || timer_is_running(&requester->pace_timer))
		hca_run(hca);
	assert_int_equal(requester->attr.qp_state, IBV_QPS_RTS);
	assert_int_equal(requester->requester.finished, MESSAGES);
	for (size_t i = 0; i < sizeof(target); i++) {
		if (bytes[i] != (i - PAYLOAD_BATCH < length ? FROM_STAGE : FROM_SOURCE))
			fail_test("byte %zu of the target is %d", i, bytes[i]);
	}
}

static void staged_packets_go_and_the_rest_is_read(void **state)
{
	post_stream();
	stage_second_turn((uint32_t)test_parameter(state, 0));
	finish_with_staged((size_t)test_parameter(state, 1));
	/* One ACK a message, wherever the staged bytes ended. */
	assert_int_equal(qp_port(requester)->phy.end.sent.packets, MESSAGES * (MESSAGE / MTU + 1));
}

/* The HCA calls this as it fetches each request, so it can stand for a poller that is late. */
static enum outcome stage_the_rest(struct fault_hooks *hooks, struct qp *qp, struct work *work)
{
	if (work->wqe.sequence == A_TURN + 1)
		store_release(&context->header->stage_orders[0].filled, PAYLOAD_BATCH);
	return OUTCOME_DONE;
}

/* Those could be older, so a counter that each request sends would go backwards at the target. */
static void no_staged_bytes_follow_bytes_that_were_read(void **state)
{
	post_stream();
	stage_second_turn(0);
	hca->fault_hooks->fail_send = stage_the_rest;
	finish_with_staged(0);
}

static void write_into_the_source_spoils_the_stage(void **state)
{
	post_stream();
	memset(source[A_TURN + 1], 0, MESSAGE);
	memset(target[0], FROM_SOURCE, MESSAGE);
	request_at(0)->rdma =
		(struct rdma_wqe){ (uintptr_t)source[A_TURN + 1], .rkey = source_region->key };
	stage_second_turn(PAYLOAD_BATCH);
	finish_with_staged(0);
}

static void nothing_from_a_fence_on_is_staged(void **state)
{
	post_stream();
	request_at(A_TURN + 1)->flags = IBV_SEND_FENCE;
	stage_second_turn(PAYLOAD_BATCH);
	finish_with_staged(MESSAGE);
}

static void nothing_behind_a_read_is_staged(void **state)
{
	post_stream();
	request_at((uint32_t)test_parameter(state, 0))->opcode = IBV_WR_RDMA_READ;
	hca_run(hca);
	assert_int_equal(context->header->stages_offered, 0);
}

static void late_reads_stage_nothing(void **state)
{
	post_stream();
	hca->habits = 1U << HABIT_LATE_READS;
	requester->requester.ripe_tail = MESSAGES;
	hca_run(hca);
	assert_int_equal(requester->requester.finished, A_TURN);
	assert_int_equal(context->header->stages_offered, 0);
}

static void request_that_was_drained_reads_again(void **state)
{
	post_stream();
	stage_second_turn(PAYLOAD_BATCH);
	require(!qp_modify(requester, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_SQD },
			   IBV_QP_STATE));
	requester->writable_attr.sq_draining = false;
	require(!qp_modify(requester, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RTS },
			   IBV_QP_STATE));
	finish_with_staged(0);
}

static void request_that_has_waited_reads_again(void **state)
{
	post_stream();
	stage_second_turn(PAYLOAD_BATCH);
	qp_pace(requester, 0);
	finish_with_staged(0);
}

static void retry_reads_again(void **state)
{
	post_stream();
	stage_second_turn(PAYLOAD_BATCH);
	qp_port(requester)->phy.end.state = IBV_PORT_DOWN;
	hca_run(hca);
	qp_port(requester)->phy.end.state = IBV_PORT_ACTIVE;
	requester_rewind(requester);
	finish_with_staged(0);
}

static void deregistration_fails_a_staged_request(void **state)
{
	post_stream();
	stage_second_turn(PAYLOAD_BATCH);
	require(!teardown_destroy(context, OBJECT_MR, source_region->object.handle));
	hca_run(hca);
	assert_int_equal(requester->attr.qp_state, IBV_QPS_ERR);
	assert_int_equal(target[A_TURN][0], 0);
}

static void stopped_poller_keeps_only_its_stage(void **state)
{
	const struct stage_order *held;

	post_stream();
	hca_run(hca);
	held = claim_offer();
	for (int turn = 0; turn < 2; turn++) {
		hca_run(hca);
		assert_ptr_not_equal(claim_offer(), held);
	}
	finish_with_staged(0);
}

static struct packet *kept;

static void keep_first(struct fabric *fabric, struct packet *packet)
{
	kept = packet_clone(packet);
	fabric->tap = NULL;
}

static void delayed_packet_keeps_its_stage_beyond_the_context(void **state)
{
	post_stream();
	stage_second_turn(PAYLOAD_BATCH);
	hca->fabric.tap = keep_first;
	for (int turn = 0; turn < 2; turn++) {
		hca_run(hca);
		memset(context->arena.base + claim_offer()->offset, 0, PAYLOAD_MAX);
	}
	teardown_process(context->process);
	context = NULL;
	assert_int_equal(kept->payload.data[0], FROM_STAGE);
	packet_free(kept);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH(staged_packets_go_and_the_rest_is_read, 0, 0),
		TEST_WITH(staged_packets_go_and_the_rest_is_read, MTU - 1, 0),
		TEST_WITH(staged_packets_go_and_the_rest_is_read, MESSAGE + 3 * MTU + 1,
			  MESSAGE + 3 * MTU),
		TEST_WITH(staged_packets_go_and_the_rest_is_read, MESSAGE - 1, MESSAGE - 2 * MTU),
		TEST_WITH(staged_packets_go_and_the_rest_is_read, PAYLOAD_BATCH, PAYLOAD_BATCH),
		TEST_WITH(staged_packets_go_and_the_rest_is_read, -1, PAYLOAD_BATCH),
		TEST(no_staged_bytes_follow_bytes_that_were_read),
		TEST(write_into_the_source_spoils_the_stage),
		TEST(nothing_from_a_fence_on_is_staged),
		TEST_WITH(nothing_behind_a_read_is_staged, A_TURN - 1),
		TEST_WITH(nothing_behind_a_read_is_staged, A_TURN),
		TEST(late_reads_stage_nothing),
		TEST(request_that_was_drained_reads_again),
		TEST(request_that_has_waited_reads_again),
		TEST(retry_reads_again),
		TEST(deregistration_fails_a_staged_request),
		TEST(stopped_poller_keeps_only_its_stage),
		TEST(delayed_packet_keeps_its_stage_beyond_the_context),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
