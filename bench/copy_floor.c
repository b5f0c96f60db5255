// SPDX-License-Identifier: MIT
/* Prints the nanoseconds of one system call that copies to or from a sleeping process. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bench/program.h"

#define MAX_PIECES 64
/* perftest starts each request of a list on a cache line of its own. */
#define CACHE_LINE 64

struct bare_copy {
	/* The partner is a fork, so the same addresses serve on both sides. */
	struct iovec pieces[MAX_PIECES];
	unsigned long count;
	size_t size;
	pid_t partner;
	int memory_fd;
};

static void check_moved(const struct bare_copy *copy, ssize_t moved)
{
	if (moved != (ssize_t)(copy->count * copy->size))
		err(EXIT_FAILURE, "the copy returned %zd", moved);
}

static void write_by_pid(void *state)
{
	const struct bare_copy *copy = state;

	check_moved(copy, process_vm_writev(copy->partner, copy->pieces, copy->count, copy->pieces,
					    copy->count, 0));
}

static void read_by_pid(void *state)
{
	const struct bare_copy *copy = state;

	check_moved(copy, process_vm_readv(copy->partner, copy->pieces, copy->count, copy->pieces,
					   copy->count, 0));
}

static void write_by_descriptor(void *state)
{
	const struct bare_copy *copy = state;
	void *bytes = copy->pieces[0].iov_base;

	check_moved(copy, pwrite(copy->memory_fd, bytes, copy->size, (off_t)bytes));
}

static void read_by_descriptor(void *state)
{
	const struct bare_copy *copy = state;
	void *bytes = copy->pieces[0].iov_base;

	check_moved(copy, pread(copy->memory_fd, bytes, copy->size, (off_t)bytes));
}

static const struct method {
	const char *name;
	void (*step)(void *state);
	unsigned long max_pieces;
} methods[] = {
	{ "process_vm_writev", write_by_pid, MAX_PIECES },
	{ "process_vm_readv", read_by_pid, MAX_PIECES },
	{ "pwrite", write_by_descriptor, 1 },
	{ "pread", read_by_descriptor, 1 },
};

static const struct method *find_method(const char *name)
{
	for (size_t i = 0; i < sizeof(methods) / sizeof(methods[0]); i++) {
		if (!strcmp(methods[i].name, name))
			return &methods[i];
	}
	errx(EXIT_FAILURE, "no method \"%s\"", name);
}

static void lay_out_pieces(struct bare_copy *copy)
{
	size_t stride = (copy->size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
	char *bytes = map_touched(stride * copy->count, MAP_PRIVATE);

	for (unsigned long i = 0; i < copy->count; i++)
		copy->pieces[i] = (struct iovec){ bytes + i * stride, copy->size };
}

/* Returns once the partner has pages of its own, so that no copy meets a shared one. */
static void start_partner(struct bare_copy *copy, const char *cpu)
{
	char path[32], ready = 0;
	int ends[2];

	if (pipe(ends))
		err(EXIT_FAILURE, "cannot make a pipe");
	copy->partner = fork_partner();
	if (!copy->partner) {
		pin_to_cpu(cpu);
		for (unsigned long i = 0; i < copy->count; i++)
			memset(copy->pieces[i].iov_base, 1, copy->size);
		if (write(ends[1], &ready, 1) != 1)
			err(EXIT_FAILURE, "cannot report to the parent");
		for (;;)
			pause();
	}
	snprintf(path, sizeof(path), "/proc/%d/mem", copy->partner);
	copy->memory_fd = open(path, O_RDWR);
	if (copy->memory_fd < 0 || read(ends[0], &ready, 1) != 1)
		err(EXIT_FAILURE, "cannot use %s", path);
}

int main(int argc, char **argv)
{
	const struct method *method;
	struct bare_copy copy;

	if (argc != 7)
		errx(EXIT_FAILURE, "usage: SERVER_CPU CLIENT_CPU COUNT SYSTEM_CALL SIZE PIECES");
	method = find_method(argv[4]);
	copy.size = parse_number(argv[5]);
	copy.count = parse_number(argv[6]);
	if (!copy.count || copy.count > method->max_pieces)
		errx(EXIT_FAILURE, "%s takes 1 to %lu pieces", method->name, method->max_pieces);

	pin_to_cpu(argv[2]);
	lay_out_pieces(&copy);
	start_partner(&copy, argv[1]);
	print_mean_time(method->step, &copy, parse_number(argv[3]));
	return EXIT_SUCCESS;
}
