# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The project's source files by language, one a line. New files count before they are committed.

sources() {
	git ls-files --cached --others --exclude-standard -- "$@"
}

shell_sources() {
	git grep --untracked -lE '^(#!/bin/(ba)?sh|# shellcheck shell=)' -- ':!*.py' ':!*.md'
}
