"""A tool's result as a command prints it. Pictures become files."""

import dataclasses
from dataclasses import replace
from pathlib import Path

from tabyard.core.reply_blocks import Block, Step, render
from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import readable
from tabyard.errors import StorageFailed
from tabyard.interfaces.cli.output import WrongUsage, to_json
from tabyard.results import Result, Screenshot, ScriptRun

_FORMATS = {".jpg": "jpeg", ".jpeg": "jpeg", ".png": "png", ".pdf": "pdf"}


def picture_format(out: Path, asked: str | None = None) -> str:
    implied = _FORMATS.get(out.suffix.lower())
    if asked and implied and asked != implied:
        raise WrongUsage(f"{out.name} would hold a {asked}. Change its ending, or leave out --format.")
    if not (chosen := asked or implied):
        raise WrongUsage(f"the ending of {out.name!r} names no format. End it in {', '.join(_FORMATS)}.")
    return chosen


def result_as_json(result: Result) -> str:
    fields = dataclasses.asdict(result)
    # They only repeat the text.
    del fields["blocks"]
    return to_json(fields)


def present(result: Result, settings: Settings, as_json: bool, out: Path | None = None) -> str:
    if isinstance(result, ScriptRun) and result.screenshot:
        picture = Screenshot(parts=result.screenshot, mime_type=result.screenshot_type)
        saved = [Block(f"Saved {path}") for path in _save(picture, None, settings.downloads_dir)]
        result = replace(result.with_blocks(*result.blocks, *saved), screenshot=[])
    if not isinstance(result, Screenshot):
        return result_as_json(result) if as_json else readable(result.text)
    paths = [str(path) for path in _save(result, out, settings.downloads_dir)]
    if result.path:
        # The file has been moved from where the reply's step says.
        text = render(
            replace(each, text=f"Saved {paths[0]}") if isinstance(each, Step) else each for each in result.blocks
        )
    else:
        text = "\n".join([result.text, *(f"Saved {path}" for path in paths)])
    if not as_json:
        return readable(text)
    fields: dict[str, object] = {"text": text, "mime_type": result.mime_type, "paths": paths}
    if result.difference is not None:
        fields |= {"difference": result.difference, "regions": [dataclasses.asdict(each) for each in result.regions]}
    return to_json(fields)


def _save(picture: Screenshot, out: Path | None, downloads: Path) -> list[Path]:
    from tabyard.core.storage.file_names import save_new

    try:
        if picture.path:
            if out and out.resolve() != Path(picture.path).resolve():
                _replace(out, Path(picture.path).read_bytes())
                Path(picture.path).unlink()
            return [out or Path(picture.path)]
        first = out or downloads / ("screenshot.png" if picture.mime_type == "image/png" else "screenshot.jpg")
        paths = []
        for number, part in enumerate(picture.parts, 1):
            path = first.with_stem(f"{first.stem}-{number}") if number > 1 else first
            paths.append(_replace(path, part) if path == out else save_new(path, part))
        return paths
    except OSError as error:
        raise StorageFailed(f"cannot write {out or downloads}: {error.strerror}. Choose another file.") from None


def _replace(named: Path, content: bytes) -> Path:
    """Writes the one file that the user named, which may be a link, a pipe or a device."""
    from tabyard.core.storage.private_files import write_atomically

    if named.exists() and not named.is_file():
        named.write_bytes(content)
    else:
        write_atomically(named.resolve(), content)
    return named
