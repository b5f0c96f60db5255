/* SPDX-License-Identifier: MIT */
/*
 * The kernel's umad and issm devices, which the stock libibumad talks to. The HCA carries out each
 * call; only the waiting is done here. Calls return what libc's would.
 */
#ifndef VSIM_VERBS_UMAD_UMAD_H
#define VSIM_VERBS_UMAD_UMAD_H

#include <sys/types.h>

#include "emulator/shared/socket/umad_message.h"
#include "verbs/soft/core/device_file.h"

int umad_file_open(const struct umad_open_request *opening);

/* False if @fd is no such file. It takes no lock and leaves errno alone. */
bool umad_file_name(int fd, struct umad_file_name *name);

/* The same, for hooks: any other descriptor costs no system call. */
static inline bool umad_file_find(int fd, struct umad_file_name *name)
{
	return device_file_may_be(fd, DEVICE_FILE_UMAD) && device_file_has_hold(fd) &&
	       umad_file_name(fd, name);
}

/* In these, @name is that of @fd. */
ssize_t umad_file_read(int fd, const struct umad_file_name *name, void *bytes, size_t count);
ssize_t umad_file_write(const struct umad_file_name *name, const void *bytes, size_t count);
int umad_file_ioctl(const struct umad_file_name *name, unsigned long number, void *argument);

/* Whether an ioctl is the device's, and not one that any descriptor takes, such as FIONBIO. */
bool umad_file_takes_ioctl(unsigned long number);

/* After a close(). For an issm file, it returns once the HCA has seen that. */
void umad_file_closed(const struct umad_file_name *name);

bool umad_files_are_open(void);

#endif
