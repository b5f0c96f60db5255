/* SPDX-License-Identifier: MIT */
/* Built with AddressSanitizer. Prints the first device's name. */
#include <infiniband/verbs.h>
#include <stdio.h>

int main(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	if (!devices)
		return 1;
	puts(ibv_get_device_name(devices[0]));
	ibv_free_device_list(devices);
	return 0;
}
