// SPDX-License-Identifier: MIT
#include "verbs/hook/follow.h"

#include <pthread.h>
#include <stdio.h>

#include "verbs/real/stock_call.h"
#include "verbs/soft/core/join.h"
#include "verbs/soft/core/open_contexts.h"
#include "verbs/soft/lifecycle/device.h"
#include "verbs/umad/umad.h"

/* <rdma/rdma_cma.h> clashes with the kernel's header, which the HCA connection's messages need. */
struct ibv_context **rdma_get_devices(int *count);
void rdma_free_devices(struct ibv_context **list);

/* The fabric whose devices librdmacm knows. */
static _Atomic uint64_t rdma_cm_fabric = NO_FABRIC;

static pthread_mutex_t moving = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local __attribute__((tls_model("initial-exec"))) bool evicting;

struct census {
	unsigned int idle_contexts; /* that librdmacm keeps only for later */
	unsigned int used_contexts;
};

static void count_context(struct soft_context *context, void *argument)
{
	struct census *census = argument;

	if (context_is_idle(context))
		census->idle_contexts++;
	else
		census->used_contexts++;
}

static struct census take_census(void)
{
	struct census census = { 0 };

	open_contexts_visit(count_context, &census);
	return census;
}

void follow_note_rdma_cm_list(void)
{
	rdma_cm_fabric = join_fabric();
}

bool follow_is_evicting(void)
{
	return evicting;
}

struct ibv_device **follow_decoy_list(int *count)
{
	struct ibv_device **list = calloc(2, sizeof(struct ibv_device *));

	*count = 1;
	if (list)
		list[0] = soft_decoy_device();
	return list;
}

/*
 * librdmacm closes a device only when rdma_get_devices() no longer finds it listed, and ignores an
 * empty list. So it gets a list of one device that will not open. It lists again when an id needs a
 * device that it does not know.
 */
static void evict_rdma_cm(void)
{
	struct ibv_context **contexts;

	hca_connection_excuse_hangup();
	evicting = in_rdma_cm = true;
	contexts = STOCK(rdma_get_devices)(NULL);
	if (contexts)
		STOCK(rdma_free_devices)(contexts);
	evicting = in_rdma_cm = false;
	rdma_cm_fabric = NO_FABRIC;
}

static int refuse(struct problem *why)
{
	const struct census census = take_census();
	const char *what = census.used_contexts	 ? "an open device, or objects on one," :
			   umad_files_are_open() ? "a umad or issm device" :
			   hca_connection_holds() > census.idle_contexts ?
						   "an rdma_cm channel or id" :
						   "a list from rdma_get_devices";

	if (strcmp(join_directory(), join_named_directory()) != 0)
		problem_set(
			why,
			"cannot use the fabric in %.400s: this process still has %s in the fabric in %.400s",
			join_named_directory(), what, join_directory());
	else
		problem_set(
			why,
			"cannot use the fabric in %.400s: this process still has %s in the fabric that ran there before",
			join_directory(), what);
	problem_append(why, "; close everything there first");
	return EBUSY;
}

static bool must_move(uint64_t named)
{
	const uint64_t known = rdma_cm_fabric;

	return hca_connection_has_strayed(named) ||
	       (known != NO_FABRIC && named != NO_FABRIC && named != known);
}

static void free_in_child(void)
{
	moving = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, free_in_child);
}

/* Other threads wait here, or they would take a context that is half closed for one in use. */
static int move(uint64_t named, struct problem *why)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int error;

	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&moving);
	if (rdma_cm_fabric != NO_FABRIC && must_move(named) &&
	    hca_connection_holds() == take_census().idle_contexts)
		evict_rdma_cm();
	error = hca_connection_has_strayed(named) ? refuse(why) : 0;
	pthread_mutex_unlock(&moving);
	return error;
}

int follow_fabric_quietly(struct problem *why)
{
	const int saved = errno;
	uint64_t named;
	int error;

	/* What librdmacm opens for an id belongs in that id's fabric. */
	if (in_rdma_cm || in_stock_library ||
	    (!hca_connection_holds() && rdma_cm_fabric == NO_FABRIC))
		return 0;
	named = join_named_fabric();
	error = must_move(named) ? move(named, why) : 0;
	errno = saved;
	return error;
}

int follow_fabric(void)
{
	struct problem why;
	const int error = follow_fabric_quietly(&why);

	if (error) {
		fprintf(stderr, "verbsim: %s\n", why.text);
		errno = error;
	}
	return error;
}
