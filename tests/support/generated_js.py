"""Whether the committed JavaScript bundles were built from the sources as they are now."""

import hashlib
import json

from tests.support.paths import ROOT


def edited_since_the_build():
    """The sources whose hash differs from the one that scripts/bundle.mjs recorded."""
    recorded = json.loads((ROOT / "src/tabyard/generated_js/source_hashes.json").read_text("utf-8"))
    return [name for name, digest in recorded.items() if _hash_of(ROOT / name) != digest]


def _hash_of(path):
    return hashlib.sha256(path.read_text("utf-8").encode()).hexdigest() if path.exists() else None
