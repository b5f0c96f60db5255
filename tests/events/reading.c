// SPDX-License-Identifier: MIT
/* ibv_get_cq_event() and ibv_get_async_event() act as read() does on the kernel's event files. */
#include <sys/epoll.h>
#include <unistd.h>

#include "tests/comp/sleeper.h"
#include "tests/events/completions.h"
#include "tests/verbs/support/descriptors.h"
#include "tests/verbs/support/device_time.h"

/* A wait treats signals in another way once it has lasted a while. This code means 67 ms. */
#define LONG_WAIT 14

enum kind {
	CQ_EVENTS,
	ASYNC_EVENTS
};
enum moment {
	EARLY,
	LATE
};

struct stream {
	enum kind kind;
	struct endpoint *endpoint;
	struct vsim_comp_channel *channel;
};

static struct stream *stream_open(void **state)
{
	struct stream *stream = allocate_for_test(sizeof(*stream));

	stream->kind = test_parameter(state, 0);
	stream->endpoint = pair_with_channels().requester;
	stream->channel = stream->kind == CQ_EVENTS ?
				  vsim_cq_event_channel(stream->endpoint->channel) :
				  vsim_async_event_channel(stream->endpoint->context);
	return stream;
}

static void add_event(const struct stream *stream)
{
	if (stream->kind == CQ_EVENTS) {
		arm(stream->endpoint->send_cq);
		next_completion(complete_writes(stream->endpoint, 1));
	} else {
		run_control("port set vsim0/1 sm-lid %d",
			    port_attributes(stream->endpoint->context).sm_lid + 1);
	}
}

/* Returns 0, or the errno value that came with -1. */
static int read_event(void *object)
{
	const struct stream *stream = object;
	struct ibv_async_event event;
	struct ibv_cq *cq;
	void *cq_context;

	if (stream->kind == ASYNC_EVENTS)
		return ibv_get_async_event(stream->endpoint->context, &event) == -1 ? errno : 0;
	if (ibv_get_cq_event(stream->endpoint->channel, &cq, &cq_context) == -1)
		return errno;
	ibv_ack_cq_events(cq, 1);
	return 0;
}

static struct sleeper *start_reader(struct stream *stream, enum moment moment)
{
	struct sleeper *reader = sleeper_start(read_event, stream);

	if (moment == LATE)
		outlast_ack_timeout(stream->endpoint, LONG_WAIT);
	return reader;
}

static void assert_still_reading(struct sleeper *reader, const struct stream *stream)
{
	sleeper_await_sleep(reader);
	add_event(stream);
	assert_int_equal(sleeper_finish(reader), 0);
}

static void handle_both_kinds(void)
{
	handle_signal(RESTARTING_SIGNAL);
	handle_signal(INTERRUPTING_SIGNAL);
}

static void handler_without_sa_restart_gives_eintr(void **state)
{
	struct stream *stream = stream_open(state);
	struct sleeper *reader;

	handle_both_kinds();
	reader = start_reader(stream, test_parameter(state, 1));
	sleeper_run_handler(reader, INTERRUPTING_SIGNAL);
	assert_int_equal(sleeper_finish(reader), EINTR);
}

static void handler_with_sa_restart_runs_and_the_wait_goes_on(void **state)
{
	struct stream *stream = stream_open(state);
	struct sleeper *reader;

	handle_both_kinds();
	reader = start_reader(stream, test_parameter(state, 1));
	for (int i = 0; i < 3; i++) {
		sleeper_run_handler(reader, RESTARTING_SIGNAL);
		sleeper_await_sleep(reader);
	}
	assert_still_reading(reader, stream);
}

static void restarted_wait_can_still_be_interrupted(void **state)
{
	struct stream *stream = stream_open(state);
	struct sleeper *reader;

	handle_both_kinds();
	reader = start_reader(stream, EARLY);
	sleeper_run_handler(reader, RESTARTING_SIGNAL);
	sleeper_await_sleep(reader);
	sleeper_run_handler(reader, INTERRUPTING_SIGNAL);
	assert_int_equal(sleeper_finish(reader), EINTR);
}

static void sa_restart_handler_installed_during_the_wait_does_not_end_it(void **state)
{
	struct stream *stream = stream_open(state);
	struct sleeper *reader = start_reader(stream, LATE);

	handle_signal(RESTARTING_SIGNAL);
	sleeper_run_handler(reader, RESTARTING_SIGNAL);
	assert_still_reading(reader, stream);
}

/* The C library passes a change of ids to each thread with a signal of its own. */
static void setgid_on_another_thread_does_not_end_the_wait(void **state)
{
	struct stream *stream = stream_open(state);
	struct sleeper *reader = start_reader(stream, LATE);

	assert_int_equal(setgid(getgid()), 0);
	assert_still_reading(reader, stream);
}

/* A reader wakes in vain when another is quicker. A writable pipe has that effect every time. */
static void wakeups_without_an_event_do_not_hold_a_signal_back(void **state)
{
	struct stream *stream = stream_open(state);
	struct epoll_event watch = { .events = EPOLLOUT };
	struct sleeper *reader;
	int ends[2];

	handle_both_kinds();
	require(pipe(ends) == 0);
	reader = start_reader(stream, EARLY);
	assert_int_equal(
		epoll_ctl(vsim_comp_channel_fd(stream->channel), EPOLL_CTL_ADD, ends[1], &watch),
		0);
	sleeper_run_handler(reader, RESTARTING_SIGNAL);
	close(ends[1]);
	close(ends[0]);
	assert_still_reading(reader, stream);
}

static int read_with_a_signal_blocked(void *stream)
{
	sigset_t mask;
	int error;

	sigemptyset(&mask);
	sigaddset(&mask, INTERRUPTING_SIGNAL);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	error = read_event(stream);
	pthread_sigmask(SIG_SETMASK, NULL, &mask);
	if (!sigismember(&mask, INTERRUPTING_SIGNAL) || sigismember(&mask, RESTARTING_SIGNAL))
		return EBADE;
	return error;
}

static void threads_signal_mask_is_obeyed_and_restored(void **state)
{
	struct stream *stream = stream_open(state);
	struct sleeper *reader;

	handle_both_kinds();
	reader = sleeper_start(read_with_a_signal_blocked, stream);
	sleeper_signal(reader, INTERRUPTING_SIGNAL);
	sleeper_run_handler(reader, RESTARTING_SIGNAL);
	assert_still_reading(reader, stream);
	assert_int_equal(times_handled(INTERRUPTING_SIGNAL), 0);
}

static void cancelled_thread_leaves_the_channel_usable_and_leaks_nothing(void **state)
{
	struct stream *stream = stream_open(state);
	unsigned int descriptors;

	handle_both_kinds();
	outlast_ack_timeout(stream->endpoint, 1);
	descriptors = count_descriptors();
	sleeper_cancel(start_reader(stream, test_parameter(state, 1)));
	assert_int_equal(count_descriptors(), descriptors);
	add_event(stream);
	assert_int_equal(read_event(stream), 0);
}

static void pending_thread_cancellation_acts_before_an_event_is_taken(void **state)
{
	struct stream *stream = stream_open(state);

	set_nonblocking(vsim_comp_channel_fd(stream->channel));
	add_event(stream);
	assert_cancellation_point(read_event, stream);
	assert_int_equal(read_event(stream), 0);
}

static void cancelling_the_channel_ends_the_verb_with_ecanceled(void **state)
{
	struct stream *stream = stream_open(state);
	struct sleeper *reader = start_reader(stream, EARLY);

	assert_int_equal(vsim_comp_channel_cancel(stream->channel), 0);
	assert_int_equal(sleeper_finish(reader), ECANCELED);
}

static void burst_under_edge_triggered_epoll_gives_one_event_a_read(void **state)
{
	struct stream *stream = stream_open(state);
	struct epoll_event watch = { .events = EPOLLIN | EPOLLET };
	int fd = vsim_comp_channel_fd(stream->channel), epoll_fd = epoll_create1(EPOLL_CLOEXEC);

	set_nonblocking(fd);
	assert_int_equal(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &watch), 0);
	for (int i = 0; i < 5; i++)
		add_event(stream);
	assert_int_equal(epoll_wait(epoll_fd, &watch, 1, 0), 1);
	assert_int_equal(read_event(stream), 0);
	assert_int_equal(epoll_wait(epoll_fd, &watch, 1, 0), 0);

	/* A new event is a new edge, though older ones are unread. */
	add_event(stream);
	assert_int_equal(epoll_wait(epoll_fd, &watch, 1, 0), 1);
	for (int i = 0; i < 5; i++)
		assert_int_equal(read_event(stream), 0);
	assert_int_equal(read_event(stream), EAGAIN);
	close(epoll_fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH(handler_without_sa_restart_gives_eintr, CQ_EVENTS, EARLY),
		TEST_WITH(handler_without_sa_restart_gives_eintr, CQ_EVENTS, LATE),
		TEST_WITH(handler_without_sa_restart_gives_eintr, ASYNC_EVENTS, EARLY),
		TEST_WITH(handler_without_sa_restart_gives_eintr, ASYNC_EVENTS, LATE),
		TEST_WITH(handler_with_sa_restart_runs_and_the_wait_goes_on, CQ_EVENTS, EARLY),
		TEST_WITH(handler_with_sa_restart_runs_and_the_wait_goes_on, CQ_EVENTS, LATE),
		TEST_WITH(handler_with_sa_restart_runs_and_the_wait_goes_on, ASYNC_EVENTS, EARLY),
		TEST_WITH(handler_with_sa_restart_runs_and_the_wait_goes_on, ASYNC_EVENTS, LATE),
		TEST_WITH(restarted_wait_can_still_be_interrupted, CQ_EVENTS),
		TEST_WITH(sa_restart_handler_installed_during_the_wait_does_not_end_it,
			  ASYNC_EVENTS),
		TEST_WITH(setgid_on_another_thread_does_not_end_the_wait, ASYNC_EVENTS),
		TEST_WITH(wakeups_without_an_event_do_not_hold_a_signal_back, CQ_EVENTS),
		TEST_WITH(threads_signal_mask_is_obeyed_and_restored, CQ_EVENTS),
		TEST_WITH(cancelled_thread_leaves_the_channel_usable_and_leaks_nothing, CQ_EVENTS,
			  EARLY),
		TEST_WITH(cancelled_thread_leaves_the_channel_usable_and_leaks_nothing, CQ_EVENTS,
			  LATE),
		TEST_WITH(cancelled_thread_leaves_the_channel_usable_and_leaks_nothing,
			  ASYNC_EVENTS, LATE),
		TEST_WITH(pending_thread_cancellation_acts_before_an_event_is_taken, CQ_EVENTS),
		TEST_WITH(pending_thread_cancellation_acts_before_an_event_is_taken, ASYNC_EVENTS),
		TEST_WITH(cancelling_the_channel_ends_the_verb_with_ecanceled, CQ_EVENTS),
		TEST_WITH(cancelling_the_channel_ends_the_verb_with_ecanceled, ASYNC_EVENTS),
		TEST_WITH(burst_under_edge_triggered_epoll_gives_one_event_a_read, CQ_EVENTS),
		TEST_WITH(burst_under_edge_triggered_epoll_gives_one_event_a_read, ASYNC_EVENTS),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
