// SPDX-License-Identifier: MIT
/* The view through libc calls that no stock tool is sure to make. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emulator/shared/client/remote_control.h"
#include "emulator/shared/socket/endpoint.h"
#include "tests/support/verbs/test_case.h"

#define CLASS "/sys/class/infiniband"
#define PORT CLASS "/vsim0/ports/1"
#define CANONICAL_PORT "/sys/devices/verbsim/vsim0/infiniband/vsim0/ports/1"

#define assert_fails(call, error)               \
	do {                                    \
		errno = 0;                      \
		assert_int_equal(call, -1);     \
		assert_int_equal(errno, error); \
	} while (0)

static void control(const char *command)
{
	struct problem problem;

	assert_int_equal(
		remote_command(getenv(ENDPOINT_FABRIC_VARIABLE), command, stderr, &problem), 0);
}

static void assert_reads(int fd, const char *expected)
{
	char text[64] = "";

	assert_int_equal(read(fd, text, sizeof(text) - 1), strlen(expected));
	assert_string_equal(text, expected);
}

static void an_open_attribute_stays_live(void **state)
{
	int fd = open(PORT "/state", O_RDONLY | O_CLOEXEC), copy = dup(fd);
	char text[64] = "";

	(void)state;
	control("port down vsim0/1");
	assert_reads(fd, "1: DOWN\n");
	control("port up vsim0/1");
	assert_reads(fd, "");
	assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
	assert_reads(fd, "4: ACTIVE\n");
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);

	control("port down vsim0/1");
	assert_int_equal(pread(copy, text, sizeof(text), 0), strlen("1: DOWN\n"));
	assert_string_equal(text, "1: DOWN\n");
	control("port up vsim0/1");
	close(fd);
	close(copy);
}

static void a_rewound_stream_is_live(void **state)
{
	FILE *file = fopen(PORT "/sm_lid", "r");
	char text[64];

	(void)state;
	assert_string_equal(fgets(text, sizeof(text), file), "0x1\n");
	control("port set vsim0/1 sm-lid 32");
	rewind(file);
	assert_string_equal(fgets(text, sizeof(text), file), "0x20\n");
	fclose(file);
}

static int count_entries(DIR *stream, const char *name)
{
	int count = 0;

	rewinddir(stream);
	for (const struct dirent *entry; (entry = readdir(stream));)
		count += !strcmp(entry->d_name, name);
	return count;
}

static void what_is_open_sees_a_removal(void **state)
{
	int fd = open(CLASS "/vsim1/node_guid", O_RDONLY);
	DIR *stream = opendir(CLASS);
	char byte;

	(void)state;
	assert_int_equal(count_entries(stream, "vsim1"), 1);
	control("device remove vsim1");
	assert_fails(read(fd, &byte, 1), ENODEV);
	assert_int_equal(count_entries(stream, "vsim1"), 0);
	control("device add vsim1");
	closedir(stream);
	close(fd);
}

static void each_pass_lists_a_graft_once(void **state)
{
	DIR *stream = opendir("/sys/class");

	(void)state;
	for (int pass = 0; pass < 2; pass++) {
		errno = 0;
		assert_int_equal(count_entries(stream, "infiniband"), 1);
		assert_null(readdir(stream));
		assert_int_equal(errno, 0);
	}
	closedir(stream);
}

static int is_device(const struct dirent *entry)
{
	return entry->d_type == DT_CHR;
}

/* Such a stream never shows ".", by which the hooks tell most directories from a graft's parent. */
static void a_stream_that_starts_late_lists_a_graft(void **state)
{
	const int fd = open("/dev", O_RDONLY | O_DIRECTORY);
	const struct dirent *entry;
	struct dirent first;
	int count = 0;
	DIR *stream;

	(void)state;
	assert_true(getdents64(fd, &first, offsetof(struct dirent, d_name) + 8) > 0);
	assert_string_equal(first.d_name, ".");
	stream = fdopendir(fd);
	assert_non_null(stream);
	while ((entry = readdir(stream)))
		count += !strcmp(entry->d_name, "infiniband");
	assert_int_equal(count, 1);
	closedir(stream);
}

static void scandir_filters_and_sorts(void **state)
{
	static const char *const names[] = { "issm0", "issm1",	 "rdma_cm", "umad0",
					     "umad1", "uverbs0", "uverbs1" };
	struct dirent **list;

	(void)state;
	assert_int_equal(scandir("/dev/infiniband", &list, is_device, alphasort), 7);
	for (int i = 0; i < 7; i++) {
		assert_string_equal(list[i]->d_name, names[i]);
		free(list[i]);
	}
	free(list);
	assert_fails(scandir(PORT "/lid", &list, NULL, NULL), ENOTDIR);
}

static void glob_matches(void **state)
{
	glob_t found;

	(void)state;
	assert_int_equal(glob("/sys/class/infini*/vsim?/ports/*/lid", 0, NULL, &found), 0);
	assert_int_equal(found.gl_pathc, 2);
	assert_string_equal(found.gl_pathv[0], PORT "/lid");
	globfree(&found);
}

static void names_are_canonical(void **state)
{
	char path[PATH_MAX], *allocated;

	(void)state;
	assert_string_equal(realpath(PORT "/./gids/..", path), CANONICAL_PORT);
	assert_string_equal(realpath(CLASS "/../net/.", path), "/sys/class/net");
	assert_string_equal(realpath(CLASS "/../../../dev/infiniband", path), "/dev/infiniband");
	assert_int_equal(chdir(PORT), 0);
	allocated = getcwd(NULL, 0);
	assert_string_equal(allocated, CANONICAL_PORT);
	free(allocated);
	assert_null(getcwd(path, strlen(CANONICAL_PORT)));
	assert_int_equal(errno, ERANGE);
	assert_int_equal(chdir("/"), 0);
	assert_string_equal(getcwd(path, sizeof(path)), "/");
}

static void old_programs_can_stat(void **state)
{
	int (*old_stat)(int, const char *, struct stat *) = dlsym(RTLD_DEFAULT, "__xstat");
	struct stat status;

	(void)state;
	assert_int_equal(old_stat(1, "/dev/infiniband/uverbs1", &status), 0);
	assert_true(S_ISCHR(status.st_mode));
}

static void errors_are_the_kernels(void **state)
{
	char long_path[PATH_MAX + 100] = CLASS;
	int fd = open(PORT, O_RDONLY);

	(void)state;
	assert_fails(open(PORT "/missing", O_RDONLY), ENOENT);
	assert_fails(open(PORT "/lid/", O_RDONLY), ENOTDIR);
	assert_fails(open(PORT "/lid/..", O_RDONLY), ENOTDIR);
	assert_fails(open(CLASS "/vsim0", O_RDONLY | O_NOFOLLOW), ELOOP);
	assert_fails(open(PORT, O_WRONLY), EISDIR);
	assert_fails(openat(fd, "lid", O_RDWR), EACCES);
	assert_fails(mkdirat(fd, "gids", 0777), EEXIST);
	assert_fails(unlinkat(fd, "missing", 0), ENOENT);
	assert_fails(fchmod(fd, 0), EPERM);
	memset(long_path + strlen(CLASS), '/', PATH_MAX);
	assert_fails(open(long_path, O_RDONLY), ENAMETOOLONG);
	close(fd);
}

static void a_lookup_leaves_no_trace(void **state)
{
	int lowest = dup(STDERR_FILENO);

	(void)state;
	close(lowest);
	errno = EDOM;
	assert_int_equal(open(PORT "/lid", O_RDONLY), lowest);
	assert_reads(lowest, "0x1\n");
	assert_int_equal(errno, EDOM);
	assert_fails(fcntl(lowest + 1, F_GETFD), EBADF);
	close(lowest);
}

static volatile sig_atomic_t lookups_in_handler;

static void look_up_in_handler(int number)
{
	(void)number;
	lookups_in_handler += !access(PORT, F_OK) && !access(".", F_OK);
}

static void a_handler_may_interrupt_a_lookup(void **state)
{
	const struct sigaction action = { .sa_handler = look_up_in_handler };

	(void)state;
	sigaction(SIGALRM, &action, NULL);
	for (int round = 1; round <= 100; round++) {
		ualarm(100, 0);
		while (lookups_in_handler < round)
			assert_int_equal(access(PORT "/lid", R_OK), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_lookup_leaves_no_trace),
		cmocka_unit_test(an_open_attribute_stays_live),
		cmocka_unit_test(a_rewound_stream_is_live),
		cmocka_unit_test(what_is_open_sees_a_removal),
		cmocka_unit_test(each_pass_lists_a_graft_once),
		cmocka_unit_test(a_stream_that_starts_late_lists_a_graft),
		cmocka_unit_test(scandir_filters_and_sorts),
		cmocka_unit_test(glob_matches),
		cmocka_unit_test(names_are_canonical),
		cmocka_unit_test(old_programs_can_stat),
		cmocka_unit_test(errors_are_the_kernels),
		cmocka_unit_test(a_handler_may_interrupt_a_lookup),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
