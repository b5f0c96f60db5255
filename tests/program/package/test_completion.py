# SPDX-License-Identifier: MIT
"""Bash completion, typed into an interactive shell."""

import re
import subprocess
import unittest
from pathlib import Path

import harness

SCRIPT = Path(__file__).resolve().parents[3] / "emulator" / "cli" / "completion.bash"
STARTUP = f"""
source /usr/share/bash-completion/bash_completion
source '{SCRIPT}'
PATH='{harness.VERBSIM.parent}':/usr/bin:/bin
HISTFILE=
bind '"\\C-t": insert-completions'
bind -x '"\\C-o": echo "$READLINE_LINE"; READLINE_LINE='
"""


class CompletionTest(harness.TestCase):
    def type(self, *lines):
        """What the shell makes of each line."""
        shell = subprocess.run(
            ["bash", "--rcfile", self.write("bashrc", STARTUP), "-i"],
            input="".join(f"verbsim {line}\x0f" for line in lines),
            capture_output=True,
            text=True,
            cwd=self.scratch,
            env=harness.environment(INPUTRC="/dev/null", TERM="dumb"),
            start_new_session=True,
            timeout=harness.PATIENCE,
        )
        results = [line.removeprefix("verbsim ").rstrip() for line in shell.stdout.splitlines()]
        self.assertEqual(len(results), len(lines), shell.stderr)
        return results

    def offers(self, *lines):
        results = self.type(*(f"{line}\x14" for line in lines))
        return [set(got.split()[line.count(" ") :]) for line, got in zip(lines, results)]

    def assert_completes(self, expected):
        self.assertEqual(self.type(*(f"{line}\t" for line in expected)), [*expected.values()])

    def help_entries(self, heading):
        section = harness.verbsim("--help").stdout.partition(heading)[2].partition("\n\n")[0]
        return [line.split() for line in section.splitlines()[1:]]

    def test_commands_are_those_of_the_help(self):
        controls = self.help_entries("Control commands")
        names = {words[0] for words in self.help_entries("Subcommands") + controls}
        self.assertEqual(self.offers(""), [names])
        verbs = {}
        for noun, *rest in controls:
            if rest and re.fullmatch("[a-z]+", rest[0]):
                verbs.setdefault(f"{noun} ", set()).add(rest[0])
        self.assertEqual(self.offers(*verbs), [*verbs.values()])

    def test_options_are_those_that_a_subcommand_takes(self):
        options = {words[0].partition("[")[0] for words in self.help_entries("Options:")}
        names = [words[0] for words in self.help_entries("Subcommands")] + ["reset"]
        offered = self.offers(*(f"{name} --" for name in names))
        self.assertEqual(set().union(*offered), options)
        self.assertEqual(offered[names.index("doctor")], {"--help", "--version"})
        only_pairs = offered[names.index("pair")] - offered[names.index("run")]
        self.assertEqual(only_pairs, {"--client", "--patient"})

    def test_values_of_options(self):
        self.write("two rails.ini", "")
        (self.scratch / "fabric-folder").mkdir()
        self.write("fabric-file", "")
        self.assert_completes(
            {
                "run --path p": "run --path packet",
                "run --path=a": "run --path=auto",
                "env --devices e": "env --devices emulated",
                "run --card e8": "run --card e810",
                "run --card ./tw": r"run --card ./two\ rails.ini",
                "run --set with": "run --set without=",
                "run --check w": "run --check warn",
                "run --awkward=arm-race,ea": "run --awkward=arm-race,early-reuse",
                "run --config tw": r"run --config two\ rails.ini",
                "run --config=tw": r"run --config=two\ rails.ini",
                "stop --fabric fa": "stop --fabric fabric-folder/",
                "run --fabric n": "run --fabric new",
                "run --do 'port fl": "run --do 'port flap'",
                "explore --faults calls,ra": "explore --faults calls,races",
                "export fa": "export fabric-folder/",
                "rxe l": "rxe list",
                "run --seed ": "run --seed",
            }
        )
        self.assertRegex(self.type("run --check fail,\t")[0], "fail,no-$")

    def test_words_deep_in_a_command(self):
        self.assert_completes(
            {
                "status --j": "status --json",
                "--fabric x po": "--fabric x port",
                "port set a:vsim0/1 sm": "port set a:vsim0/1 sm-lid",
                "fault add x dup": "fault add x duplicate",
                "fault add x drop 5% op send,w": "fault add x drop 5% op send,write",
                "fault add x fail ibv_dereg": "fault add x fail ibv_dereg_mr",
                "fault add x fail ibv_reg_mr EINV": "fault add x fail ibv_reg_mr EINVAL",
                "wait event PORT_E": "wait event PORT_ERR",
                "wait packets 5 ti": "wait packets 5 timeout",
                "expect packets 5 ti": "expect packets 5 ti",
            }
        )

    def test_the_program_to_run_is_completed_as_a_command(self):
        self.assert_completes(
            {
                "run -- ibv_devin": "run -- ibv_devinfo",
                "pair --path=auto ibv_rc_p": "pair --path=auto ibv_rc_pingpong",
                "run --path=auto -- verbsim port do": "run --path=auto -- verbsim port down",
            }
        )

    def test_what_is_typed_is_never_run(self):
        self.type("run --do '$(touch ran) \t", "$(touch ran) \t", "port '`touch ran`\t")
        self.assertFalse((self.scratch / "ran").exists())


if __name__ == "__main__":
    unittest.main()
