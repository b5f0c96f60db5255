/* SPDX-License-Identifier: MIT */
/* The agents that programs register, and which of them gets a datagram. */
#ifndef VSIM_MAD_UMAD_AGENT_H
#define VSIM_MAD_UMAD_AGENT_H

#include "emulator/mad/transfer/endpoint.h"
#include "emulator/mad/umad/file.h"

struct umad_agent {
	struct mad_endpoint endpoint;
	struct umad_file *file;
	struct ib_user_mad_reg_req2 registration; /* with its id */
	uint32_t high_transaction;		  /* the upper half of its requests' ids */
};

/* Declares @agent. The body must not break. */
#define for_each_agent(agent, file)                                        \
	for (size_t agent##_at = 0; agent##_at < MAX_AGENTS; agent##_at++) \
		for (struct umad_agent *agent = (file)->agents[agent##_at]; agent; agent = NULL)

/* Whether @mad is for it, once that has come to its port. */
bool umad_agent_takes(const struct umad_agent *agent, const struct mad *mad);

int umad_ioctl(struct umad_file *file, const struct umad_call_context *call);
void umad_unregister_all(struct umad_file *file);

#endif
