"""Ways to watch Tabyard from outside: its processes, its pictures and its files."""

import base64
import io
import json
import os
import shutil
import time
from contextlib import suppress

import psutil
from PIL import Image

RED, BLUE = (255, 0, 0), (0, 0, 255)


def eventually(condition, seconds=15):
    """For what raises no event that a test could wait on."""
    ends = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < ends:
        time.sleep(0.02)
    return result


def arrived(site, path, count=1):
    with site.arrived:
        return site.arrived.wait_for(lambda: len(site.hits(path)) >= count, timeout=15)


def never_answer(site, path="/never"):
    site.routes[path] = lambda request: request.hold()
    return site.url + path


def redirect(site, path, to):
    site.routes[path] = (b"", 302, {"Location": to})
    return site.url + path


def attachment(site, path, name, body=b"content"):
    return site.file(path, body, "application/octet-stream", Content_Disposition=f'attachment; filename="{name}"')


def value_of(agent, code, **arguments):
    reply = agent.evaluate(code=code, **arguments)
    return json.loads(reply.partition("<untrusted>")[2].rpartition("</untrusted>")[0])


def pictures(agent, **arguments):
    """A screenshot's text and images."""
    result = agent.raw("screenshot", **arguments)
    text, *images = result.content
    assert not result.is_error, text.text
    decoded = [Image.open(io.BytesIO(base64.b64decode(image.data))) for image in images]
    assert [image.mime_type for image in images] == [Image.MIME[image.format] for image in decoded]
    return text.text, decoded


def box_of(image, colour):
    """Where the pixels of about this colour lie, or None."""
    mask = Image.new("L", image.size, 255)
    for band, wanted in zip(image.convert("RGB").split(), colour, strict=True):
        mask.paste(0, mask=band.point(lambda value, wanted=wanted: 255 * (abs(value - wanted) > 12)))
    return mask.getbbox()


def point_at(image, colour, above=0):
    box = box_of(image, colour)
    assert box, f"the picture has no {colour}"
    return f"xy={(box[0] + box[2]) // 2},{above + (box[1] + box[3]) // 2}"


def server_of(agent):
    for server in psutil.Process().children():
        with suppress(psutil.Error):
            if server.environ().get("TABYARD_DATA_DIR") == str(agent.data):
                return server
    raise AssertionError("the server is not running")


def browser_of(agent):
    """Every process under this agent's server."""
    return server_of(agent).children(recursive=True)


def main_process_of(agent):
    """Below any launcher scripts, and above the helpers."""
    commands = {}
    for process in browser_of(agent):
        with suppress(psutil.Error):
            commands[process] = " ".join(process.cmdline())
    return [p for p, command in commands.items() if "--remote-debugging" in command and "--type=" not in command][-1]


def renderers_of(agent):
    found = []
    for process in browser_of(agent):
        with suppress(psutil.Error):
            if "--type=renderer" in " ".join(process.cmdline()):
                found.append(process)
    return found


def running(processes):
    alive = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def full_chromium(folder):
    """The full browser, kept from the calls home that it makes whatever its flags say."""
    real = shutil.which("chromium")
    assert real, "these tests need the full chromium"
    rules = "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.*"
    script = folder / "chromium"
    script.write_text(f'#!/bin/sh\nexec {real} "--host-resolver-rules={rules}" --no-proxy-server "$@"\n')
    script.chmod(0o755)
    return os.fspath(script)


def pdf_saying(words):
    stream = f"BT /F1 18 Tf 72 700 Td ({words}) Tj ET"
    bodies = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    text, index = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        index += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    return f"{text}{index}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n".encode()
