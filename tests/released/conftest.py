import shutil
from pathlib import Path

import pytest

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda folder: folder.name)
def release(request, own_folders):
    """Each test runs among copies of the files that `make.py` wrote with one release."""
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    return request.param
