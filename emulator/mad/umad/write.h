/* SPDX-License-Identifier: MIT */
/* Checking and sending what a program writes to a umad file. */
#ifndef VSIM_MAD_UMAD_WRITE_H
#define VSIM_MAD_UMAD_WRITE_H

#include "emulator/mad/umad/file.h"

int umad_write(struct umad_file *file, const struct umad_call_context *call);

#endif
