"""Python runs a copy of this file in each process that a test starts: see children.py."""

import marshal
import os
import sys


def _join_run(folder: str) -> None:
    with open(os.path.join(folder, "settings"), "rb") as file:
        settings = marshal.load(file)
    sys.dont_write_bytecode = True
    sys.path.insert(0, settings["worker"])
    from kalku_worker import loader

    loader.install(settings["bytecode"])
    from kalku_worker import reach, redirect

    del sys.path[0]
    redirect.Redirect(settings["tree"], settings["others"]).install(settings["roots"])
    loader.watch(settings["tree"], settings["files"])
    loader.uncached.update(settings["files"])
    if reach.is_prepared(folder):
        reach.Tracer(folder)
    else:
        reach.ignore_probes()


def _run_shadowed() -> None:
    """The environment may have a sitecustomize of its own."""
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


_folder = os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != _folder]
if sys.version_info >= (3, 10):  # noqa: UP036
    _join_run(_folder)
_run_shadowed()
