// SPDX-License-Identifier: MIT
#include "emulator/cli/reach.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "emulator/cli/program_path.h"
#include "emulator/cli/report.h"

#define BLANKS " \t\n"
#define MAX_INTERPRETERS 4 /* as in the kernel */
#define OUR_ELF_CLASS (sizeof(void *) == sizeof(uint64_t) ? ELFCLASS64 : ELFCLASS32)

/* The start of an executable file. */
union head {
	char text[256];
	ElfW(Ehdr) elf;
};

/* The loader ignores LD_PRELOAD's paths in a program that gains privileges. NULL for none. */
static const char *privilege_of(const char *path)
{
	struct statvfs mount;
	struct stat status;

	if (stat(path, &status) || statvfs(path, &mount) || mount.f_flag & ST_NOSUID ||
	    prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) == 1)
		return NULL;
	if (status.st_mode & S_ISUID && status.st_uid != getuid())
		return "is set-uid";
	if (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid())
		return "is set-gid";
	if (getuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		return "has file capabilities";
	return NULL;
}

/* It has no interpreter either, yet it preloads. */
static bool is_the_loader(int fd)
{
	struct stat program, loader;
	Dl_info ours;

	return dladdr((void *)getauxval(AT_BASE), &ours) && !stat(ours.dli_fname, &loader) &&
	       !fstat(fd, &program) && program.st_dev == loader.st_dev &&
	       program.st_ino == loader.st_ino;
}

static bool is_static(int fd, const ElfW(Ehdr) * elf)
{
	if (memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 || elf->e_ident[EI_CLASS] != OUR_ELF_CLASS)
		return false;
	for (unsigned int i = 0; i < elf->e_phnum; i++) {
		ElfW(Phdr) segment;

		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(elf->e_phoff + i * sizeof(segment))) != sizeof(segment) ||
		    segment.p_type == PT_INTERP)
			return false;
	}
	return elf->e_phnum && !is_the_loader(fd);
}

/* For a script, puts its interpreter in @path and returns true. */
static bool examine(char path[PATH_MAX], const char **obstacle)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	union head head = { 0 };
	bool is_script = fd >= 0 && read(fd, head.text, sizeof(head.text) - 1) > 0 &&
			 !strncmp(head.text, "#!", 2);

	if (is_script) {
		const char *interpreter = head.text + 2 + strspn(head.text + 2, " \t");

		snprintf(path, PATH_MAX, "%.*s", (int)strcspn(interpreter, BLANKS), interpreter);
	} else {
		*obstacle = is_static(fd, &head.elf) ? "is statically linked" : privilege_of(path);
	}
	if (fd >= 0)
		close(fd);
	return is_script;
}

void warn_if_out_of_reach(const char *program)
{
	const char *obstacle = NULL;
	char path[PATH_MAX];

	if (!program_find(program, NULL, path))
		return;
	for (int i = 0; examine(path, &obstacle); i++) {
		if (i == MAX_INTERPRETERS || !program_is_executable(path))
			return;
	}
	if (obstacle)
		report("warning: %s %s, so verbsim's library cannot be preloaded into it, "
		       "and it will see no emulated device",
		       path, obstacle);
}

void warn_if_command_out_of_reach(const char *command)
{
	command += strspn(command, BLANKS);
	warn_if_out_of_reach(strndupa(command, strcspn(command, BLANKS)));
}
