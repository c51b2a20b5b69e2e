"""Run a command on a terminal, typing one answer at each prompt: ANSWER... -- COMMAND..."""

import os
import pty
import sys

split = sys.argv.index("--")
answers, command = sys.argv[1:split], sys.argv[split + 1 :]
child, terminal = pty.fork()
if child == 0:
    os.execvp(command[0], command)
screen = b""
try:
    while piece := os.read(terminal, 4096):
        screen += piece
        if answers and screen.endswith(b": "):
            os.write(terminal, answers.pop(0).encode() + b"\n")
except OSError:  # Linux reports the far end's closing as EIO
    pass
sys.stdout.buffer.write(screen)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
