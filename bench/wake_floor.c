// SPDX-License-Identifier: MIT
/* Prints the nanoseconds of a round trip between two processes, by one bare mechanism. */
#include <err.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "bench/program.h"

enum side {
	SERVER,
	CLIENT,
	SIDES
};

struct flag {
	_Alignas(128) atomic_bool raised;
};

/* In shared memory. The arrays are indexed by the side that receives. */
struct court {
	struct flag delivered[SIDES];
	struct flag to_relay[SIDES];
	int eventfds[SIDES];
	int doorbell;
	const struct mechanism *mechanism;
};

struct mechanism {
	const char *name;
	void (*send)(struct court *court, enum side to);
	void (*receive)(struct court *court, enum side self);
};

static void raise_flag(struct flag *flag)
{
	atomic_store_explicit(&flag->raised, true, memory_order_release);
}

static bool take_flag(struct flag *flag)
{
	if (!atomic_load_explicit(&flag->raised, memory_order_acquire))
		return false;
	atomic_store_explicit(&flag->raised, false, memory_order_relaxed);
	return true;
}

static int open_eventfd(void)
{
	int fd = eventfd(0, 0);

	if (fd < 0)
		err(EXIT_FAILURE, "cannot make an eventfd");
	return fd;
}

static void ring(int fd)
{
	if (eventfd_write(fd, 1))
		err(EXIT_FAILURE, "cannot write an eventfd");
}

static void sleep_until_rung(int fd)
{
	eventfd_t rings;

	if (eventfd_read(fd, &rings))
		err(EXIT_FAILURE, "cannot read an eventfd");
}

static void send_by_eventfd(struct court *court, enum side to)
{
	ring(court->eventfds[to]);
}

static void send_by_flag(struct court *court, enum side to)
{
	raise_flag(&court->delivered[to]);
}

static void send_by_relay(struct court *court, enum side to)
{
	raise_flag(&court->to_relay[to]);
	ring(court->doorbell);
}

static void receive_asleep(struct court *court, enum side self)
{
	sleep_until_rung(court->eventfds[self]);
}

static void receive_yielding(struct court *court, enum side self)
{
	while (!take_flag(&court->delivered[self]))
		sched_yield();
}

static void receive_spinning(struct court *court, enum side self)
{
	while (!take_flag(&court->delivered[self]))
		continue;
}

static const struct mechanism mechanisms[] = {
	{ "eventfd", send_by_eventfd, receive_asleep },
	{ "yield", send_by_flag, receive_yielding },
	{ "relay", send_by_relay, receive_spinning },
	{ "relay-yield", send_by_relay, receive_yielding },
};

static const struct mechanism *find_mechanism(const char *name)
{
	for (size_t i = 0; i < sizeof(mechanisms) / sizeof(mechanisms[0]); i++) {
		if (!strcmp(mechanisms[i].name, name))
			return &mechanisms[i];
	}
	errx(EXIT_FAILURE, "no mechanism \"%s\"", name);
}

static _Noreturn void relay(struct court *court)
{
	for (;;) {
		sleep_until_rung(court->doorbell);
		for (enum side to = SERVER; to < SIDES; to++) {
			if (take_flag(&court->to_relay[to]))
				send_by_flag(court, to);
		}
	}
}

static _Noreturn void echo(struct court *court, const char *cpu)
{
	pin_to_cpu(cpu);
	for (;;) {
		court->mechanism->receive(court, SERVER);
		court->mechanism->send(court, CLIENT);
	}
}

static void round_trip(void *state)
{
	struct court *court = state;

	court->mechanism->send(court, SERVER);
	court->mechanism->receive(court, CLIENT);
}

int main(int argc, char **argv)
{
	struct court *court = map_touched(sizeof(*court), MAP_SHARED);

	if (argc != 5)
		errx(EXIT_FAILURE, "usage: SERVER_CPU CLIENT_CPU COUNT MECHANISM");
	court->mechanism = find_mechanism(argv[4]);
	court->eventfds[SERVER] = open_eventfd();
	court->eventfds[CLIENT] = open_eventfd();
	court->doorbell = open_eventfd();

	/* The relay keeps the CPUs that the program was started on, as the HCA process does. */
	if (court->mechanism->send == send_by_relay && !fork_partner())
		relay(court);
	if (!fork_partner())
		echo(court, argv[1]);
	pin_to_cpu(argv[2]);
	print_mean_time(round_trip, court, parse_number(argv[3]));
	return EXIT_SUCCESS;
}
