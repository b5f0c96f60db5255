// SPDX-License-Identifier: MIT
#include "emulator/fault/tcp_table.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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

struct table_path {
	char text[64];
};

static struct table_path path_of(int process, const char *table)
{
	struct table_path path;

	if (process == OWN_PROCESS)
		snprintf(path.text, sizeof(path.text), "/proc/net/%s", table);
	else
		snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d/net/%s", process, table);
	return path;
}

uint64_t tcp_table_id(int process)
{
	struct stat status;

	return stat(path_of(process, "tcp").text, &status) ? 0 : status.st_ino;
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

bool tcp_listeners_search(int process,
			  bool (*visit)(uint16_t port, unsigned long inode, void *context),
			  void *context)
{
	return search_table(path_of(process, "tcp").text, visit, context) ||
	       search_table(path_of(process, "tcp6").text, visit, context);
}
