// SPDX-License-Identifier: MIT
/* A process that changes VERBSIM_FABRIC, with and without something open on the old fabric. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <verbsim/verbsim.h>

#include "emulator/shared/socket/endpoint.h"
#include "tests/support/verbs/control.h"
#include "tests/support/verbs/test_case.h"

static void enter(const char *fabric)
{
	require(!setenv("VERBSIM_FABRIC", fabric, 1));
}

static void stop(void *fabric)
{
	run_control("stop --fabric %s", (const char *)fabric);
}

static char *first_line(const char *text)
{
	const size_t length = strcspn(text, "\n");

	return memcpy(allocate_for_test(length + 1), text, length);
}

static const char *enter_new(const char *options)
{
	char *fabric = first_line(run_control("start --fabric new%s", options));

	defer(stop, fabric);
	enter(fabric);
	return fabric;
}

static void enter_configured(const char *config)
{
	char option[] = " --config /tmp/verbsim-test-XXXXXX", *path = strchr(option, '/');
	const int file = mkstemp(path);

	require(file >= 0 && dprintf(file, "%s", config) > 0 && !close(file));
	enter_new(option);
	unlink(path);
}

static void restart(const char *fabric)
{
	run_control("stop --fabric %s", fabric);
	run_control("start --fabric %s", fabric);
}

/* The library's devices outlast their list. */
static struct ibv_device *device_at(int index)
{
	struct ibv_device **list = ibv_get_device_list(NULL), *device;

	require(list);
	device = list[index];
	ibv_free_device_list(list);
	return device;
}

static struct ibv_context *open_first(void)
{
	struct ibv_context *context = ibv_open_device(device_at(0));

	require(context);
	return context;
}

static enum ibv_port_state state_of(struct ibv_context *context)
{
	struct ibv_port_attr port;

	assert_int_equal(ibv_query_port(context, 1, &port), 0);
	return port.state;
}

/* It has a channel of its own, and librdmacm's context and PD for the first device. */
static struct rdma_cm_id *bound_id(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { inet_addr("127.0.0.1") } };
	struct rdma_cm_id *id;

	assert_int_equal(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP), 0);
	assert_int_equal(rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, 1000), 0);
	require(id->verbs && id->pd);
	return id;
}

/* The fabric that the environment names is the one that verbs, keys and rdma_cm act on. */
static void assert_follows(void)
{
	static char buffer[64];
	struct rdma_cm_id *id = bound_id();
	struct ibv_context *context = open_first();
	struct ibv_mr *mr = ibv_reg_mr(id->pd, buffer, sizeof(buffer), 0);

	require(mr);
	run_control("expect exactly calls ibv_reg_mr 1");
	assert_int_equal(json_array_size(json_object_get(fabric_status(), "cm_ids")), 1);
	assert_int_equal(state_of(context), IBV_PORT_ACTIVE);
	assert_int_equal(vsim_control("switch down switch0"), 0);
	assert_int_equal(state_of(context), IBV_PORT_DOWN);
	assert_int_equal(state_of(id->verbs), IBV_PORT_DOWN);
	ibv_dereg_mr(mr);
	ibv_close_device(context);
	rdma_destroy_id(id);
}

#define assert_busy(failed)                     \
	do {                                    \
		errno = 0;                      \
		assert_true(failed);            \
		assert_int_equal(errno, EBUSY); \
	} while (0)

static void assert_stays(struct ibv_device *device, const char *cause)
{
	char message[2048] = "";
	FILE *output = fmemopen(message, sizeof(message), "w");
	struct rdma_cm_id *id;

	assert_int_equal(vsim_control_to("port down vsim0/1", output), EBUSY);
	fclose(output);
	assert_non_null(strstr(message, cause));
	assert_busy(!ibv_get_device_list(NULL));
	assert_busy(!ibv_open_device(device));
	assert_busy(!rdma_create_event_channel());
	assert_busy(!rdma_get_devices(NULL));
	assert_busy(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	assert_busy(open("/dev/infiniband/rdma_cm", O_RDWR) < 0);
	assert_busy(open("/dev/infiniband/umad0", O_RDWR) < 0);
	run_control("expect exactly event PORT_ERR 0");
}

static void follows_and_leaves_nothing(void **state)
{
	const char *first = enter_new("");

	(void)state;
	assert_follows();
	enter_new("");
	assert_follows();
	enter(first);
	assert_int_equal(json_array_size(json_object_get(fabric_status(), "processes")), 0);
}

static void follows_from_a_stopped_fabric(void **state)
{
	char *first = first_line(run_control("start --fabric new"));

	(void)state;
	enter(first);
	assert_follows();
	stop(first);
	enter_new("");
	assert_follows();
}

static void follows_a_restart_in_the_same_directory(void **state)
{
	const char *fabric = enter_new("");

	(void)state;
	assert_follows();
	restart(fabric);
	assert_follows();
}

/* As on a file system that keeps no fractions. It may also use the old socket's inode again. */
static void round_socket_time(const char *fabric)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s/" ENDPOINT_SOCKET_NAME, fabric);
	require(!stat(path, &status));
	require(!utimensat(AT_FDCWD, path,
			   (struct timespec[]){ status.st_atim, { status.st_mtim.tv_sec, 0 } }, 0));
}

static void follows_restarts_within_a_second(void **state)
{
	const char *fabric = enter_new("");

	(void)state;
	for (int i = 0; i < 4; i++) {
		restart(fabric);
		round_socket_time(fabric);
		assert_follows();
	}
}

static void *make_channel(void *barrier)
{
	pthread_barrier_wait(barrier);
	return rdma_create_event_channel();
}

static void threads_follow_together(void **state)
{
	const char *fabrics[] = { enter_new(""), enter_new("") };
	pthread_barrier_t barrier;
	pthread_t threads[4];
	void *channels[4];

	(void)state;
	pthread_barrier_init(&barrier, NULL, 4);
	for (int move = 0; move < 40; move++) {
		int refused = 0;

		rdma_free_devices(rdma_get_devices(NULL));
		enter(fabrics[move % 2]);
		for (int i = 0; i < 4; i++)
			require(!pthread_create(&threads[i], NULL, make_channel, &barrier));
		for (int i = 0; i < 4; i++)
			pthread_join(threads[i], &channels[i]);
		for (int i = 0; i < 4; i++) {
			if (channels[i])
				rdma_destroy_event_channel(channels[i]);
			else
				refused++;
		}
		assert_int_equal(refused, 0);
	}
	pthread_barrier_destroy(&barrier);
	assert_follows();
}

static void follows_to_other_devices(void **state)
{
	(void)state;
	enter_new("");
	rdma_free_devices(rdma_get_devices(NULL));
	enter_configured("[device other]\nlink = roce\n");
	assert_string_equal(ibv_get_device_name(device_at(0)), "other");
	assert_follows();
	/* Now librdmacm knows the devices, but has none of them open. */
	enter_new("");
	rdma_destroy_event_channel(rdma_create_event_channel());
	enter_configured("[device third]\n");
	assert_follows();
}

static void an_old_device_opens_its_namesake(void **state)
{
	struct ibv_device *vsim0, *vsim1;
	struct ibv_context *context;

	(void)state;
	enter_new("");
	vsim0 = device_at(0);
	vsim1 = device_at(1);
	enter_configured("[device vsim1]\n[device other]\n");
	run_control("port down vsim1/1");
	assert_null(ibv_open_device(vsim0));
	assert_int_equal(errno, ENODEV);
	context = ibv_open_device(vsim1);
	require(context);
	assert_int_equal(state_of(context), IBV_PORT_DOWN);
	ibv_close_device(context);
}

static void a_context_keeps_it_back(void **state)
{
	const char *first = enter_new(""), *second;
	struct ibv_context *context = open_first();
	char alias[PATH_MAX];

	(void)state;
	second = enter_new("");
	assert_stays(context->device, first);
	assert_int_equal(state_of(context), IBV_PORT_ACTIVE);
	snprintf(alias, sizeof(alias), "%s/.", first);
	enter(alias);
	assert_int_equal(vsim_control("port down vsim0/1"), 0);
	assert_int_equal(state_of(context), IBV_PORT_DOWN);
	enter(second);
	ibv_close_device(context);
	assert_follows();
}

static void a_context_keeps_it_from_a_restart(void **state)
{
	const char *fabric = enter_new("");
	struct ibv_context *context = open_first();

	(void)state;
	restart(fabric);
	assert_stays(context->device, "that ran there before");
	ibv_close_device(context);
	assert_follows();
}

static void what_it_has_from_rdma_cm_keeps_it_back(void **state)
{
	struct ibv_context **list;
	struct ibv_device *device;
	struct rdma_cm_id *id;
	struct ibv_cq *cq;

	(void)state;
	enter_new("");
	id = bound_id();
	device = id->verbs->device;
	cq = ibv_create_cq(id->verbs, 1, NULL, NULL, 0);
	list = rdma_get_devices(NULL);
	require(cq && list);
	enter_new("");
	assert_stays(device, "objects");
	rdma_destroy_id(id);
	assert_stays(device, "objects");
	assert_int_equal(ibv_destroy_cq(cq), 0);
	assert_stays(device, "rdma_get_devices");
	rdma_free_devices(list);
	assert_follows();
}

static void a_channel_keeps_it_back(void **state)
{
	struct rdma_event_channel *channel;
	struct ibv_device *device;

	(void)state;
	enter_new("");
	device = device_at(0);
	channel = rdma_create_event_channel();
	enter_new("");
	assert_stays(device, "rdma_cm channel");
	rdma_destroy_event_channel(channel);
	assert_follows();
}

static void a_umad_file_keeps_it_back(void **state)
{
	struct ibv_device *device;
	int fd;

	(void)state;
	enter_new("");
	device = device_at(0);
	fd = open("/dev/infiniband/umad0", O_RDWR);
	enter_new("");
	assert_stays(device, "a umad or issm device");
	close(fd);
	assert_follows();
}

static void a_childs_inherited_context_stays(void **state)
{
	struct ibv_context *context;
	struct ibv_port_attr port;
	int status;
	pid_t child;

	(void)state;
	enter_new("");
	context = open_first();
	enter_new("");
	child = fork();
	if (!child)
		_exit(ibv_query_port(context, 1, &port) || ibv_get_device_list(NULL) ||
		      ibv_close_device(context) || !ibv_get_device_list(NULL));
	require(waitpid(child, &status, 0) == child);
	ibv_close_device(context);
	assert_int_equal(status, 0);
}

static size_t count_in_events(const char *key)
{
	json_t *events = json_loads(run_control("events --json"), 0, NULL);
	const size_t count = json_array_size(json_object_get(events, key));

	json_decref(events);
	return count;
}

/* The library itself counts both kinds of repeat, by their places in the program. */
static __attribute__((noinline)) void make_mistakes(struct ibv_context *context)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);

	for (int i = 0; i < 120; i++)
		assert_null(ibv_alloc_td(context, &(struct ibv_td_init_attr){ .comp_mask = 1 }));
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	assert_int_equal(ibv_dealloc_pd(pd), EINVAL);
	assert_int_equal(count_in_events("findings"), 1);
	assert_int_equal(count_in_events("explanations"), 1);
}

static void mistakes_are_news_after_a_move_or_a_reset(void **state)
{
	(void)state;
	for (int fabric = 0; fabric < 2; fabric++) {
		struct ibv_context *context;

		enter_new(" --check warn --quiet");
		context = open_first();
		make_mistakes(context);
		run_control("reset all");
		assert_int_equal(count_in_events("findings") + count_in_events("explanations"), 0);
		run_control("expect exactly calls ibv_alloc_pd 0");
		make_mistakes(context);
		ibv_close_device(context);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(follows_and_leaves_nothing),
		TEST(follows_from_a_stopped_fabric),
		TEST(follows_a_restart_in_the_same_directory),
		TEST(follows_restarts_within_a_second),
		TEST(threads_follow_together),
		TEST(follows_to_other_devices),
		TEST(an_old_device_opens_its_namesake),
		TEST(a_context_keeps_it_back),
		TEST(a_context_keeps_it_from_a_restart),
		TEST(what_it_has_from_rdma_cm_keeps_it_back),
		TEST(a_channel_keeps_it_back),
		TEST(a_umad_file_keeps_it_back),
		TEST(a_childs_inherited_context_stays),
		TEST(mistakes_are_news_after_a_move_or_a_reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
