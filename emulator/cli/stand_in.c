// SPDX-License-Identifier: MIT
#include "emulator/cli/stand_in.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emulator/cli/report.h"
#include "emulator/shared/view_message.h"

#define FOLDER_PREFIX "/" VIEW_FOLDER "/bin"

int stand_in_folder_make(const char *fabric, char folder[PATH_MAX], struct problem *problem)
{
	char program[PATH_MAX], link[PATH_MAX + sizeof("/" RDMA_STAND_IN)];

	if (strchr(fabric, ':'))
		return problem_set(problem, "PATH cannot hold the \":\" in %s", fabric);
	if (!realpath("/proc/self/exe", program))
		return problem_from_errno(problem, "read /proc/self/exe");
	if (snprintf(folder, PATH_MAX, "%s" FOLDER_PREFIX "-%08x", fabric,
		     libdeflate_crc32(0, program, strlen(program))) >= PATH_MAX)
		return problem_set(problem, "the fabric directory's path is too long");
	snprintf(link, sizeof(link), "%s/" RDMA_STAND_IN, folder);
	if ((mkdir(folder, S_IRWXU) && errno != EEXIST) ||
	    (symlink(program, link) && errno != EEXIST))
		return problem_set(problem, "cannot write in %s (%s)", fabric, strerror(errno));
	return 0;
}

bool is_stand_in_folder(const char *folder)
{
	return strstr(folder, FOLDER_PREFIX);
}
