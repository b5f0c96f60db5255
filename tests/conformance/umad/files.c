// SPDX-License-Identifier: MIT
/* A umad file as a descriptor: waiting on it, sharing it, misusing it and losing its device. */
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "tests/conformance/umad/support/agent.h"
#include "tests/support/verbs/blocked_call.h"
#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/pattern.h"
#include "tests/support/verbs/peer.h"

#define RECORD_SIZE (sizeof(ib_user_mad_t) + MAD_BYTES)
#define OLD_HEADER_SIZE offsetof(ib_user_mad_t, addr.pkey_index)
#define THREADS 4
#define REQUESTS_EACH 200

/* What _FORTIFY_SOURCE makes of read(). */
ssize_t __read_chk(int fd, void *bytes, size_t count, size_t room);

static struct agent client, server;

static void open_both(void)
{
	client = client_open(CLIENT_DEVICE, NO_RMPP);
	server = server_open(SERVER_DEVICE, NO_RMPP);
}

static void set_blocking(int fd)
{
	require(!ioctl(fd, FIONBIO, &(int){ 0 }));
}

/* The length, or a negative errno value. */
static int read_record(void *fd)
{
	char record[RECORD_SIZE];
	const ssize_t length = read(*(int *)fd, record, sizeof(record));

	return length < 0 ? -errno : (int)length;
}

static void it_is_the_character_device_that_its_path_shows(void **state)
{
	struct stat by_path, by_descriptor;

	require(!stat("/dev/infiniband/umad1", &by_path));
	require(!fstat(port_open(SERVER_DEVICE), &by_descriptor));
	assert_true(S_ISCHR(by_path.st_mode) && S_ISCHR(by_descriptor.st_mode));
	assert_int_equal(by_path.st_rdev, makedev(231, 1));
	assert_int_equal(by_descriptor.st_rdev, by_path.st_rdev);
}

static void it_is_readable_while_anything_is_unread(void **state)
{
	const int epoll = epoll_create1(EPOLL_CLOEXEC);
	struct epoll_event event = { .events = EPOLLIN | EPOLLOUT };
	char record[RECORD_SIZE];

	open_both();
	require(!epoll_ctl(epoll, EPOLL_CTL_ADD, server.fd, &event));
	for (uint32_t i = 0; i < 3; i++)
		send_message(client, request_to(SERVER_LID, i), 0, 0);
	for (int unread = 3; unread >= 0; unread--) {
		assert_int_equal(epoll_wait(epoll, &event, 1, 0), 1);
		assert_int_equal(event.events, unread ? EPOLLIN | EPOLLOUT : EPOLLOUT);
		assert_int_equal(__read_chk(server.fd, record, sizeof(record), sizeof(record)),
				 unread ? (ssize_t)sizeof(record) : -1);
	}
	close(epoll);
}

static void a_blocking_read_waits(void **state)
{
	struct blocked_call *reader;

	open_both();
	set_blocking(server.fd);
	reader = blocked_call_start(read_record, &server.fd);
	send_message(client, request_to(SERVER_LID, 1), 0, 0);
	assert_int_equal(blocked_call_finish(reader), RECORD_SIZE);
}

static atomic_int records_read;

static void *read_for_ever(void *fd)
{
	while (read_record(fd) == RECORD_SIZE)
		records_read++;
	return NULL;
}

static void *send_many(void *request)
{
	for (int i = 0; i < REQUESTS_EACH; i++)
		try_to_send(client, *(struct message *)request, 0, 0);
	return NULL;
}

static void threads_share_a_file_and_can_be_cancelled(void **state)
{
	const struct deadline deadline = deadline_start();
	pthread_t readers[THREADS], writers[THREADS];
	struct message requests[THREADS];
	void *result;

	/* One file both sends and receives. */
	client = server = server_open(SERVER_DEVICE, NO_RMPP);
	set_blocking(server.fd);
	for (uint32_t i = 0; i < THREADS; i++) {
		requests[i] = request_to(SERVER_LID, i);
		require(!pthread_create(&readers[i], NULL, read_for_ever, &server.fd));
		require(!pthread_create(&writers[i], NULL, send_many, &requests[i]));
	}
	for (int i = 0; i < THREADS; i++)
		require(!pthread_join(writers[i], NULL));
	while (records_read < THREADS * REQUESTS_EACH)
		keep_waiting(&deadline, "the readers");
	for (int i = 0; i < THREADS; i++) {
		require(!pthread_cancel(readers[i]) && !pthread_join(readers[i], &result));
		assert_ptr_equal(result, PTHREAD_CANCELED);
	}
	assert_int_equal(records_read, THREADS * REQUESTS_EACH);
	assert_false(is_readable(server.fd));
}

static void a_copy_outlasts_the_original(void **state)
{
	const int original = umad_open_port(SERVER_DEVICE, 1);

	server = agent_register(original, server_attributes());
	server.fd = dup(original);
	close(original);
	send_message(server, request_to(SERVER_LID, 1), 0, 0);
	expect_message(server, 0);
	close(server.fd);
	server_open(SERVER_DEVICE, NO_RMPP);
}

static void its_number_can_pass_to_another_file(void **state)
{
	const int fd = umad_open_port(SERVER_DEVICE, 1);
	char byte = 'a';
	int ends[2];

	require(!pipe(ends) && dup2(ends[0], fd) == fd);
	assert_int_equal(write(ends[1], "b", 1), 1);
	assert_int_equal(read(fd, &byte, 1), 1);
	assert_int_equal(byte, 'b');
	close(fd);
	close(ends[0]);
	close(ends[1]);
}

static void answer_once(struct peer *parent, void *unused)
{
	send_message(server, response_to(expect_message(server, 0), -1), 0, 0);
}

static void a_forked_child_can_use_it(void **state)
{
	struct peer *child;

	open_both();
	child = peer_start(answer_once, NULL);
	send_message(client, request_to(SERVER_LID, 1), ENDLESS_MS, 0);
	assert_pattern(expect_message(client, 0).data, SEGMENT_DATA, 0);
	peer_join(child);
}

static bool status_lists_a_file(void)
{
	const json_t *process;
	size_t i;

	json_array_foreach(json_object_get(fabric_status(), "processes"), i, process) {
		if (json_array_size(json_object_get(process, "mad_files")))
			return true;
	}
	return false;
}

static void outlive_opener(struct peer *parent, void *unused)
{
	const pid_t opener = getpid();
	char end;

	server = server_open(SERVER_DEVICE, NO_RMPP);
	if (fork())
		_exit(0);
	while (getppid() == opener)
		sched_yield();
	assert_no_message(server);
	peer_meet(parent);
	_exit(read(parent->socket, &end, sizeof(end)) < 0);
}

static void it_passes_to_a_child_that_outlives_its_opener(void **state)
{
	const struct deadline deadline = deadline_start();

	peer_meet(peer_start(outlive_opener, NULL));
	assert_true(status_lists_a_file());
	run_control("process kill on " SERVER_DEVICE);
	while (status_lists_a_file())
		keep_waiting(&deadline, "the child's death");
}

/* libibumad's default device is the first that is listed. */
static void devices_are_listed_by_name_from_any_position(void **state)
{
	const char *const names[] = { "roce0", "roce1", CLIENT_DEVICE, SERVER_DEVICE };
	DIR *stream = opendir("/sys/class/infiniband");

	for (size_t i = 0; i < ARRAY_SIZE(names);) {
		const long position = telldir(stream);
		const struct dirent *entry = readdir(stream);

		require(entry);
		if (entry->d_type != DT_LNK)
			continue;
		assert_string_equal(entry->d_name, names[i]);
		seekdir(stream, position);
		assert_string_equal(readdir(stream)->d_name, names[i++]);
	}
	closedir(stream);
}

static void serve_nothing(struct peer *parent, void *unused)
{
	server_open(SERVER_DEVICE, NO_RMPP);
	peer_meet(parent);
	pause();
}

static void a_stopped_or_killed_server_holds_nobody_up(void **state)
{
	struct peer *child = peer_start(serve_nothing, NULL);

	client = client_open(CLIENT_DEVICE, NO_RMPP);
	peer_meet(child);
	peer_suspend(child);
	for (uint32_t i = 0; i < 1000; i++)
		send_message(client, request_to(SERVER_LID, i), 0, 0);
	send_message(client, request_to(SERVER_LID, 0), BRIEF_MS, 0);
	expect_message(client, ETIMEDOUT);
	peer_kill(child);
	server_open(SERVER_DEVICE, NO_RMPP);
}

static void a_reader_that_falls_behind_loses_the_newest(void **state)
{
	const uint32_t room_mib = 64, each_mib = 4, kept = room_mib / each_mib;
	const struct message request = long_request_to(SERVER_LID, 0, (int)each_mib << 20);
	struct message got = message_of_length(request.length);

	client = client_open(CLIENT_DEVICE, KERNEL_RMPP);
	server = server_open(SERVER_DEVICE, KERNEL_RMPP);
	for (uint32_t i = 0; i <= kept; i++) {
		request.mad->mad_hdr.tid = htobe64(i);
		send_message(client, request, 0, 0);
	}
	for (uint32_t i = 0; i < kept; i++) {
		assert_int_equal(umad_recv(server.fd, got.umad, &got.length, 0), server.id);
		assert_int_equal(low_transaction(got), i);
	}
	assert_no_message(server);
}

static void without_pkey_indexes_the_header_is_shorter(void **state)
{
	long methods[16 / sizeof(long)] = { 1 << UMAD_METHOD_GET };
	uint8_t oui[] = { TEST_OUI >> 16, TEST_OUI >> 8 & 0xff, TEST_OUI & 0xff };
	const int fd = open("/dev/infiniband/umad1", O_RDWR);
	const struct message request = request_to(SERVER_LID, 3);
	uint8_t record[RECORD_SIZE];

	assert_int_equal(umad_register_oui(fd, TEST_CLASS, 0, oui, methods), 0);
	assert_fails_with(ioctl(fd, IB_USER_MAD_ENABLE_PKEY), EINVAL);
	memcpy(record, request.umad, OLD_HEADER_SIZE);
	memcpy(record + OLD_HEADER_SIZE, request.mad, MAD_BYTES);
	assert_int_equal(write(fd, record, OLD_HEADER_SIZE + MAD_BYTES),
			 OLD_HEADER_SIZE + MAD_BYTES);
	fill_blank(record, sizeof(record));
	assert_int_equal(read(fd, record, sizeof(record)), OLD_HEADER_SIZE + MAD_BYTES);
	assert_pattern(record + OLD_HEADER_SIZE + VENDOR_HEADERS, SEGMENT_DATA, 3);
	close(fd);
}

static void bad_calls_fail_and_lose_nothing(void **state)
{
	const struct message request = request_to(SERVER_LID, 1);
	const int read_only = open("/dev/infiniband/umad0", O_RDONLY);
	void *volatile unmapped = NULL;

	open_both();
	assert_fails_with(write(read_only, request.umad, RECORD_SIZE), EBADF);
	close(read_only);
	assert_fails_with(write(client.fd, request.umad, umad_size() + sizeof(struct umad_hdr)),
			  EINVAL);
	assert_fails_with(write(client.fd, unmapped, RECORD_SIZE), EFAULT);
	assert_fails_with(try_to_send((struct agent){ client.fd, 32 }, request, 0, 0), EINVAL);
	assert_fails_with(ioctl(client.fd, IB_USER_MAD_UNREGISTER_AGENT, unmapped), EFAULT);
	assert_fails_with(ioctl(client.fd, FIONREAD, &(int){ 0 }), ENOTTY);
	assert_fails_with(read(server.fd, request.umad, umad_size() - 1), EINVAL);
	send_message(client, request, 0, 0);
	assert_fails_with(read(server.fd, request.umad, RECORD_SIZE - 1), EINVAL);
	assert_fails_with(read(server.fd, unmapped, RECORD_SIZE), EFAULT);
	assert_pattern(expect_message(server, 0).data, SEGMENT_DATA, 1);
}

static void a_file_does_not_survive_its_device(void **state)
{
	struct blocked_call *reader;

	open_both();
	set_blocking(server.fd);
	reader = blocked_call_start(read_record, &server.fd);
	run_control("device remove " SERVER_DEVICE);
	assert_int_equal(blocked_call_finish(reader), -EIO);
	assert_fails_with(open("/dev/infiniband/umad1", O_RDWR), ENOENT);
	run_control("device add " SERVER_DEVICE);
	assert_true(is_readable(server.fd));
	assert_int_equal(read_record(&server.fd), -EIO);
	assert_fails_with(try_to_send(server, request_to(1, 1), 0, 0), EIO);
	assert_fails_with(umad_register(server.fd, UMAD_CLASS_PERF_MGMT, 1, 0, NULL), EPIPE);
	server = server_open(SERVER_DEVICE, NO_RMPP);
	send_message(client, request_to(SERVER_LID, 1), 0, 0);
	expect_message(server, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(it_is_the_character_device_that_its_path_shows),
		TEST(it_is_readable_while_anything_is_unread),
		TEST(a_blocking_read_waits),
		TEST(threads_share_a_file_and_can_be_cancelled),
		TEST(a_copy_outlasts_the_original),
		TEST(its_number_can_pass_to_another_file),
		TEST(a_forked_child_can_use_it),
		TEST(it_passes_to_a_child_that_outlives_its_opener),
		TEST(devices_are_listed_by_name_from_any_position),
		TEST(a_stopped_or_killed_server_holds_nobody_up),
		TEST(a_reader_that_falls_behind_loses_the_newest),
		TEST(without_pkey_indexes_the_header_is_shorter),
		TEST(bad_calls_fail_and_lose_nothing),
		TEST(a_file_does_not_survive_its_device),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
