// SPDX-License-Identifier: MIT
#include "emulator/fault/tcp_table.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Counted from 0. */
#define ADDRESS_COLUMN 1
#define STATE_COLUMN 3
#define INODE_COLUMN 9

static const char *column_of(const char *row, unsigned int column)
{
	while (column--) {
		row += strspn(row, " ");
		row += strcspn(row, " ");
	}
	return row;
}

static bool search_table(const char *path, bool (*visit)(uint16_t, unsigned long, void *),
			 void *context)
{
	FILE *table = fopen(path, "re");
	bool found = false;
	char row[256];

	if (!table)
		return false;
	while (!found && fgets(row, sizeof(row), table)) {
		const char *colon = strchr(column_of(row, ADDRESS_COLUMN), ':');

		found = colon && strtoul(column_of(row, STATE_COLUMN), NULL, 16) == TCP_LISTEN &&
			visit((uint16_t)strtoul(colon + 1, NULL, 16),
			      strtoul(column_of(row, INODE_COLUMN), NULL, 10), context);
	}
	fclose(table);
	return found;
}

bool tcp_listeners_search(bool (*visit)(uint16_t port, unsigned long inode, void *context),
			  void *context)
{
	return search_table("/proc/net/tcp", visit, context) ||
	       search_table("/proc/net/tcp6", visit, context);
}
