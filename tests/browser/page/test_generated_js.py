"""The committed JavaScript bundles were built from the sources as they are now."""

import hashlib
import json
from pathlib import Path

import pytest

import tabyard

pytestmark = pytest.mark.unit

PACKAGE = Path(tabyard.__file__).parent
ROOT = PACKAGE.parent.parent


def edited_since_the_build():
    """The sources whose hash differs from the one that scripts/bundle.mjs recorded."""
    recorded = json.loads((PACKAGE / "generated_js/source_hashes.json").read_text("utf-8"))
    return [name for name, digest in recorded.items() if hash_of(ROOT / name) != digest]


def hash_of(path):
    return hashlib.sha256(path.read_text("utf-8").encode()).hexdigest() if path.exists() else None


def test_the_bundles_are_up_to_date():
    assert edited_since_the_build() == [], "run `make bundle`"
