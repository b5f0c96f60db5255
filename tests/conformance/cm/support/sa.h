/* SPDX-License-Identifier: MIT */
/* Subnet administration through the stock libibumad. Tables come as their segments. */
#ifndef VSIM_TESTS_CM_SA_H
#define VSIM_TESTS_CM_SA_H

#include <infiniband/umad_sa.h>

#include "tests/support/verbs/endpoint.h"

#define SA_STATUS(code) ((code) << 8)

struct sa_client {
	int fd;
	uint32_t agent;
	union ibv_gid gid;
	uint16_t lid;
	uint16_t sm_lid;
	uint32_t transactions;
};

/* It lasts until the test ends, and "reset all" then undoes what it has asked for. */
struct sa_client *sa_open(enum test_device device);

struct umad_sa_packet sa_request(uint8_t method, uint16_t attribute, uint64_t mask,
				 const void *record, size_t size);

/* Gives @request a new transaction. */
void sa_send(struct sa_client *client, struct umad_sa_packet request);
struct umad_sa_packet sa_receive(const struct sa_client *client);

/* Both of those. Returns the status, and with none, puts the answer in @record. */
uint16_t sa_ask(struct sa_client *client, uint8_t method, uint16_t attribute, uint64_t mask,
		void *record, size_t size);

struct service_record {
	__be64 id;
	union ibv_gid gid;
	__be16 pkey;
	__be16 reserved;
	__be32 lease;
	uint8_t key[16];
	char name[64];
	uint8_t data[64];
};

enum {
	SERVICE_IDENTITY = 0x7, /* its id, GID and P_Key */
	SERVICE_LEASE = 1 << 4,
	SERVICE_NAME = 1 << 6,
};

/* On the client's own port, with no end to its lease. */
struct service_record register_service(struct sa_client *client, uint64_t id, const char *name);

#endif
