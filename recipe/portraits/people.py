"""Batches of people under even light, with their shape: avatars, photos, and blends of the two.

A photo takes the shape of its face from a view of a like pose, warped by landmarks.
"""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import torch

from recipe.portraits import shading
from recipe.portraits.crop import KEPT, KEPT_CENTRE, cell, kept_positions, load_crop
from recipe.portraits.planes import (
    blurred,
    decoded,
    dot,
    luma,
    mean_over,
    mix,
    power,
    resampled,
    resized,
    smoothstep,
    unit,
)

#: Sixteenths of a batch: avatars; avatars with a photo's face; even photos; photos in any light.
KINDS = (5, 3, 4, 4)
#: How many avatar views may lend a photo their shape, and how many scanned heads or masked avatars.
_DONORS, _FEW = 32, 10
_SCANNED, _MASKED = 0.75, 0.1
#: How much darker each channel becomes with more pigment.
_PIGMENT = [[[0.94]], [[1.04]], [[1.05]]]


def _load(folders, device):
    paths = [path for folder in folders for path in sorted(folder.glob("*.npz"))]
    with ThreadPoolExecutor() as pool:
        crops = list(pool.map(load_crop, paths))
    stacks = {name: torch.from_numpy(np.stack([c[name] for c in crops])) for name in crops[0]}
    return SimpleNamespace(**{name: stack.to(device) for name, stack in stacks.items()})


def _planes(pictures):
    return pictures.permute(0, 3, 1, 2).contiguous() / 255


def _skin(albedo, tone):
    """How like the face's colour each sample is."""
    ratio = ((albedo + 0.004) / (tone + 0.004)).log()
    level = luma(ratio)
    distance = dot(ratio - level, ratio - level) / 0.55**2 + (level / 1.2).square()
    return smoothstep(distance, 1.3, 0.5)


def _nearest(distances, count):
    """The columns of each row's `count` least. A trial may have fewer, which are then repeated."""
    return distances.argsort(1)[:, torch.arange(count) % distances.shape[1]]


class Bank:
    """The kept crops, and how often to draw each."""

    def __init__(self, folder, device):
        self.views = _load([folder / "views", folder / "heads"], device)
        self.photos = _load([folder / "photos"], device)
        self._avatars = len(list((folder / "views").glob("*.npz")))
        surroundings = load_crop(folder / "surroundings.npz")
        self.environments = torch.from_numpy(surroundings.pop("environments")).to(device)
        self.backgrounds = torch.from_numpy(np.stack(list(surroundings.values()))).to(device)

        z = torch.from_numpy(kept_positions()[::4, ::4]).to(device)
        middle = ((z.real.abs() < 0.3) & (z.imag.abs() < 0.12))[None, None].float()
        for crops in (self.views, self.photos):
            albedo, labels = (_planes(c[:, ::4, ::4]) for c in (crops.albedo, crops.labels))
            bare = middle * (labels[:, 2:] < 0.75) if crops is self.views else middle
            crops.tone = mean_over(decoded(albedo), bare).clamp(min=0.005)
            if crops is self.views:
                face = ((z.real / 0.45) ** 2 + ((z.imag + 0.1) / 0.6) ** 2 < 1)[None, None]
                hidden = (1 - _skin(decoded(albedo), crops.tone)) * (1 - 0.4 * labels[:, 2:])
                fringe = mean_over(hidden, face.float()).flatten()
                mouth = ((z.real.abs() < 0.2) & ((z.imag - 0.2).abs() < 0.1))[None, None].float()
                masked = mean_over((labels[:, 2:] > 0.75).float(), mouth).flatten() > 0.8
        distances = torch.cdist(self.photos.landmarks.flatten(1), self.views.landmarks.flatten(1))
        avatars, heads = (distances + 0.7 * fringe).tensor_split([self._avatars], 1)
        self._donors = _nearest(avatars, _DONORS)
        self._masks = _nearest(distances + 9 * ~masked, _FEW)
        self._heads = _nearest(heads, _FEW) + self._avatars

        even, exposure, whole = self.photos.traits.T
        # Dark skin is drawn more often wherever it is known not to be a dark photo.
        dark = 1 + 2.5 * exposure * smoothstep(luma(self.photos.tone).flatten(), 0.25, 0.12)
        self._odds = [even * dark, even * dark, even * dark * (0.25 + whole)]
        self._odds.append((1 - even) * dark * (0.6 + whole))

    def draw(self, count, round):
        """Each sample's kind, and its view's and photo's arrays."""
        counts = [share * count // 16 for share in KINDS]
        photos = torch.cat(
            [torch.multinomial(o, n, True) for o, n in zip(self._odds, counts, strict=True)]
        )
        kinds = torch.cat([photos.new_full((n,), kind) for kind, n in enumerate(counts)])
        views = self._donors[photos, torch.randint_like(photos, _DONORS)]
        views = torch.where(kinds == 0, torch.randint_like(views, self._avatars), views)
        for few, share in ((self._heads, _SCANNED), (self._masks, _MASKED)):
            chosen = (kinds > 1) & (torch.rand_like(kinds, dtype=torch.float) < share * round.hard)
            views = torch.where(chosen, few[photos, torch.randint_like(photos, _FEW)], views)
        return {
            "kind": kinds.view(-1, 1, 1, 1),
            "view": {name: array[views] for name, array in vars(self.views).items()},
            "photo": {name: array[photos] for name, array in vars(self.photos).items()},
            "scenery": self.backgrounds[torch.randint_like(views, len(self.backgrounds))],
            "environment": self.environments[torch.randint_like(views, len(self.environments))],
        }


def _kept_points(positions):
    x, y = cell(positions).split(1, 1)
    return torch.cat([x + KEPT_CENTRE[0], y + KEPT_CENTRE[1]], 1) * (4 / KEPT) - 1


def _outside(points, positions):
    """The distance out of the convex hull of (B, N, 2) points."""
    angles = torch.arange(20, device=points.device) * (torch.pi / 10)
    normals = torch.stack([angles.cos(), angles.sin()], 1)
    reach = (points @ normals.T).amax(1)[..., None, None]
    distances = torch.einsum("kc,bchw->bkhw", normals, resized(positions, 64)) - reach
    return resized(distances.amax(1, True), positions.shape[2])


def _warped(positions, landmarks, targets):
    """Positions moved by the Gaussian basis functions that take `landmarks` to `targets`."""

    def kernel(points):
        x, y = (points[:, :, None, c] - landmarks[:, None, :, c] for c in range(2))
        return (-(x * x + y * y) / 0.08).clamp(min=-30).exp()

    gram = kernel(landmarks) + 0.03 * torch.eye(68, device=positions.device)
    weights = torch.linalg.solve_ex(gram, targets - landmarks).result
    small = resized(positions, 32)
    moves = kernel(small.flatten(2).mT) @ weights
    return positions + resized(moves.mT.reshape(small.shape), positions.shape[2])


def _dressed(albedo, skin, head, worn, pattern, dice):
    """Other colours of hair and clothes, and a colour for what is worn."""
    cloth = (1 - skin) * (1 - head)
    relief = (luma(albedo) / (mean_over(luma(albedo), cloth) + 0.003)).clamp(0.1, 3)

    def fabric():
        colour = dice.scale(0.015, 0.8) * (dice.normal(0.8, 3) * dice.uniform() ** 2).exp()
        colour = mix(colour, 0.8 + 0 * colour, dice.chance(0.15))
        return mix(colour, pattern, dice.chance(0.35) * dice.uniform()).clamp(max=0.9)

    dyed = (fabric() * power(relief, dice.uniform(0, 0.7))).clamp(max=0.92)
    plain = mix(dice.scale(0.004, 0.9), 0.9, dice.chance(0.3)) * dice.normal(0.15, 3).exp()
    dyed = mix(dyed, plain.clamp(max=0.92), dice.hardship(0.3))
    albedo = mix(albedo, dyed, cloth * dice.chance(dice.round.dyed))
    return mix(albedo, fabric(), worn)


def people(drawn, positions, dice):
    """What is seen at (B, 2, H, W) `positions` in each face's own frame, in linear light."""
    view, photo, kind = drawn["view"], drawn["photo"], drawn["kind"]
    has_photo, real = (kind > 0).float(), (kind > 1).float()
    landmarks = mix(view["landmarks"], photo["landmarks"], has_photo[:, 0])
    at = _kept_points(_warped(positions, landmarks, view["landmarks"]))
    pictures = torch.cat([view["albedo"], view["normals"], view["labels"]], 3)
    pictures = resampled(_planes(pictures), at)
    albedo, normals, outline, head, prop = pictures.split([3, 3, 1, 1, 1], 1)
    red, green, blue = view["visibility"].float().unbind(3)
    bits = resampled((red + 256 * green + 65536 * blue)[:, None], at, "nearest").int()

    at = _kept_points(positions)
    pictures = _planes(torch.cat([photo["albedo"], photo["labels"]], 3))
    picture, matte, valid, agreed = resampled(pictures, at).split([3, 1, 1, 1], 1)
    inflated = resampled(_planes(photo["normals"]), at) * 2 - 1
    inflated = unit(inflated + resized(dice.normal(0.1, 3, 16), positions.shape[2]))

    def moved(points, down):
        return torch.cat([points[..., :1] * 0.9, points[..., 1:] + down], 2)

    face = _outside(landmarks, positions) < 0
    brow = torch.cat([landmarks, moved(landmarks[:, 18:26], -0.22)], 1)
    pasted = smoothstep(_outside(brow, positions), 0.01, -0.07) * matte
    pasted = pasted * smoothstep(blurred(valid, 128), 0.6, 1) * has_photo
    neck = _outside(torch.cat([brow, moved(landmarks[:, 5:12], 0.2)], 1), positions)
    worn, prop = smoothstep(prop, 0.6, 0.9) * outline, smoothstep(prop, 0.1, 0.4) * outline
    #: Where the avatar's shape holds.
    shaped = mix(1, smoothstep(neck, 0.05, -0.04) * outline, real)
    shaped = torch.maximum(shaped, prop)

    albedo = decoded(albedo)
    skin = _skin(albedo, view["tone"]) * (1 - worn)
    # Skin on the body is told from cloth of its colour only loosely, which does no harm.
    tone = view["tone"] * (dice.normal(0.1) + dice.normal(0.04, 3)).exp()
    # Many more are dark than the avatars are, so that a face's level says little of its exposure.
    deep = (dice.scale(0.03, 0.16) / luma(tone)).clamp(max=1) ** tone.new_tensor(_PIGMENT)
    tone = mix(tone, tone * deep, dice.chance(0.3))
    tone = mix(tone, photo["tone"] * 1.12, has_photo)
    albedo = (albedo * mix(1, tone / view["tone"], skin)).clamp(max=0.95)
    scenery = _planes(drawn["scenery"])
    pattern = resampled(scenery.roll(1, 0), positions * dice.scale(0.3, 3), padding="reflection")
    albedo = _dressed(albedo, skin, head, worn, decoded(pattern), dice)

    natural, shown = decoded(picture), mix(pasted, 1, real) * (1 - prop)
    bare = blurred(_skin(natural, photo["tone"]), 128)
    skin = mix(skin, mix(bare, 1, 0.5 * pasted), shown)
    near = smoothstep(neck, 0.5, 0.1)
    body = shading.Body(
        normals=unit(mix(inflated, unit(normals * 2 - 1), shaped)),
        bits=bits,
        directions=view["directions"],
        outline=outline,
        shaped=shaped,
        skin=skin * mix(1, near, real),
        dice=dice,
    )
    diffuse, gloss = body.even()
    rendered = albedo * (diffuse + body.bounce(albedo)) + gloss
    whole = photo["traits"][:, 2].view(-1, 1, 1, 1)
    return SimpleNamespace(
        body=body,
        natural=mix(rendered, natural, shown),
        #: The part of `natural` that is not gloss.
        matt=mix(rendered - gloss, torch.maximum(natural - 0.4 * gloss, 0.6 * natural), shown),
        even_shading=diffuse,
        picture=picture,
        shown=shown,
        matte=mix(outline, torch.maximum(matte, prop), real),
        valid=mix(1, (valid > 0.9).float(), real),
        matte_trust=mix(1, 0.7 * agreed * torch.maximum(whole, pasted), real),
        exposure_trust=mix(1, photo["traits"][:, 1].view(-1, 1, 1, 1), has_photo),
        face=face.float() * (1 - worn),
        prop=prop,
        worn=worn,
        real=real,
        whole=mix(1, whole, real),
        landmarks=landmarks,
        scenery=scenery,
    )
