"""Starts the worker. This file alone must parse on any Python 3, so as to refuse an old one."""

import sys


def main() -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit(
            sys.executable + " is Python " + sys.version.split()[0] + "; kalku needs 3.10 or newer."
            " Activate a newer environment, or set interpreter under [python] in .kalku.toml."
        )
    from kalku_worker import loader

    loader.install(cache=sys.argv[1])

    from kalku_worker import server

    server.main(sys.argv[2])


if __name__ == "__main__":
    main()
