// SPDX-License-Identifier: MIT
#include "kmod-config/rxe_module.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Whether @index, a file of depmod's for the running kernel, names the module. */
static bool is_listed_in(const char *index)
{
	char path[PATH_MAX], *line = NULL;
	struct utsname kernel;
	bool found = false;
	size_t size = 0;
	FILE *file;

	uname(&kernel);
	snprintf(path, sizeof(path), "/lib/modules/%s/%s", kernel.release, index);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 0)
		found = strstr(line, "/rdma_rxe.ko");
	free(line);
	fclose(file);
	return found;
}

bool rxe_module_is_loaded(void)
{
	return !access("/sys/module/rdma_rxe", F_OK) || is_listed_in("modules.builtin");
}

const char *rxe_module_advice(void)
{
	if (is_listed_in("modules.dep"))
		return "the module rdma_rxe is not loaded; run \"sudo modprobe rdma_rxe\"";
	return "the module rdma_rxe is not installed for this kernel; install it (on Ubuntu, "
	       "linux-modules-extra-$(uname -r)) or, from a container, run "
	       "\"sudo modprobe rdma_rxe\" on the host";
}
