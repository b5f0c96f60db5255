/* SPDX-License-Identifier: MIT */
/* Agents of a vendor's class, which no device answers by itself. */
#ifndef VSIM_TESTS_UMAD_AGENT_H
#define VSIM_TESTS_UMAD_AGENT_H

#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <stdbool.h>

#include "tests/support/verbs/test_case.h"

#define CLIENT_DEVICE "vsim0"
#define SERVER_DEVICE "vsim1"
#define SERVER_LID 2
#define NOBODYS_LID 999

#define TEST_CLASS 0x33
#define TEST_OUI 0x123456
#define MAD_BYTES 256
#define VENDOR_HEADERS 40
#define SEGMENT_DATA (MAD_BYTES - VENDOR_HEADERS)

/* For a time-out that the test is to see, and one that it must never. */
#define BRIEF_MS 5
#define ENDLESS_MS 200000

#define assert_fails_with(call, error)          \
	do {                                    \
		errno = 0;                      \
		require((call) < 0);            \
		assert_int_equal(errno, error); \
	} while (0)

struct agent {
	int fd;
	int id;
};

enum rmpp_user {
	NO_RMPP,
	KERNEL_RMPP,
	USER_RMPP,
};

/* A datagram or a longer message, with libibumad's header. It lasts until the test ends. */
struct message {
	ib_user_mad_t *umad;
	struct umad_vendor_packet *mad;
	uint8_t *data;
	int length;
};

/* It is closed when the test ends. */
int port_open(const char *device);

/* For the methods Get and Set. */
struct umad_reg_attr server_attributes(void);
struct agent agent_register(int fd, struct umad_reg_attr attributes);
struct agent client_open(const char *device, enum rmpp_user rmpp);
struct agent server_open(const char *device, enum rmpp_user rmpp);

struct message message_of_length(int length);
/* A Get for @lid, whose data is the pattern of @transaction. */
struct message request_to(int lid, uint32_t transaction);
/* The same, marked for RMPP. */
struct message long_request_to(int lid, uint32_t transaction, int data_length);
/* Its GetResp, for RMPP if @data_length is not negative. The data is the pattern of 0. */
struct message response_to(struct message request, int data_length);

int try_to_send(struct agent agent, struct message message, int timeout_ms, int retries);
void send_message(struct agent agent, struct message message, int timeout_ms, int retries);

/* The next message must be for this agent, and have this status. */
struct message expect_message(struct agent agent, int status);

/* A datagram reaches its agent within the write that sends it, so this need not wait. */
void assert_no_message(struct agent agent);

uint32_t low_transaction(struct message message);

#endif
