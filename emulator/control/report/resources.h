/* SPDX-License-Identifier: MIT */
/* What the kernel's resource tracking would tell the rdma command, under iproute2's names. */
#ifndef VSIM_CONTROL_REPORT_RESOURCES_H
#define VSIM_CONTROL_REPORT_RESOURCES_H

#include "emulator/control/report/report.h"

/*
 * Prints a JSON object with a member for each device of the node. That has the device's "caps", its
 * "port_caps", a "summary" of counts, and a "list" of the resources of @kind, such as "qp".
 */
int report_resources(struct hca *hca, const struct resources_request *request, const char *kind,
		     FILE *output, struct problem *problem);

#endif
