// SPDX-License-Identifier: MIT
/* Any bytes as a configuration file. One that is accepted must make a fabric that reports. */
#include "emulator/control/config/config.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/robustness/fuzz/support/files.h"
#include "tests/robustness/fuzz/support/stage.h"
#include "tests/robustness/fuzz/support/target.h"

static void check_devices(const struct config *config)
{
	REQUIRE(config->device_count);
	for (size_t i = 0; i < config->device_count; i++) {
		const struct device_spec *spec = &config->devices[i];

		require_printable(spec->name);
		REQUIRE(!strchr(spec->name, '/') && !strchr(spec->node, '/'));
		REQUIRE(spec->attr.phys_port_cnt >= 1 && spec->attr.phys_port_cnt <= MAX_PORTS);
		REQUIRE(spec->attr.node_guid && (spec->roce || !spec->wire));
		for (const struct device_spec *other = config->devices; other < spec; other++) {
			REQUIRE(other->attr.node_guid != spec->attr.node_guid);
			REQUIRE(strcmp(other->name, spec->name) != 0 ||
				strcmp(other->node, spec->node) != 0);
		}
	}
}

/* No port of a switch is given twice, or lies beyond its last. */
static void take_port(const struct topology_spec *topology, bool *taken, struct attachment at)
{
	bool *port = &taken[at.switch_index * (MAX_SWITCH_PORTS + 1) + at.port];

	REQUIRE(at.switch_index < topology->switch_count);
	REQUIRE(at.port && at.port <= topology->switches[at.switch_index].port_count && !*port);
	*port = true;
}

static void check_topology(const struct config *config)
{
	const struct topology_spec *topology = &config->topology;
	bool *taken = calloc(topology->switch_count, MAX_SWITCH_PORTS + 1);

	REQUIRE(taken);
	for (size_t i = 0; i < 2 * topology->cable_count; i++)
		take_port(topology, taken, topology->cables[i / 2].ends[i % 2]);
	for (size_t i = 0; i < config->device_count; i++) {
		const struct device_spec *spec = &config->devices[i];

		for (uint8_t j = 0; !spec->roce && j < spec->attr.phys_port_cnt; j++)
			take_port(topology, taken, spec->ports[j].attachment);
	}
	free(taken);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int file = file_holding(data, size);
	struct problem problem;
	struct config config;
	struct stage stage;

	if (config_load(&config, file_path(file).text, &problem)) {
		require_printable(problem.text);
		REQUIRE(strstr(problem.text, file_path(file).text) == problem.text);
	} else {
		check_devices(&config);
		check_topology(&config);
		stage_open(&stage, &config);
		stage_check_reports(&stage);
		stage_close(&stage);
		config_free(&config);
	}
	close(file);
	return 0;
}

void make_seeds(void)
{
	TEXT_SEED("nodes",
		  "\xef\xbb\xbf[device a:vsim0] ; one\r\n  ports = 2\r\nswitch = r0, r1\r\n"
		  "# two\n[device b:vsim0]\nlink = roce\naddress = 192.0.2.2\nmtu = 1k\n");
	TEXT_SEED("gids", "[device g]\nlink = roce\ngid_types = v1, v2\ngid_tbl_len = 255\n"
			  "interface = eth%d\naddress = 192.0.2.1/24 2001:db8::1/64%vlan7\n");
	TEXT_SEED("wire", "[device w]\nwire = on\naddress = 2001:db8::1\n"
			  "peers = 192.0.2.0/24, 2001:db8::/32\n[device x]\nwire = off\n");
	TEXT_SEED("switches",
		  "[switch s]\nlinks = x, x/3 4xHDR, y\nport 9 = y/2\nlid = 1\nsm = none\n"
		  "[device a]\nports = 2\nswitch = x/7, y\nnode_desc = 'a; b'\nstate = init\n"
		  "[switch x]\nlinks = s\nports = 300\nspeed = 1xSDR\nnode_guid = 0x9\n"
		  "[switch y]\nchassis = s\nport 4 = y/5\nsm_delay = 1s\ndevice_id = 7\n");
	TEXT_SEED("netdev",
		  "[device n]\nports = 2\nnetdev = eth0, eth1\n[device o]\nnetdev = eth2\n");
	TEXT_SEED("cards", "[device c]\ncard = connectx-7\nwithout = none, srq\nport_lid = 2\n"
			   "[link infiniband]\nmax_qp_wr = 1048576\natomic_cap = none\n"
			   "[device d]\ncard = e810\nboard_id = none\nmax_mtu = 1024\n");
	TEXT_SEED("ids", "[device i]\nnode_guid = 0002:c903:0000:0001\nsys_image_guid = 0x10\n"
			 "fw_ver = 1.2\nvendor_id = 0x2c9\n[device j]\nnode_guid = 0x200\n");
	TEXT_SEED(
		"limits",
		"[device l]\nmemlock = 64 MiB\nmax_qp = 4\nmax_sge = 2\nmax_pkeys = 3\n"
		"max_mr_size = 1G\nmax_inline_data = 0\n[device m]\nmemlock = unlimited\n"
		"[device q]\nmemlock = ulimit\npins_queues = off\nsegmented_queues = on\n"
		"max_send_queue_size = 2M\nvendor_err = WR_FLUSH_ERR 0xf9, receive-protection 50\n");
}
