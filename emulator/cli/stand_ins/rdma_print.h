/* SPDX-License-Identifier: MIT */
/* Printing records as iproute2's rdma does. A record is what its JSON has for one line. */
#ifndef VSIM_CLI_STAND_INS_RDMA_PRINT_H
#define VSIM_CLI_STAND_INS_RDMA_PRINT_H

#include <jansson.h>
#include <stdbool.h>

/* How a line of text starts. */
enum rdma_heading {
	HEADING_INDEX,	  /* "0: mlx5_0: " */
	HEADING_DEVICE,	  /* "dev mlx5_0 " */
	HEADING_LINK,	  /* "link mlx5_0/1 ", with "-" for no port */
	HEADING_COUNTERS, /* the same; if the text is pretty, each counter has a line of its own */
};

struct rdma_style {
	enum rdma_heading heading;
	bool json;
	bool pretty;
	bool details;
};

void rdma_print(json_t *records, const struct rdma_style *style);

#endif
