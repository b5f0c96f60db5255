// SPDX-License-Identifier: MIT
#include "emulator/hca/core/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "emulator/fabric/packet.h"
#include "emulator/hca/core/subject.h"
#include "emulator/shared/shm/context_layout.h"
#include "emulator/shared/text/wording.h"

#define EVENT(name) [IBV_EVENT_##name] = #name

static const char *const events[] = {
	EVENT(CQ_ERR),
	EVENT(QP_FATAL),
	EVENT(QP_REQ_ERR),
	EVENT(QP_ACCESS_ERR),
	EVENT(COMM_EST),
	EVENT(DEVICE_FATAL),
	EVENT(PORT_ACTIVE),
	EVENT(PORT_ERR),
	EVENT(LID_CHANGE),
	EVENT(PKEY_CHANGE),
	EVENT(SM_CHANGE),
	EVENT(GID_CHANGE),
	EVENT(CLIENT_REREGISTER),
	EVENT(SQ_DRAINED),
	EVENT(PATH_MIG),
	EVENT(PATH_MIG_ERR),
	EVENT(SRQ_ERR),
	EVENT(SRQ_LIMIT_REACHED),
	EVENT(QP_LAST_WQE_REACHED),
};

const char *const event_subject_keys[] = {
	[SUBJECT_PORT] = "port",
	[SUBJECT_CQ] = "cq",
	[SUBJECT_SRQ] = "srq",
	[SUBJECT_QP] = "qpn",
};

static const char *const traffic_ops[] = {
	[TRAFFIC_SEND] = "send",     [TRAFFIC_WRITE] = "write",
	[TRAFFIC_READ] = "read",     [TRAFFIC_READ_RESPONSE] = "read-response",
	[TRAFFIC_ATOMIC] = "atomic", [TRAFFIC_ACK] = "ack",
	[TRAFFIC_CM] = "cm",	     [TRAFFIC_MAD] = "mad",
};

static const char *const traffic_types[] = {
	[TYPE_RC] = "rc",
	[TYPE_UC] = "uc",
	[TYPE_UD] = "ud",
	[TYPE_XRC] = "xrc",
};

static const char *const naks[] = {
	[FORCED_SEQUENCE_ERROR] = "sequence",
	[FORCED_INVALID_REQUEST] = "invalid-request",
	[FORCED_REMOTE_ACCESS] = "remote-access",
	[FORCED_REMOTE_OPERATION] = "remote-operation",
};

static const char *const cm_messages[] = {
	[MESSAGE_REQ] = "req",	 [MESSAGE_MRA] = "mra",	  [MESSAGE_REJ] = "rej",
	[MESSAGE_REP] = "rep",	 [MESSAGE_RTU] = "rtu",	  [MESSAGE_DREQ] = "dreq",
	[MESSAGE_DREP] = "drep", [MESSAGE_SIDR] = "sidr",
};

static const char *const port_states[] = {
	[IBV_PORT_DOWN] = "down",
	[IBV_PORT_INIT] = "init",
	[IBV_PORT_ARMED] = "armed",
	[IBV_PORT_ACTIVE] = "active",
};

#define TABLE(what, prefix, names)                     \
	{                                              \
		what, prefix, names, ARRAY_SIZE(names) \
	}

const struct name_table event_names = TABLE("an event", "IBV_EVENT_", events);
const struct name_table status_names = TABLE("a status", "IBV_WC_", status_spellings);
const struct name_table qp_state_names = TABLE("a state", "IBV_QPS_", qp_state_spellings);
const struct name_table port_state_names = TABLE("a port's state", "IBV_PORT_", port_states);
const struct name_table traffic_op_names = TABLE("an operation", "", traffic_ops);
const struct name_table traffic_type_names = TABLE("a type", "IBV_QPT_", traffic_types);
const struct name_table nak_names = TABLE("a kind of NAK", "", naks);
const struct name_table cm_message_names = TABLE("an rdma_cm message", "", cm_messages);

static int fold_letter(char letter)
{
	return letter == '-' ? '_' : tolower((unsigned char)letter);
}

static bool spells(const char *word, const char *name)
{
	for (; *name && fold_letter(*word) == fold_letter(*name); name++)
		word++;
	return !*word && !*name;
}

bool name_table_find(const struct name_table *table, const char *word, uint32_t *value)
{
	if (!strncasecmp(word, table->prefix, strlen(table->prefix)))
		word += strlen(table->prefix);
	for (*value = 0; *value < table->count; ++*value) {
		if (table->names[*value] && spells(word, table->names[*value]))
			return true;
	}
	return false;
}

struct device_label device_label(const struct device *device)
{
	struct device_label label;

	snprintf(label.text, sizeof(label.text), "%s%s%s", device->spec.node,
		 device->spec.node[0] ? ":" : "", device->spec.name);
	return label;
}

struct device_label port_label(const struct port *port)
{
	struct device_label label = device_label(port->device);
	const size_t length = strlen(label.text);

	snprintf(label.text + length, sizeof(label.text) - length, "/%u", port->number);
	return label;
}

struct device_label link_end_label(const struct link_end *end)
{
	struct device_label label;

	if (!end->of_switch)
		return port_label(port_of(fabric_port_at(end)));
	snprintf(label.text, sizeof(label.text), "%s/%u", end->of_switch->spec.name, end->number);
	return label;
}
