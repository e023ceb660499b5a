"""Builds the MCP Bundle and, for a given repository, the MCP Registry's server.json. It publishes nothing."""

import argparse
import hashlib
import json
import re
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TEMPLATES = ROOT / "deploy/mcp"
# The client runs `uv sync`, which would install the tests' packages too.
WITHOUT_DEV_GROUP = "\n[tool.uv]\ndefault-groups = []\n"


def build_bundle(folder: Path) -> Path:
    """The bundle is the project's source and lock file, from which the client makes an environment with uv."""
    manifest = (TEMPLATES / "manifest.json").read_text("utf-8")
    bundle = folder / f"tabyard-{json.loads(manifest)['version']}.mcpb"
    sources = [path for path in (ROOT / "src").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    with zipfile.ZipFile(bundle, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr("manifest.json", manifest)
        archive.writestr("pyproject.toml", (ROOT / "pyproject.toml").read_text("utf-8") + WITHOUT_DEV_GROUP)
        for path in (ROOT / "uv.lock", ROOT / "README.md", ROOT / "LICENSE", *sorted(sources)):
            archive.write(path, path.relative_to(ROOT).as_posix())
    return bundle


def registry_entry(bundle: Path, repository: str) -> dict:
    """The server.json for a bundle that is attached to the release `vVERSION` of the GitHub repository OWNER/NAME."""
    entry = json.loads((TEMPLATES / "server.json").read_text("utf-8"))
    url = f"https://github.com/{repository}"
    package = {
        "registryType": "mcpb",
        "identifier": f"{url}/releases/download/v{entry['version']}/{bundle.name}",
        "fileSha256": hashlib.sha256(bundle.read_bytes()).hexdigest(),
        "transport": {"type": "stdio"},
    }
    return entry | {
        "name": f"io.github.{repository.partition('/')[0]}/tabyard",
        "repository": {"url": url, "source": "github"},
        "packages": [package],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the folder to write to")
    parser.add_argument("--repository", metavar="OWNER/NAME", help="the GitHub repository that will have the release")
    options = parser.parse_args()
    if options.repository and not re.fullmatch(r"[A-Za-z0-9-]+/[\w.-]+", options.repository):
        parser.error("give --repository as OWNER/NAME")
    options.out.mkdir(parents=True, exist_ok=True)
    bundle = build_bundle(options.out)
    print(bundle)
    if options.repository:
        path = options.out / "server.json"
        path.write_text(json.dumps(registry_entry(bundle, options.repository), indent=2) + "\n", "utf-8")
        print(path)


if __name__ == "__main__":
    main()
