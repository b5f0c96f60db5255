/* SPDX-License-Identifier: MIT */
/*
 * Calls on the kernel's umad and issm devices, as the library relays them to the HCA. That copies
 * from and to the caller's memory, as the kernel would.
 *
 * An open file is one end of a socket pair, as an rdma_cm channel is. A umad file holds a token
 * while it has something to read. An issm file gets one when it has become its port's holder.
 */
#ifndef VSIM_SHARED_SOCKET_UMAD_MESSAGE_H
#define VSIM_SHARED_SOCKET_UMAD_MESSAGE_H

#include <stdint.h>

/* A file's abstract address is this prefix and then its struct umad_file_name. */
#define UMAD_FILE_PREFIX "\0verbsim umad "

struct umad_file_name {
	uint64_t nonce;
	uint16_t number;
	uint16_t is_issm;
	uint32_t device_number; /* as fstat() gives it */
};

struct umad_open_request {
	uint32_t port; /* as in struct sysfs_reply */
	uint32_t device_number;
	uint32_t is_issm;
	uint32_t flags; /* of open() */
};

enum umad_call {
	UMAD_READ,
	UMAD_WRITE,
	UMAD_IOCTL,
};

struct umad_request {
	struct umad_file_name file;
	uint64_t address;
	uint64_t count; /* of bytes, or an ioctl's number */
	uint32_t call;	/* enum umad_call */
};

struct umad_reply {
	uint64_t written; /* to the caller's memory, even if the call fails */
	uint32_t token_is_stale;
	int32_t error; /* the device's, so that its ENOMEM is not taken for the HCA's */
};

#endif
