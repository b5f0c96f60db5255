// SPDX-License-Identifier: MIT
/*
 * Copies log records into a replica's ring with RDMA writes. Both ends are in this process.
 * It has a bug, which docs/debugging.md tracks down.
 */
#include <err.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#define RING_SIZE 4096
#define RECORDS 1000
#define PORT 1

struct end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct ibv_port_attr port;
	_Alignas(4096) char bytes[RING_SIZE];
};

static void *need(void *object, const char *what)
{
	if (!object)
		err(EXIT_FAILURE, "cannot get %s", what);
	return object;
}

static void open_end(struct end *end, struct ibv_device *device)
{
	struct ibv_qp_init_attr init = { .cap = { .max_send_wr = 1, .max_send_sge = 1 },
					 .qp_type = IBV_QPT_RC };

	end->context = need(ibv_open_device(need(device, "two devices")), "a context");
	end->pd = need(ibv_alloc_pd(end->context), "a PD");
	end->cq = need(ibv_create_cq(end->context, 2, NULL, NULL, 0), "a CQ");
	init.send_cq = init.recv_cq = end->cq;
	end->qp = need(ibv_create_qp(end->pd, &init), "a QP");
	/* Addresses under its keys are offsets. */
	end->mr = need(ibv_reg_mr_iova(end->pd, end->bytes, RING_SIZE, 0,
				       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE),
		       "a region");
	if (ibv_query_port(end->context, PORT, &end->port))
		errx(EXIT_FAILURE, "cannot query the port");
}

static void move(const struct end *end, struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask)
{
	attr->qp_state = state;
	if (ibv_modify_qp(end->qp, attr, IBV_QP_STATE | mask))
		errx(EXIT_FAILURE, "cannot connect");
}

static void connect_end(const struct end *end, const struct end *peer)
{
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = { .dlid = peer->port.lid, .port_num = PORT },
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp->qp_num,
		.timeout = 14,
		.retry_cnt = 7,
	};

	move(end, &attr, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	move(end, &attr, IBV_QPS_RTR,
	     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	move(end, &attr, IBV_QPS_RTS,
	     IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		     IBV_QP_MAX_QP_RD_ATOMIC);
}

static void close_end(const struct end *end)
{
	if (ibv_destroy_qp(end->qp) || ibv_destroy_cq(end->cq) || ibv_dereg_mr(end->mr) ||
	    ibv_dealloc_pd(end->pd) || ibv_close_device(end->context))
		errx(EXIT_FAILURE, "cannot close");
}

static void append(struct end *writer, const struct end *replica, unsigned int record)
{
	static uint64_t tail;
	const int length = snprintf(writer->bytes, RING_SIZE, "record %u: all is well\n", record);
	struct ibv_sge sge = { .length = (uint32_t)length, .lkey = writer->mr->lkey };
	struct ibv_send_wr *refused, wr = { .wr_id = record,
					    .sg_list = &sge,
					    .num_sge = 1,
					    .opcode = IBV_WR_RDMA_WRITE,
					    .send_flags = IBV_SEND_SIGNALED };
	struct ibv_wc wc;
	int polled;

	if (tail >= RING_SIZE)
		tail = 0;
	wr.wr.rdma.remote_addr = tail;
	wr.wr.rdma.rkey = replica->mr->rkey;
	tail += sge.length;
	if (ibv_post_send(writer->qp, &wr, &refused))
		errx(EXIT_FAILURE, "cannot post");
	while (!(polled = ibv_poll_cq(writer->cq, 1, &wc)))
		;
	if (polled < 0 || wc.status != IBV_WC_SUCCESS)
		errx(EXIT_FAILURE, "status %d", polled < 0 ? polled : (int)wc.status);
}

int main(void)
{
	static struct end writer, replica;
	struct ibv_device **devices = need(ibv_get_device_list(NULL), "the devices");

	open_end(&writer, devices[0]);
	open_end(&replica, devices[1]);
	ibv_free_device_list(devices);
	connect_end(&writer, &replica);
	connect_end(&replica, &writer);
	for (unsigned int record = 0; record < RECORDS; record++)
		append(&writer, &replica, record);
	close_end(&writer);
	close_end(&replica);
	printf("%d records copied\n", RECORDS);
	return 0;
}
