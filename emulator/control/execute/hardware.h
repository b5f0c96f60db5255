/* SPDX-License-Identifier: MIT */
/* The handlers and checks of the commands on ports, devices, links and switches. */
#ifndef VSIM_CONTROL_EXECUTE_HARDWARE_H
#define VSIM_CONTROL_EXECUTE_HARDWARE_H

#include "emulator/control/grammar/command.h"

int run_port_down(struct invocation *in);
int run_port_up(struct invocation *in);
int check_port_flap(struct invocation *in);
int run_port_flap(struct invocation *in);
int run_port_failover(struct invocation *in);
int check_port_set(struct invocation *in);
int run_port_set(struct invocation *in);
int run_device_fatal(struct invocation *in);
int run_device_remove(struct invocation *in);
int run_device_add(struct invocation *in);
int check_link(struct invocation *in);
int run_link_cut(struct invocation *in);
int run_link_heal(struct invocation *in);
int check_switch(struct invocation *in);
int run_switch_down(struct invocation *in);
int run_switch_up(struct invocation *in);

#endif
