"""Print font.inc: python make_font.py DejaVuSans.ttf > font.inc. Needs Pillow."""

import sys

from PIL import Image, ImageDraw, ImageFont

SIZE, ASCENT, HEIGHT, MARGIN = 14, 14, 18, 4
RANGES = [
    (0x20, 0x7E),  # ASCII
    (0xA0, 0x17F),  # Latin-1 and Latin Extended-A
    (0x386, 0x386),  # Greek, less its gaps
    (0x388, 0x38A),
    (0x38C, 0x38C),
    (0x38E, 0x3A1),
    (0x3A3, 0x3CE),
    (0x400, 0x45F),  # Cyrillic
    (0x2013, 0x2014),  # dashes
    (0x2018, 0x201D),  # quotes
    (0x2026, 0x2026),  # ellipsis
    (0x2212, 0x2212),  # minus
    (0x2264, 0x2265),  # inequalities
    (0xFFFD, 0xFFFD),  # stands for all others, and must come last
]


def glyph_line(font: ImageFont.FreeTypeFont, code: int) -> str:
    image = Image.new("L", (4 * SIZE, HEIGHT))
    ImageDraw.Draw(image).text((MARGIN, ASCENT), chr(code), fill=255, font=font, anchor="ls")
    left, top, right, bottom = image.getbbox() or (MARGIN, 0, MARGIN, 0)
    ink = "".join(f"{round(level / 17):x}" for level in image.crop((left, top, right, bottom)).tobytes())
    advance = round(font.getlength(chr(code)))
    return f'{{0x{code:04x}, {advance}, {left - MARGIN}, {top}, {right - left}, "{ink}"}},'


def main() -> None:
    font = ImageFont.truetype(sys.argv[1], SIZE, layout_engine=ImageFont.Layout.BASIC)
    print("// Written by make_font.py from DejaVu Sans, whose licence is in font_license.txt.")
    for first, last in RANGES:
        for code in range(first, last + 1):
            print(glyph_line(font, code))


if __name__ == "__main__":
    main()
