"""What the tests import from outside the tree, so that the verdict cache notices when it changes."""

import json
import os
import site
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from .protocol import Prepared
from .redirect import Redirect
from .workspace import STANDARD_LIBRARY, WORKER_FOLDER, Workspace


def paths(workspace: Workspace) -> list[str]:
    """The real paths of the folders and archives that hold dependencies. Some may not exist."""
    places = [*sys.path, *site.getsitepackages()]
    if site.ENABLE_USER_SITE:
        places.append(site.getusersitepackages())
    for folder in sys.path:
        # An editable install may use an import hook, and then its folder is not on sys.path.
        for record in sorted(Path(folder).glob("*.dist-info/direct_url.json")):
            details = json.loads(record.read_bytes())
            if details.get("dir_info", {}).get("editable"):
                places.append(unquote(urlsplit(details["url"]).path))
    redirect = Redirect(str(workspace.tree), workspace.other_copies)
    own = [WORKER_FOLDER, STANDARD_LIBRARY, os.path.join(STANDARD_LIBRARY, "lib-dynload")]
    real = {os.path.realpath(place) for place in places} - {os.path.realpath(place) for place in own}
    return sorted(
        place
        for place in real
        # An environment that `setup` made lies in the tree, but was not there when kalku read the tree.
        if place.endswith("site-packages") or not (Path(place).is_relative_to(workspace.tree) or redirect.moved(place))
    )


def describe(workspace: Workspace, toolchain: str) -> Prepared:
    prepared: Prepared = {"type": "prepared", "toolchain": toolchain}
    trees = [place for place in workspace.dependency_paths if os.path.isdir(place)]
    for tree in trees:
        if any(Path(copy).is_relative_to(tree) for copy in [str(workspace.tree), *workspace.other_copies]):
            return {**prepared, "uncacheable": f"Python imports from {tree}, which has the whole repository below it"}
    others = [place for place in workspace.dependency_paths if place not in trees]
    return {
        **prepared,
        "fingerprint": sys.version,
        "outside": [os.path.realpath(sys.executable), os.path.join(sys.prefix, "pyvenv.cfg"), *others],
        "outside_trees": trees,
    }
