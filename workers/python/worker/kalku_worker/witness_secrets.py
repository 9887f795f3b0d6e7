"""Keeps secrets, the values of variables and kalku's own paths out of witnesses."""

import os
import re

CUT = "…"

_SECRET_NAME = re.compile(r"passw|passphrase|secret|token|credential|authoriz|(api|private|access|signing)_?key", re.I)
# A long run that mixes letters and digits, the password in an address, a bearer token and a key file.
_SECRET_TEXT = re.compile(
    r"(?<![\w+=-])(?=[\w+=-]*\d)(?=[\w+=-]*[A-Za-z])[\w+=-]{24,}|(?<=://)[^/\s:@]{1,99}:[^/\s@]{1,99}(?=@)"
    r"|(?<=Bearer )\S+|\bAKIA\w{16}|-----BEGIN [\s\S]*"
)
# Shorter values, such as "1" or "linux", are in too many ordinary strings.
_MIN_VARIABLE_LENGTH = 8


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


class Secrets:
    def __init__(self, tree: str) -> None:
        values = {
            value
            for name, value in os.environ.items()
            if len(value) >= _MIN_VARIABLE_LENGTH or (len(value) > 3 and is_secret_name(name))
        }
        self._known = sorted({tree, *values}, key=lambda value: (-len(value), value))

    def add(self, secret: str) -> None:
        if len(secret) >= _MIN_VARIABLE_LENGTH and secret not in self._known:
            self._known.append(secret)

    def without(self, text: str) -> str:
        for value in self._known:
            text = text.replace(value, CUT)
        return _SECRET_TEXT.sub(CUT, text)
