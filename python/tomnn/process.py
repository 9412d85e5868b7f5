"""One call of the program."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence

from tomnn.errors import Error, InputError
from tomnn.launcher import program

CALLERS_PATH = "TOMNN_CALLERS_PATH"
ERROR = "error: "
INSIDE = "TOMNN_HOST_PROCESS"  # names the process that runs Python plugins


def failure(code: int, said: list[str]) -> Error:
    starts = [number for number, line in enumerate(said) if line.startswith(ERROR)]
    if not starts:
        return Error("\n".join([f"tomnn ended with status {code}", *said[-10:]]))
    lines = [said[number] for number in starts] + said[starts[-1] + 1 :]
    kind = InputError if code == 2 else Error
    return kind("\n".join(line.removeprefix(ERROR) for line in lines))


def call(
    words: Sequence[str],
    text: str = "",
    *,
    progress: bool = False,
    without_python: bool = False,
    descriptors: Sequence[int] = (),
    meanwhile: Callable[[], None] = lambda: None,
) -> tuple[str, list[str]]:
    """Returns its output, and the lines of its stderr. `text` is its input.

    Those lines pass through sys.stderr, where a notebook shows them: all, or the warnings alone.
    On Ctrl-C, or any exception of `meanwhile`, the program saves before that is raised.
    """
    if os.environ.get(INSIDE) == str(os.getpid()):
        raise InputError(
            "a plugin's file calls tomnn as it is imported; put that call under "
            'if __name__ == "__main__":'
        )
    file, environment = program()
    # A plugin that was defined in the caller imports what the caller can.
    environment[CALLERS_PATH] = os.pathsep.join(map(os.path.abspath, sys.path))
    if without_python:  # so that no folder can have its own code run
        environment["TOMNN_PYTHON"] = os.devnull
    said: list[str] = []
    ended = threading.Event()
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output:
        source.write(text.encode())
        source.seek(0)
        process = subprocess.Popen(
            [file, *words],
            stdin=source,
            stdout=output,
            stderr=subprocess.PIPE,
            env=environment,
            pass_fds=descriptors,
            encoding="utf-8",
            errors="replace",
        )

        def relay() -> None:
            try:
                with process:
                    for line in process.stderr or []:
                        said.append(line.rstrip("\n"))
                        if line.startswith("warning: ") or (
                            progress and not line.startswith(ERROR)
                        ):
                            print(line, end="", file=sys.stderr, flush=True)
            finally:
                ended.set()

        try:
            threading.Thread(target=relay, daemon=True).start()
            meanwhile()
            while not ended.wait(0.1):  # a signal to another thread would not end a longer wait
                pass
        except BaseException:
            process.send_signal(signal.SIGTERM)
            ended.wait()
            raise
        if process.returncode != 0:
            raise failure(process.returncode, said)
        output.seek(0)
        return output.read().decode(errors="replace"), said
