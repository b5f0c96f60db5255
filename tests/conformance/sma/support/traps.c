// SPDX-License-Identifier: MIT
#include "tests/conformance/sma/support/traps.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"

enum {
	TRAP_NUMBER = FIELD(32, 16),
	ISSUER_LID = FIELD(48, 16),
};

void close_issm(void *fd)
{
	if (*(int *)fd >= 0)
		close(*(int *)fd);
	*(int *)fd = -1;
}

int *open_issm(const char *device)
{
	int *fd = allocate_for_test(sizeof(*fd));
	char path[PATH_MAX];

	assert_int_equal(umad_get_issm_path(device, 1, path, sizeof(path)), 0);
	*fd = open(path, O_RDWR | O_CLOEXEC);
	require(*fd >= 0);
	defer(close_issm, fd);
	return fd;
}

struct umad_smp *smp_of(ib_user_mad_t *umad)
{
	return umad_get_mad(umad);
}

ib_user_mad_t *expect_trap(const struct manager *manager, int number, int lid)
{
	ib_user_mad_t *umad = allocate_for_test(sizeof(*umad) + sizeof(struct umad_smp));
	int length = sizeof(struct umad_smp);

	assert_int_equal(umad_recv(manager->fd, umad, &length, PATIENCE_MS), manager->lid_agent);
	assert_int_equal(smp_of(umad)->method, UMAD_METHOD_TRAP);
	assert_int_equal(read_field(smp_of(umad)->data, TRAP_NUMBER), number);
	assert_int_equal(read_field(smp_of(umad)->data, ISSUER_LID), lid);
	assert_int_equal(be16toh(umad->addr.lid), lid);
	return umad;
}

struct manager *govern(void)
{
	struct manager *manager = manager_open();

	open_issm("vsim0");
	bring_up(manager);
	run_control("timer-scale 1000");
	return manager;
}
