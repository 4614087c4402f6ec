"""Makes a data set of four squares."""

from pathlib import Path

from PIL import Image

Path("squares/images").mkdir(parents=True)
Path("squares/labels").mkdir()
for number in range(4):
    corner = 8 + 4 * number
    image = Image.new("RGB", (64, 64))
    image.paste("white", (corner, corner, corner + 32, corner + 32))
    image.save(f"squares/images/{number}.png")
    centre = (corner + 16) / 64
    Path(f"squares/labels/{number}.txt").write_text(f"0 {centre} {centre} 0.5 0.5\n")
Path("squares.yaml").write_text(
    f"path: {Path('squares').resolve()}\ntrain: images\nval: images\nnames: [square]\n"
)
