/* SPDX-License-Identifier: MIT */
/* What commands can change of the switches and their cables, kept so that they can return to it. */
#ifndef VSIM_HCA_PORTS_SWITCH_RECORD_H
#define VSIM_HCA_PORTS_SWITCH_RECORD_H

#include "emulator/hca/core/hca.h"

struct end_record;

/* One for each port of each switch, to be freed by free(). NULL if memory ran out. */
struct end_record *switch_records_take(struct hca *hca);

/* Before the devices' ports are restored. Ends any flapping. */
void switch_records_restore(const struct end_record *records);

/* After the devices' ports are restored: the ports' states and the tables. */
void switch_records_settle(const struct end_record *records, struct hca *hca);

void switch_records_resume_flaps(const struct end_record *records);

#endif
