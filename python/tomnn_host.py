"""The program inside Python, for a command with a Python part. bin/tomnn starts this script.

tomnn_host.py CXX_LIBRARY PYTORCH_RELEASE TOMNN_LIBRARY PROGRAM WORD...
"""

import ctypes
import gc
import signal
import sys


def main() -> int:
    cxx_library, release, library, *words = sys.argv[1:]
    for number in (signal.SIGINT, signal.SIGPIPE):  # Python has taken these over
        signal.signal(number, signal.SIG_DFL)
    sys.stdout = sys.stderr  # what a plugin prints is no part of a command's output
    ctypes.CDLL(cxx_library)
    # PyTorch's objects live to the end, so the collector need never search them. tomnn.collector
    # would import the package, which must wait until the version of Python has been checked.
    gc.disable()
    try:
        import torch

        found = f"PyTorch {torch.__version__}"
    except ModuleNotFoundError:
        found = "no PyTorch"
    if not found.startswith(f"PyTorch {release}.") or sys.version_info[:2] < (3, 11):
        print(
            f"error: a Python part needs Python 3.11 or newer with PyTorch {release}, and "
            f"{sys.executable or sys.orig_argv[0]} has {found}. Install that, or name another "
            "Python with TOMNN_PYTHON"
        )
        return 2
    from tomnn.host.server import serve

    gc.freeze()
    gc.enable()
    return serve(library, words)


if __name__ == "__main__":
    sys.exit(main())
