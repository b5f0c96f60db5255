/* SPDX-License-Identifier: MIT */
/*
 * The descriptors that stand for the kernel's rdma_cm, umad and issm devices. Each is a socket of
 * the HCA's making, and holds the HCA connection. Asking about one takes no lock.
 */
#ifndef VSIM_VERBS_SOFT_CORE_DEVICE_FILE_H
#define VSIM_VERBS_SOFT_CORE_DEVICE_FILE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum device_file_kind {
	DEVICE_FILE_UCMA = 1 << 0,
	DEVICE_FILE_UMAD = 1 << 1, /* or issm */
	DEVICE_FILE_ANY = DEVICE_FILE_UCMA | DEVICE_FILE_UMAD,
};

/*
 * Ends an open() with @flags, for which the caller has taken a hold on the connection. Returns
 * @fd, which blocks and closes on exec until now, or is -1.
 */
int device_file_opened(int fd, enum device_file_kind kind, int flags);

/* Descriptor numbers are told apart up to here. Beyond it they share marks. */
#define MARKED_DESCRIPTORS 4096

/* The kinds that each number has had. No other descriptor needs a second look. */
extern atomic_uchar device_file_marks[MARKED_DESCRIPTORS];

static inline atomic_uchar *device_file_mark(int fd)
{
	return &device_file_marks[(unsigned int)fd % MARKED_DESCRIPTORS];
}

/* False only if @fd is of none of @kinds. It makes no system call. */
static inline bool device_file_may_be(int fd, enum device_file_kind kinds)
{
	return atomic_load_explicit(device_file_mark(fd), memory_order_relaxed) & kinds;
}

/* False unless the address of @fd is @prefix and then a name. It leaves errno alone. */
bool device_file_name(int fd, const char *prefix, size_t prefix_size, void *name, size_t name_size);

/* After dup() or its like has made @copy of one. */
void device_file_note_copy(int copy, enum device_file_kind kind);

/* Whether @fd holds the connection, if it is still such a file. */
bool device_file_has_hold(int fd);

/* Before one is closed: whether it has a hold, which the caller then takes over. */
bool device_file_take_hold(int fd);

/* No descriptor with this number or a higher one has a hold. */
unsigned int device_files_end(void);

#endif
