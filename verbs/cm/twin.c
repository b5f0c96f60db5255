// SPDX-License-Identifier: MIT
#include "verbs/cm/twin.h"

#include "verbs/cm/slots.h"

/* The kernel's handles are unique across channels, so a migration changes nothing here. */
static struct slots twins;

struct twin twin_of(uint32_t handle)
{
	const uint64_t word = slots_get(&twins, handle);

	if (handle & EMULATED_HANDLE)
		return (struct twin){ OWNER_EMULATOR, handle & ~EMULATED_HANDLE };
	return (struct twin){ (enum id_owner)(word >> 32), (uint32_t)word };
}

bool twin_set(uint32_t handle, struct twin twin)
{
	return slots_set(&twins, handle, (uint64_t)twin.owner << 32 | twin.handle);
}

void twin_forget(uint32_t handle)
{
	slots_set(&twins, handle, 0);
}
