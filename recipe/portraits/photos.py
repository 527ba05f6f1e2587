"""Photos of people as kept crops, with a model-labelled matte and a shape inflated from it."""

import zlib

import cv2
import numpy as np
import scipy.sparse
import scipy.sparse.linalg

import ldisr
from recipe.data import read_rgb
from recipe.portraits.avatar import unit
from recipe.portraits.crop import face_frame, kept_positions, save_crop

#: Of FairFace: the most evenly lit of each of four skin tones, and others as they come.
EVEN_PER_TONE, UNEVEN = 450, 900
_CHEEKS = ((2, 31, 41), (14, 35, 46))
_SHAPE_SIDE = 72


def label_photos(data, folder):
    """Crops that are in `folder` already are kept, so a stopped run goes on."""
    teacher = data.sources / "mediapipe" / "selfie_segmentation.tflite"
    segmenter = cv2.dnn.readNetFromTFLite(str(teacher))
    for photos in (_studio(data), _generated(data.sources), _fairface(data)):
        for name, image, landmarks, traits in data.some(photos):
            if not (path := folder / f"{name}.npz").exists():
                _keep(image, landmarks, _matte(segmenter, image), traits, path)


def keep_surroundings(data, path):
    """Small copies of the backgrounds and of the environment maps."""
    backgrounds = [read_rgb(photo) for photo in sorted(data.root.glob("backgrounds/*.jpg"))]
    environments = [
        cv2.imread(str(file), cv2.IMREAD_UNCHANGED)[..., ::-1]
        for file in sorted(data.root.glob("environments/*.hdr"))
    ]
    save_crop(
        path,
        {f"background-{n}": cv2.resize(b, (200, 200), None, 0, 0, cv2.INTER_AREA)
         for n, b in enumerate(backgrounds)},
        environments=[cv2.resize(e, (32, 16), None, 0, 0, cv2.INTER_AREA) for e in environments],
    )  # fmt: skip


def _labelled(data, *folders):
    labels = data.labels
    alone = ~np.isin(labels["image"], labels["other_image"]) & ~data.held_out
    for index in np.flatnonzero(alone):
        if labels["image"][index].startswith(folders):
            name = labels["image"][index].replace("/", "-").rsplit(".", 1)[0]
            yield name, read_rgb(data.photo(index)), labels["landmarks"][index]


def _traits(image, landmarks, exposure, whole=True):
    """Whether it is evenly lit, how far to trust its exposure, and whether all the head shows."""
    return _unevenness(image, landmarks) < 0.16, exposure, whole


def _cheeks(image, landmarks):
    side = int(np.ptp(landmarks[:, 0]) / 7) + 1
    centres = [tuple(map(float, landmarks[list(points)].mean(0))) for points in _CHEEKS]
    return np.array([cv2.getRectSubPix(image, (side, side), c).mean((0, 1)) for c in centres]) + 4


def _unevenness(image, landmarks):
    left, right = np.log(_cheeks(image, landmarks))
    return abs(left - right).max()


def _studio(data):
    for photo in _labelled(data, "london", "congress", "debruine"):
        if np.ptp(_cheeks(*photo[1:]), axis=1).min() > 12:
            yield *photo, _traits(*photo[1:], exposure=1)


def _generated(sources):
    for path in sorted((sources / "faker").glob("*/512/*.jpg")):
        image = cv2.resize(read_rgb(path), (512, 512), interpolation=cv2.INTER_AREA)
        if len(faces := ldisr.find_faces(image)) == 1:
            yield (
                f"faker-{path.parts[-3]}-{path.stem}",
                image,
                faces[0].landmarks,
                (False, 0.4, True),
            )
    for path in sorted((sources / "sfhq" / "figures").glob("textual_search_2_*")):
        for image in tiles(read_rgb(path)):
            if len(faces := ldisr.find_faces(image)) == 1:
                name = f"sfhq-{zlib.crc32(image.tobytes()):08x}"
                yield name, image, faces[0].landmarks, (False, 0, True)


def tiles(sheet):
    """The square pictures of a contact sheet, which black bands part."""

    def runs(filled):
        edges = np.flatnonzero(np.diff(filled, prepend=False, append=False)).reshape(-1, 2)
        return [slice(start + 3, stop - 3) for start, stop in edges if 400 < stop - start < 560]

    lit = sheet.max(2) > 10
    for rows in runs(lit.mean(1) > 0.6):
        for columns in runs(lit.mean(0) > 0.45):
            yield np.ascontiguousarray(sheet[rows, columns])


def _fairface(data):
    for photo in _labelled(data, "fairface-wide"):
        yield *photo, (False, 0, True)
    photos = list(_labelled(data, "fairface-tight"))
    cheeks = np.array([_cheeks(*photo[1:]).mean(0) for photo in photos])
    # Skin under white light is redder than it is green, and greener than blue, within bounds.
    warmth = np.diff(-np.log(cheeks))
    natural = ((warmth > (0.13, 0.05)) & (warmth < (0.45, 0.3))).all(1)
    bright = np.array([np.percentile(image, 99.7) > 170 for _, image, _ in photos])
    unevenness = np.array([_unevenness(*photo[1:]) for photo in photos])
    tones = np.digitize(cheeks.mean(1), (90, 120, 150))
    for tone in range(4):
        candidates = np.flatnonzero(natural & bright & (tones == tone) & (cheeks.max(1) < 240))
        for index in candidates[np.argsort(unevenness[candidates])][:EVEN_PER_TONE]:
            # A dark face may be an underexposed one, but is far better taken for dark skin.
            yield *photos[index], _traits(*photos[index][1:], exposure=0.25, whole=False)
    for index in np.flatnonzero(unevenness > 0.3)[:UNEVEN]:
        yield *photos[index], (False, 0, False)


def _matte(segmenter, image):
    """MediaPipe's selfie segmenter, on the photo and on its mirror image from further away."""
    total = np.zeros(image.shape[:2], np.float32)
    for step, margin in ((1, 0), (-1, len(image) // 6)):
        padded = cv2.copyMakeBorder(
            image[:, ::step], margin, 0, margin, margin, cv2.BORDER_REPLICATE
        )
        segmenter.setInput(cv2.dnn.blobFromImage(padded, 1 / 255, (256, 256)))
        matte = cv2.resize(segmenter.forward().reshape(256, 256), padded.shape[1::-1])
        total += matte[margin:, margin : padded.shape[1] - margin][:, ::step] / 2
    return total


def _snapped(matte, image):
    """Within a band around the outline, GrabCut's colour models and edges decide."""
    sure = [cv2.erode(np.uint8(side), np.ones((7, 7))) > 0 for side in (matte > 0.8, matte < 0.1)]
    if min(side.sum() for side in sure) < 200:
        return matte
    labels = np.uint8(np.where(matte > 0.5, cv2.GC_PR_FGD, cv2.GC_PR_BGD))
    labels[sure[0]], labels[sure[1]] = cv2.GC_FGD, cv2.GC_BGD
    cv2.setRNGSeed(0)
    cv2.grabCut(image, labels, None, None, None, 1, cv2.GC_INIT_WITH_MASK)
    return cv2.GaussianBlur(np.float32(labels & 1), (0, 0), 0.8)


def _inflated(matte, positions):
    """Normals of the surface whose squared height solves Poisson's equation inside the matte."""
    inside = matte.ravel() > 0.5
    across, down = positions[0].real, positions[:, 0].imag

    def laplacian(axis):
        slope = scipy.sparse.diags([-1.0, 1.0], [0, 1], (len(axis) - 1, len(axis)))
        conductance = scipy.sparse.diags(1 / np.diff(axis))
        return scipy.sparse.diags(1 / np.gradient(axis)) @ slope.T @ conductance @ slope

    system = scipy.sparse.kronsum(laplacian(across), laplacian(down))
    system = (system + 0.3 * scipy.sparse.identity(inside.size)).tocsr()[inside][:, inside]
    height = np.zeros(inside.size)
    height[inside] = np.sqrt(scipy.sparse.linalg.spsolve(system, np.full(inside.sum(), 3.0)))
    height = cv2.GaussianBlur(height.reshape(matte.shape), (0, 0), 0.8)
    slope_down, slope_across = np.gradient(height, down, across)
    return unit(np.dstack([-slope_across, slope_down, np.ones_like(height)]))


def _keep(image, landmarks, matte, traits, path):
    centre, axis = face_frame(landmarks)
    hull = cv2.fillConvexPoly(0 * matte, cv2.convexHull(np.int32(landmarks.round())), 1)
    if traits[2] and matte[hull > 0].mean() < 0.9:
        return
    matte = np.maximum(matte, cv2.erode(hull, np.ones((5, 5))))
    points = centre + axis * kept_positions()
    maps = np.float32(points.real), np.float32(points.imag)
    if abs(axis) > 150:
        image = cv2.GaussianBlur(image, (0, 0), abs(axis) / 300)
    valid = cv2.remap(np.ones(image.shape[:2], np.uint8), *maps, cv2.INTER_NEAREST)
    pixels = cv2.remap(image, *maps, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
    matte = cv2.remap(matte, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    matte *= valid | (kept_positions().imag > -1.05)
    small = cv2.resize(matte, (_SHAPE_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    normals = _inflated(small, kept_positions(_SHAPE_SIDE))
    x, y, width, height = cv2.boundingRect(valid)
    box = np.s_[y : y + height, x : x + width]
    snapped = matte.copy()
    snapped[box] = _snapped(matte[box], pixels[box].copy())
    near = cv2.dilate(valid, np.ones((7, 7)))[..., None]
    labels = np.dstack([(snapped * 7).round() / 7, valid, abs(snapped - matte) < 0.6]) * near
    shape = (landmarks @ (1, 1j) - centre) / axis
    pictures = {"albedo": pixels * near, "normals": 127.5 + 127.5 * normals, "labels": 255 * labels}
    save_crop(
        path,
        {name: np.uint8(values.round()) for name, values in pictures.items()},
        exact=("labels",),
        landmarks=np.c_[shape.real, shape.imag],
        traits=traits,
    )
