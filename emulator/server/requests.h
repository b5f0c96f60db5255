/* SPDX-License-Identifier: MIT */
/* What each request does. A handler fills in the call's reply, and returns 0 or an errno value. */
#ifndef VSIM_SERVER_REQUESTS_H
#define VSIM_SERVER_REQUESTS_H

#include "emulator/server/call.h"

int request_serve(struct call *call);

/* Its handler calls hca_will_change() itself, if it has to. */
static inline bool request_is_query(const struct request *request)
{
	return request->op == OP_QUERY_DEVICE || request->op == OP_QUERY_PORT ||
	       request->op == OP_QUERY_QP ||
	       (request->op == OP_MODIFY_SRQ && !request->modify_srq.mask);
}

/* Those about the fabric as a whole. */
int serve_command(struct call *call);
int serve_script(struct call *call);
int serve_verdict(struct call *call);
int serve_start_trace(struct call *call);
int serve_end_traces(struct call *call);
int serve_facts(struct call *call);
int serve_stop(struct call *call);
int serve_sysfs(struct call *call);
int serve_list_devices(struct call *call);
int serve_list_ports(struct call *call);
int serve_list_resources(struct call *call);
int serve_real_device(struct call *call);
int serve_judge_call(struct call *call);
int serve_describe_site(struct call *call);
int serve_activity(struct call *call);

/* Those for the connection manager. */
int serve_cm_open(struct call *call);
int serve_cm_command(struct call *call);
int serve_list_listeners(struct call *call);

/* Those on umad and issm files. */
int serve_umad_open(struct call *call);
int serve_umad_call(struct call *call);

#endif
