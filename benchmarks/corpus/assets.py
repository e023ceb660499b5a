"""Generated text, pictures, a font and a script bundle. The same seed always gives the same bytes."""

import io
from random import Random

from PIL import Image, ImageFont

_WORDS = (
    "harbour council bridge market winter river school garden railway museum library island valley forest festival "
    "budget report station theatre weather village orchard workshop journey kitchen lantern blanket ceramic walnut "
    "copper linen opens closes plans builds delays repairs welcomes measures reviews shares early local quiet new "
    "northern annual public second small the a of in for with after before near and while"
).split()
_MODULES = 3000
_MODULE = """define({number}, (exports) => {{
  const labels = {labels};
  class Store{number} {{
    constructor(items) {{ this.items = items.map((name, id) => ({{ id, name, weight: (id * {factor}) % 97 }})); }}
    heaviest(limit) {{ return [...this.items].sort((a, b) => b.weight - a.weight).slice(0, limit); }}
    matching(text) {{ return this.items.filter((item) => item.name.includes(text) && item.weight > {least}); }}
  }}
  exports.summary = new Store{number}(labels).heaviest(3).map((item) => item.name).join(" ");
}});
"""


def phrase(random: Random, words: int) -> str:
    return " ".join(random.choices(_WORDS, k=words)).capitalize()


def paragraph(random: Random, sentences: int) -> str:
    return " ".join(f"{phrase(random, random.randint(8, 20))}." for _ in range(sentences))


def photo(seed: str, width: int, height: int) -> bytes:
    """A JPEG of patches of colour with grain, which compresses about as a photograph does."""
    random = Random(seed)

    def noise(scale: int) -> Image.Image:
        size = (width // scale + 2, height // scale + 2)
        return Image.frombytes("RGB", size, random.randbytes(3 * size[0] * size[1])).resize((width, height))

    file = io.BytesIO()
    Image.blend(noise(80), noise(3), 0.2).save(file, "JPEG", quality=80)
    return file.getvalue()


def font() -> bytes:
    """The TrueType font that comes with Pillow."""
    default = ImageFont.load_default(size=16)
    assert isinstance(default, ImageFont.FreeTypeFont)
    return default.font_bytes


def bundle(seed: str) -> str:
    """About 2 MB of modules. As in most bundles, only a part of them runs at the start."""
    random = Random(seed)
    modules = "".join(
        _MODULE.format(
            number=number,
            labels=[phrase(random, 2) for _ in range(10)],
            factor=random.randint(2, 96),
            least=random.randint(0, 50),
        )
        for number in range(_MODULES)
    )
    return f"""(() => {{
const factories = [];
const define = (number, factory) => (factories[number] = factory);
{modules}
window.modules = factories.filter((_, number) => number % 3 === 0).map((factory) => {{
  const exports = {{}};
  factory(exports);
  return exports;
}});
}})();"""
