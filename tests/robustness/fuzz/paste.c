// SPDX-License-Identifier: MIT
/* Any bytes as a paste. One that is accepted must give a configuration of its devices alone. */
#include "emulator/control/profile/paste.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/control/config/config.h"
#include "tests/robustness/fuzz/support/files.h"
#include "tests/robustness/fuzz/support/target.h"

static size_t count_devices(const struct profile *profile)
{
	size_t count = 0;

	for_each_discovered(node, &profile->discovery)
		count += !node_is_switch(node) && !node->left_out;
	return profile->discovery.count ? count : profile->device_count;
}

static void check_text(const struct profile *profile, const char *text, size_t size)
{
	const int file = file_holding(text, size);
	struct problem problem;
	struct config config;

	for (size_t i = 0; i < size; i++)
		REQUIRE(isprint((unsigned char)text[i]) || text[i] == '\n');
	if (config_load(&config, file_path(file).text, &problem))
		fuzz_fail("%s\n%s", problem.text, text);
	REQUIRE(config.device_count == count_devices(profile));
	for (size_t i = 0; i < config.device_count; i++)
		REQUIRE(!config.devices[i].wire && !config.devices[i].ports[0].netdev[0]);
	config_free(&config);
	close(file);
}

static void check_profile(const struct profile *profile)
{
	struct problem problem;
	char *text;
	size_t size;
	FILE *output = open_memstream(&text, &size);

	REQUIRE(output);
	if (profile_print(output, profile, &problem))
		fuzz_fail("%s", problem.text);
	fclose(output);
	check_text(profile, text, size);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int file = file_holding(data, size);
	struct problem problem;
	struct profile profile;

	if (paste_read(&profile, file_path(file).text, require_printable, &problem)) {
		require_printable(problem.text);
		REQUIRE(strstr(problem.text, file_path(file).text) == problem.text);
	} else {
		check_profile(&profile);
	}
	profile_free(&profile);
	close(file);
	return 0;
}

void make_seeds(void)
{
	TEXT_SEED(
		"devinfo",
		"me@a:~$ ibv_devinfo -v\nhca_id:\tmlx5_0\n\tfw_ver: 1.2\n"
		"\tnode_guid: 0200:5e03:0000:0010\n\tvendor_id: 0x02c9\n\tvendor_part_id: 4123\n"
		"\thw_ver: 0x0\n\tphys_port_cnt: 2\n\tmax_qp: 8\n\trc_odp_caps:\n\t\tSUPPORT_SEND\n"
		"\thca_core_clock: 156250kHZ\n\tmax_ops: 4\n\tmax_sge: 1\n\tother_field: 3\n"
		"\tport: 1\n\tstate: PORT_DOWN (1)\n\tmax_mtu: 2048 (4)\n\tactive_mtu: 1024 (3)\n"
		"\tlink_layer: Ethernet\n\tgid_tbl_len: 8\n\tactive_width: 4X (2)\n"
		"\tactive_speed: 25.0 Gbps (32)\n\tGID[  0]: fe80::1, RoCE v2\n"
		"\tGID[  3]: ::ffff:127.0.0.2, RoCE v2\n...\n");
	TEXT_SEED("ibstat",
		  "a: CA 'x'\nb: CA 'x'\na: CA type: MT4129\nb: Node GUID: 0x02005e0300000010\n"
		  "a: Port 1:\nb: Port 2:\na: Rate: 40 (FDR10)\nb: Base lid: 7\na: Base lid: 7\n"
		  "b: Port GUID: 0x02005e0300000011\nb: Link layer: InfiniBand\n");
	TEXT_SEED("ibnetdiscover",
		  "vendid=0x2c9\ndevid=0xd2f0\nsysimgguid=0xa0\nswitchguid=0xa0(a0)\n"
		  "Switch\t8 \"S-00000000000000a0\"\t# \"MF0;s:M/L1/U1\" base port 0 lid 5 lmc 0\n"
		  "[1]\t\"H-0000000000000010\"[2](12) \t# \"n HCA-1\" lid 1 4xHDR\n"
		  "[2][ext 1]\t\"S-00000000000000b0\"[3]\t# \"t\" lid 6 4xFDR10 s=4\n"
		  "[3]\t\"R-00000000000000c0\"[1](c1) \t# \"r\" lid 0 1xSDR\n\ndevid=0x101b\n"
		  "Ca\t2 \"H-0000000000000010\"\t# \"n mlx5_0\"\n"
		  "[1](11) \t\"H-0000000000000020\"[1] (21) \t# lid 2 lmc 1 \"m\" lid 65535 4x?\n"
		  "CA 'x'\nNode GUID: 0x0000000000000020\nPort 1:\nState: Initializing\n");
	TEXT_SEED("ibstatus", "> \033[1mInfiniband device 'y' port 1 status:\r\n"
			      "> state: 4: ACTIVE\\n rate: 100 Gb/sec (2X HDR)\r\n");
	TEXT_SEED("show_gids", "z 1 0 fe80:0000:0000:0000:0000:5eff:fe00:0010 v1 eth0\n"
			       "z 1 1 fe80:0000:0000:0000:0000:5eff:fe00:0010 v2 eth0\n"
			       "z 2 5 0000:0000:0000:0000:0000:ffff:c000:0201 192.0.2.1 v2 eth0.7\n"
			       "w 1 2 0000:0000:0000:0000:0000:ffff:c000:0201 192.0.2.1 v1 eth");
}
