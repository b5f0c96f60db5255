/* SPDX-License-Identifier: MIT */
/* Writing the fabric's key table. */
#ifndef VSIM_HCA_KEYS_H
#define VSIM_HCA_KEYS_H

#include "emulator/hca/hca.h"

int keys_open(struct hca *hca);
void keys_close(struct hca *hca);

/* A key that grants nothing yet. False if there are none left. */
bool key_alloc(struct hca *hca, void *owner, uint32_t *key);
void key_grant(struct hca *hca, uint32_t key, const struct key_entry *rights);
void key_revoke(struct hca *hca, uint32_t key);
void key_free(struct hca *hca, uint32_t key);

#endif
