// SPDX-License-Identifier: MIT
#include "emulator/fault/selector.h"

#include "emulator/hca/core/address.h"

static bool is_named(const char *wanted, const char *name)
{
	return !wanted[0] || (name && !strcmp(wanted, name));
}

/* A real device has a stand-in on each node. */
static bool is_device(const struct device *wanted, const struct device *device)
{
	return wanted == device || (wanted->is_real && device && device->is_real &&
				    !strcmp(wanted->spec.name, device->spec.name));
}

static bool takes_owner(const struct selector *selector, const struct subject *subject)
{
	return (!selector->on || is_device(selector->on, subject->device)) &&
	       is_named(selector->node,
			subject->device ? subject->device->spec.node : subject->node) &&
	       (!selector->process[0] ||
		(subject->program && program_is_called(subject->program, selector->process)));
}

bool selector_takes_origin(const struct selector *selector, const struct subject *subject)
{
	return (!selector->on_port || selector->on_port == subject->port) &&
	       (!selector->qp_num || selector->qp_num == subject->qp_num) &&
	       takes_owner(selector, subject);
}

bool selector_takes_destination(const struct selector *selector, const struct port *port)
{
	return !selector->to || (port && port->device == selector->to &&
				 (!selector->to_port || selector->to_port == port->number));
}

bool selector_takes_class(const struct selector *selector, const struct subject *subject)
{
	const struct qualities *wanted = &selector->qualities;

	return (!wanted->types || (wanted->types & 1U << subject->type)) &&
	       (!wanted->has_tclass || (subject->has_tclass && wanted->tclass == subject->tclass));
}

bool selector_takes_sizes(const struct selector *selector, uint64_t least, uint64_t most)
{
	const struct qualities *wanted = &selector->qualities;

	return !wanted->has_size || (least <= wanted->most_size && most >= wanted->least_size);
}

bool selector_takes(const struct selector *selector, const struct subject *subject)
{
	const unsigned int ops = selector->ops ?: ~(1U << TRAFFIC_MAD);
	const unsigned int messages = selector->qualities.messages;

	return (ops & 1U << subject->op) && (!messages || (messages & 1U << subject->message)) &&
	       (!selector->cq || selector->cq == subject->cq) &&
	       (subject->has_size || !selector->qualities.has_size) &&
	       selector_takes_sizes(selector, subject->size, subject->size) &&
	       selector_takes_class(selector, subject) &&
	       selector_takes_destination(selector, subject->to) &&
	       selector_takes_origin(selector, subject);
}

bool selector_takes_context(const struct selector *selector, const struct context *context)
{
	const struct subject owner = { .device = context->device,
				       .program = context->process->name };

	return takes_owner(selector, &owner);
}

bool selector_takes_address(const struct selector *selector, const struct ibv_ah_attr *address)
{
	for (uint8_t i = 0; selector->to && i < selector->to->spec.attr.phys_port_cnt; i++) {
		const struct port *port = &selector->to->ports[i];

		if (selector_takes_destination(selector, port) && address_leads_to(address, port))
			return true;
	}
	return !selector->to;
}

bool selector_takes_qp(const struct selector *selector, const struct qp *qp)
{
	const struct subject subject = qp_subject(qp);

	return selector_takes_origin(selector, &subject) &&
	       selector_takes_class(selector, &subject) &&
	       (!selector->to ||
		(qp_is_receiving(qp) && selector_takes_address(selector, &qp->attr.ah_attr)));
}

bool selector_needs_more_than_port(const struct selector *selector)
{
	return selector->qp_num || selector->cq || selector->to || selector->qualities.types ||
	       selector->qualities.has_tclass;
}

bool selector_needs_qp(const struct selector *selector)
{
	return selector->on_port || selector_needs_more_than_port(selector);
}

static bool takes_any(const struct selector *selector, const struct qp *from, const struct qp *to,
		      unsigned int ops)
{
	struct subject subject = qp_subject(from);

	/* Each datagram has the class of its own address handle. */
	if (qp_has(from, QP_DATAGRAM)) {
		subject.tclass = selector->qualities.tclass;
		subject.has_tclass = true;
	}
	return (selector->ops ? selector->ops & ops : ops) &&
	       selector_takes_origin(selector, &subject) &&
	       selector_takes_class(selector, &subject) &&
	       selector_takes_destination(selector, qp_port(to));
}

static unsigned int direct_requests_of(const struct qp *sender)
{
	return 1U << TRAFFIC_SEND | (qp_has(sender, QP_CONNECTED) ? 1U << TRAFFIC_WRITE : 0) |
	       (qp_is_reliable(sender) ? 1U << TRAFFIC_READ : 0);
}

bool selector_takes_requests(const struct selector *selector, const struct qp *sender,
			     const struct qp *receiver)
{
	if (selector->cq == CQ_RECV)
		return selector_takes_qp(selector, receiver);
	return takes_any(selector, sender, receiver, direct_requests_of(sender));
}

bool selector_takes_lane(const struct selector *selector, const struct qp *sender,
			 const struct qp *receiver)
{
	const unsigned int empty = 1U << TRAFFIC_READ | 1U << TRAFFIC_ACK;
	const unsigned int sized = selector_takes_sizes(selector, 0, 0) ? ~0U : ~empty;
	const unsigned int answers =
		qp_is_reliable(sender) ? 1U << TRAFFIC_ACK | 1U << TRAFFIC_READ_RESPONSE : 0;

	return !selector->qualities.messages && selector_takes_sizes(selector, 0, qp_mtu(sender)) &&
	       (takes_any(selector, sender, receiver, direct_requests_of(sender) & sized) ||
		takes_any(selector, receiver, sender, answers & sized));
}
