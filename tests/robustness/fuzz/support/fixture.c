// SPDX-License-Identifier: MIT
#include "tests/robustness/fuzz/support/fixture.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "emulator/cm/cm.h"
#include "emulator/cm/mad.h"
#include "emulator/fabric/wire.h"
#include "emulator/fault/faults.h"
#include "emulator/hca/core/process.h"
#include "emulator/hca/lifecycle/lifecycle.h"
#include "emulator/hca/lifecycle/run.h"
#include "emulator/mad/dispatch.h"
#include "tests/robustness/fuzz/support/guard.h"
#include "tests/robustness/fuzz/support/target.h"
#include "tests/robustness/fuzz/support/world.h"

#define RECEIVE_BUFFER (416U << 10)

static void check_outgoing(struct fabric *fabric, struct packet *packet)
{
	struct mad mad;

	(void)fabric;
	if (packet->crossing == FROM_WIRE)
		return;
	if (packet->transport == TRANSPORT_UD && packet->src_qp == GSI_QPN) {
		REQUIRE(mad_parse(&mad, packet->payload.data, packet->payload.length));
	} else if (packet->op == PACKET_ATOMIC_ACK) {
		guard_check_outgoing(&packet->swap_add, sizeof(packet->swap_add));
		guard_disguise_words();
	} else {
		guard_check_outgoing(packet->payload.data, packet->payload.length);
	}
}

static void start_hca(struct fixture *fixture)
{
	struct device_spec spec;

	device_spec_init(&spec);
	strcpy(spec.name, "vsim0");
	device_spec_choose_roce(&spec);
	spec.wire = true;
	spec.attr.node_guid = htobe64(0x100);
	spec.addresses[spec.address_count++] =
		(struct address_spec){ .prefix.address = fixture->address, .port = 1 };
	fixture->hca =
		hca_create(&spec, 1,
			   &(struct topology_spec){ .switches = &(struct switch_spec){ .lid = 1 },
						    .switch_count = 1 });
	REQUIRE(fixture->hca && faults_start(fixture->hca, NULL) && mad_layer_start(fixture->hca) &&
		cm_start(fixture->hca));
	fixture->hca->fabric.tap = check_outgoing;
	fixture->port = fixture->hca->devices->ports;
	/* As if it were open. Only world.c sees the descriptor. */
	fixture->port->phy.wire->sockets[ADDRESS_GID_INDEX] =
		(struct wire_socket){ .address = fixture->address, .fd = INT32_MAX };
	fixture->port->phy.wire->receive_buffer = RECEIVE_BUFFER;
}

static void attach(struct fixture *fixture)
{
	static const uint64_t cookie = 0x636f6f6b6965;
	const struct attach_request request = { .memory = { (uintptr_t)&cookie, cookie, getpid() },
						.name = "fuzz" };
	const int memory_fd = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
	const int proc_fd = open("/proc/self", O_DIRECTORY | O_CLOEXEC);
	const int token_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

	REQUIRE(memory_fd >= 0 && proc_fd >= 0 && token_fd >= 0);
	fixture->process = process_attach(fixture->hca, &request, getpid(), memory_fd, proc_fd);
	REQUIRE(fixture->process);
	REQUIRE(!context_open(fixture->process, fixture->port->device, token_fd,
			      &fixture->context));
}

void fixture_open(struct fixture *fixture, bool ipv6)
{
	world_reset();
	guard_reset();
	/* Addresses that are set aside for documentation. */
	REQUIRE(gid_parse(ipv6 ? "2001:db8::1" : "192.0.2.1", &fixture->address));
	fixture->peer = fixture->stranger = fixture->address;
	fixture->peer.raw[15] += 1;
	fixture->stranger.raw[15] += 2;
	start_hca(fixture);
	attach(fixture);
}

void fixture_close(struct fixture *fixture)
{
	teardown_process(fixture->process);
	fixture_run(fixture);
	cm_stop(fixture->hca);
	mad_layer_stop(fixture->hca);
	faults_stop(fixture->hca);
	hca_destroy(fixture->hca);
	guard_check_memory();
}

void fixture_run(struct fixture *fixture)
{
	hca_run(fixture->hca);
	wires_flush(&fixture->hca->fabric);
}

void fixture_wait(struct fixture *fixture, unsigned int count)
{
	const struct timers *timers = &fixture->hca->timers;

	while (count-- && timers->earliest) {
		world_wait_until(timers->earliest->deadline);
		fixture_run(fixture);
		/* What a timer has scheduled goes in the next round. */
		fixture_run(fixture);
	}
}
