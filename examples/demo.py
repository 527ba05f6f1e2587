"""Relights NASA's public-domain portrait of Eileen Collins: `python demo.py OUTPUT`."""

import sys

import cv2
import numpy as np
import skimage.data

import ldisr

LIGHTS = {"left": (-60, 10), "right": (60, 10), "above": (0, 60), "below": (0, -45)}


def captioned(image: np.ndarray, text: str) -> np.ndarray:
    tile = cv2.resize(image[10:250, 125:325], None, fx=1.25, fy=1.25, interpolation=cv2.INTER_CUBIC)
    tile = cv2.copyMakeBorder(tile, 0, 30, 0, 0, cv2.BORDER_CONSTANT)
    origin = (8, len(tile) - 10)
    return cv2.putText(
        tile, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255,) * 3, 1, cv2.LINE_AA
    )


def main(output: str) -> None:
    photo = skimage.data.astronaut()
    faces = ldisr.find_faces(photo)
    tiles = [captioned(photo, "original")]
    for name, (azimuth, elevation) in LIGHTS.items():
        light = ldisr.Light.from_direction(azimuth, elevation)
        tiles.append(captioned(ldisr.relight(photo, light, faces), f"light from {name}"))
    ldisr.write_image(output, np.hstack(tiles))
    print(f"Wrote {output}")


if __name__ == "__main__":
    main(sys.argv[1])
