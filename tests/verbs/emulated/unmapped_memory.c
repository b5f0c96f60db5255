// SPDX-License-Identifier: MIT
/* Keys name addresses, not pinned pages: memory unmapped while registered is an error. */
#include <sys/mman.h>

#include "tests/verbs/support/test_case.h"
#include "tests/verbs/support/work.h"

/* Too long for the small copies that may fault in the program itself. */
#define LENGTH (64 * KIB)

/*
 * Unmaps the last page of the buffer. Nothing that the test does afterwards maps a lone page, so
 * the hole stays.
 */
static void punch_hole(const struct buffer *buffer)
{
	assert_int_equal(munmap(buffer->bytes + LENGTH - page_size(), page_size()), 0);
}

static void assert_device_still_works(struct pair pair)
{
	struct pair fresh = pair_open_beside(pair);

	pair_connect(fresh);
	assert_transfer_works(fresh, IBV_WR_SEND, LENGTH);
}

/* An atomic is aimed at the hole at both ends. */
static struct work work_reaching_the_hole(struct pair pair, enum ibv_wr_opcode opcode)
{
	struct work work = work_for(pair, opcode, LENGTH);

	work.sge[0].addr += LENGTH - work.sge[0].length;
	work.remote.addr += LENGTH - work.sge[0].length;
	return work;
}

static void unmapped_local_memory_is_a_protection_error(void **state)
{
	struct pair pair = pair_open_connected(NULL);
	struct work work = work_reaching_the_hole(pair, test_parameter(state, 0));

	post_receive(pair.responder);
	punch_hole(pair.requester->buffer);
	post_and_expect(pair.requester, &work, IBV_WC_LOC_PROT_ERR);
	assert_device_still_works(pair);
}

static void unmapped_remote_memory_fails_both_ends(void **state)
{
	struct pair pair = pair_open_connected(NULL);
	struct work work = work_reaching_the_hole(pair, test_parameter(state, 0));
	uint64_t receive = post_receive(pair.responder);
	enum ibv_wc_status status;

	punch_hole(pair.responder->buffer);
	post(pair.requester, &work);
	status = next_completion(pair.requester->send_cq).status;
	if (status != IBV_WC_REM_ACCESS_ERR && status != IBV_WC_REM_OP_ERR)
		fail_test("expected a remote error, but got \"%s\"", ibv_wc_status_str(status));
	expect_receive(pair.responder, receive, IBV_WC_WR_FLUSH_ERR);
	assert_device_still_works(pair);
}

static void unmapped_receive_buffer_is_a_remote_operation_error(void **state)
{
	struct pair pair = pair_open_connected(NULL);
	struct work work = work_for(pair, IBV_WR_SEND, LENGTH);
	uint64_t receive = post_receive(pair.responder);

	punch_hole(pair.responder->buffer);
	post_and_expect(pair.requester, &work, IBV_WC_REM_OP_ERR);
	expect_receive(pair.responder, receive, IBV_WC_LOC_PROT_ERR);
	assert_device_still_works(pair);
}

static void write_before_one_that_hits_a_hole_succeeds(void **state)
{
	struct pair pair = pair_open_connected(NULL);
	struct work list[] = {
		work_for(pair, IBV_WR_RDMA_WRITE, 100),
		work_for(pair, IBV_WR_RDMA_WRITE, LENGTH),
	};

	punch_hole(pair.responder->buffer);
	post_list(pair.requester, list, ARRAY_SIZE(list));
	expect_completion(pair.requester, &list[0], IBV_WC_SUCCESS);
	assert_int_not_equal(next_completion(pair.requester->send_cq).status, IBV_WC_SUCCESS);
}

static void rest_of_the_region_still_works(void **state)
{
	struct pair pair = pair_open_connected(NULL);

	punch_hole(pair.requester->buffer);
	punch_hole(pair.responder->buffer);
	assert_transfer_works(pair, IBV_WR_RDMA_WRITE, LENGTH - page_size());
	assert_transfer_works(pair, IBV_WR_RDMA_READ, LENGTH - page_size());
}

/* UCX does this at its end, since its cache keeps regions that it has unmapped. */
static void unmapped_receive_does_not_crash_the_clean_up(void **state)
{
	struct pair pair = pair_open_connected(NULL);
	struct buffer *buffer = pair.responder->buffer;
	struct work work = work_for(pair, IBV_WR_SEND, 8);

	for (int i = 0; i < 20; i++)
		assert_transfer_works(pair, IBV_WR_SEND, 8);
	post_receive(pair.responder);
	post_and_expect(pair.requester, &work, IBV_WC_SUCCESS);
	assert_int_equal(munmap(buffer->bytes, page_size()), 0);
	if (test_parameter(state, 0))
		endpoint_destroy_qp(pair.responder);
	buffer_deregister(buffer);
	assert_device_still_works(pair);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH_EACH_OPCODE(unmapped_local_memory_is_a_protection_error),
		TEST_WITH(unmapped_remote_memory_fails_both_ends, IBV_WR_RDMA_WRITE),
		TEST_WITH(unmapped_remote_memory_fails_both_ends, IBV_WR_RDMA_READ),
		TEST_WITH_EACH_ATOMIC(unmapped_remote_memory_fails_both_ends),
		TEST(unmapped_receive_buffer_is_a_remote_operation_error),
		TEST(write_before_one_that_hits_a_hole_succeeds),
		TEST(rest_of_the_region_still_works),
		TEST_WITH(unmapped_receive_does_not_crash_the_clean_up, false),
		TEST_WITH(unmapped_receive_does_not_crash_the_clean_up, true),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
