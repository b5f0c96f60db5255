// SPDX-License-Identifier: MIT
#include "verbs/soft/objects/lane_reader.h"

/* Shared among the watched lanes, so that many idle ones are soon parked. */
#define EMPTY_LOOKS 8192
#define LOOK_AHEAD 4

static void heap_push(struct lane_readers *lanes, struct lane_reader *lane)
{
	uint32_t at = lanes->heap_count++;

	while (at && comes_before(lane->ticket, lanes->heap[(at - 1) / 2]->ticket)) {
		lanes->heap[at] = lanes->heap[(at - 1) / 2];
		at = (at - 1) / 2;
	}
	lanes->heap[at] = lane;
}

/* Puts @lane in place of the top. */
static void heap_sink(struct lane_readers *lanes, struct lane_reader *lane)
{
	struct lane_reader **heap = lanes->heap;
	uint32_t at = 0, child;

	while ((child = 2 * at + 1) < lanes->heap_count) {
		child += child + 1 < lanes->heap_count &&
			 comes_before(heap[child + 1]->ticket, heap[child]->ticket);
		if (!comes_before(heap[child]->ticket, lane->ticket))
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = lane;
}

static const struct lane_record *head_record(const struct lane_reader *lane)
{
	return lane_record_at(lane->header, lane->cells, lane->head);
}

static void watch(struct lane_readers *lanes, struct lane_reader *lane)
{
	lane->empty_looks = 0;
	list_append(&lanes->watched, &lane->watch_link);
	lanes->watched_count++;
}

static void stop_watching(struct lane_readers *lanes, struct lane_reader *lane)
{
	list_remove(&lane->watch_link);
	lanes->watched_count--;
}

static bool has_news(struct lane_reader *lane)
{
	lane->tail = lane_tail(atomic_load(&lane->header->commit));
	return lane->tail != lane->head;
}

static bool make_heap_room(struct lane_readers *lanes)
{
	uint32_t size = 2 * lanes->heap_size + 1;
	struct lane_reader **heap;

	if (lanes->count < lanes->heap_size)
		return true;
	heap = reallocarray(lanes->heap, size, sizeof(struct lane_reader *));
	if (!heap)
		return false;
	lanes->heap = heap;
	lanes->heap_size = size;
	return true;
}

static struct lane_reader *meet(struct lane_readers *lanes, uint32_t index,
				const struct lane_listing *listing)
{
	struct soft_context *context = lanes->context;
	struct soft_qp *qp = handle_map_get(&context->qps, listing->qp_handle);
	struct lane_reader *lane;

	if (!qp)
		return NULL;
	lane = calloc(1, sizeof(*lane));
	if (!lane || !make_heap_room(lanes) || !handle_map_set(&context->lanes, index, lane)) {
		free(lane);
		pending_set_add(lanes->marked, index); /* for a later poll */
		store_relaxed(&lanes->starved, true);
		return NULL;
	}
	store_relaxed(&lanes->starved, false);
	lane->header = (void *)(context->arena + listing->offset);
	lane->qp = qp;
	lane->index = index;
	lane->cells = listing->cells;
	lane->parked = true;
	list_init(&lane->watch_link);
	list_append(&qp->lanes, &lane->qp_link);
	lanes->count++;
	return lane;
}

static void unpark(void *argument, uint32_t index)
{
	struct lane_readers *lanes = argument;
	const struct lane_listing listing = lanes->context->header->lanes[index];
	struct lane_reader *lane;

	/* A stopped poster may mark a lane long after its number has gone to another. */
	if (!listing.offset || listing.cq_handle != lanes->cq_handle)
		return;
	lane = handle_map_get(&lanes->context->lanes, index);
	if (!lane)
		lane = meet(lanes, index, &listing);
	if (!lane || !lane->parked)
		return;
	lane->parked = false;
	store_relaxed(&lane->header->watched, true);
	watch(lanes, lane);
}

/* False if a record has just come. */
static bool park(struct lane_reader *lane)
{
	/* Orders watched before commit. Pairs with the poster's commit() in complete(). */
	atomic_store(&lane->header->watched, false);
	lane->parked = !has_news(lane);
	if (!lane->parked)
		store_relaxed(&lane->header->watched, true);
	return lane->parked;
}

void lanes_refresh(struct lane_readers *lanes)
{
	if (!lanes->marked) {
		uint64_t offset = load_acquire(&lanes->cq->marked_lanes);

		if (!offset)
			return;
		lanes->marked = (void *)(lanes->context->arena + offset);
	}
	if (!pending_set_is_empty(lanes->marked))
		pending_set_drain(lanes->marked, unpark, lanes);

	list_for_each(struct lane_reader, lane, &lanes->watched, watch_link) {
		/* Fetched beside the commit word, and not after it. */
		__builtin_prefetch(head_record(lane));
		if (!has_news(lane) &&
		    (uint64_t)++lane->empty_looks * lanes->watched_count * lanes->watched_count <=
			    EMPTY_LOOKS)
			continue;
		stop_watching(lanes, lane);
		if (lane->tail != lane->head || !park(lane)) {
			for (uint32_t i = 1;
			     i <= LOOK_AHEAD && i < ((lane->tail - lane->head) & LANE_TAIL_MASK);
			     i++)
				__builtin_prefetch(
					lane_record_at(lane->header, lane->cells, lane->head + i));
			lane->ticket = head_record(lane)->ticket;
			heap_push(lanes, lane);
		}
	}
}

static bool makes_sense(const struct lane_record *record, const struct recv_queue *inbox,
			const struct receive *receive)
{
	if (!recv_queue_awaits(inbox, receive->slot))
		return false;
	if (record->opcode == IBV_WC_RECV_RDMA_WITH_IMM)
		return !(record->flags & RECORD_CARRIES_DATA);
	return record->opcode == IBV_WC_RECV && record->byte_len <= receive->capacity;
}

/* Returns the cells that the record takes up. */
static uint32_t read_record(const struct lane_reader *lane, struct taken_cqe *taken)
{
	const struct lane_record record = *head_record(lane);
	const struct soft_qp *qp = lane->qp;
	struct cqe *cqe = &taken->cqe;
	struct receive receive;

	pin_copy();
	/*
	 * Another thread may have posted the receive. The sender has ordered that already, but
	 * through a mapping of its own, where ThreadSanitizer cannot follow.
	 */
	(void)load_acquire(&qp->inbox->ring.header->tail);
	recv_ring_read(&qp->inbox->ring, record.slot, &receive);
	*cqe = (struct cqe){
		.wr_id = receive.wr_id,
		.timestamp = record.timestamp,
		.ticket = record.ticket,
		.owner = qp->inbox->owner,
		.retire = receive.slot,
		.qp_num = qp->number,
		.byte_len = record.byte_len,
		.immediate = record.immediate,
		.src_qp = record.src_qp,
		.slid = record.slid,
		.pkey_index = record.pkey_index,
		.queue = recv_queue_is_shared(qp->inbox) ? CQE_SRQ : CQE_RECV,
		.opcode = record.opcode,
		.flags = record.wc_flags,
		.sl = record.sl,
		.dlid_path_bits = record.dlid_path_bits,
	};
	if (!makes_sense(&record, qp->inbox, &receive))
		cqe->status = IBV_WC_LOC_QP_OP_ERR;
	taken->carries_message = false;
	if (!(record.flags & RECORD_CARRIES_DATA))
		return 1;
	if (record.byte_len > LANE_MOST_CARRIED) {
		cqe->status = IBV_WC_LOC_LEN_ERR;
		return 1;
	}
	taken->carries_message = cqe->status == IBV_WC_SUCCESS;
	memcpy(taken->message, head_record(lane) + 1, record.byte_len);
	return lane_cells_for(record.byte_len);
}

void lanes_take(struct lane_readers *lanes, struct taken_cqe *taken)
{
	struct lane_reader *lane = lanes->heap[0];
	uint32_t left = (lane->tail - lane->head) & LANE_TAIL_MASK;
	uint32_t used;

	hint_acquire(THE_FABRIC);
	used = read_record(lane, taken);
	hint_release(lane->header);

	/* A corrupt commit word must not yield more records than the lane holds. */
	if (used >= left || left > lane->cells) {
		lane->head = lane->tail;
		heap_sink(lanes, lanes->heap[--lanes->heap_count]);
		watch(lanes, lane);
	} else {
		lane->head = (lane->head + used) & LANE_TAIL_MASK;
		if (left - used > LOOK_AHEAD)
			__builtin_prefetch(
				lane_record_at(lane->header, lane->cells, lane->head + LOOK_AHEAD));
		lane->ticket = head_record(lane)->ticket;
		heap_sink(lanes, lane);
	}
	store_release(&lane->header->head, lane->head);
}

void lanes_forget_qp(struct lane_readers *lanes, struct soft_qp *qp)
{
	uint32_t old_count = lanes->heap_count;

	if (list_is_empty(&qp->lanes))
		return;
	lanes->heap_count = 0;
	for (uint32_t i = 0; i < old_count; i++) {
		if (lanes->heap[i]->qp != qp)
			heap_push(lanes, lanes->heap[i]);
	}
	list_for_each(struct lane_reader, lane, &qp->lanes, qp_link) {
		if (!list_is_empty(&lane->watch_link))
			stop_watching(lanes, lane);
		handle_map_set(&lanes->context->lanes, lane->index, NULL);
		lanes->count--;
		free(lane);
	}
	list_init(&qp->lanes);
}
