"""Training samples: a person in a random light and place, as a random camera records them."""

from types import SimpleNamespace

import torch

from recipe.portraits.crop import CELLS, CENTRE, cell, position
from recipe.portraits.network import evened, network_input
from recipe.portraits.people import KINDS, people
from recipe.portraits.planes import (
    Dice,
    blurred,
    decoded,
    dot,
    encoded,
    luma,
    mean_over,
    mix,
    power,
    resampled,
    smoothstep,
    turned,
)


def crop_points(positions):
    """Where (B, 2, H, W) positions lie in the crop, from −1 to 1."""
    x, y = cell(positions).split(1, 1)
    return torch.cat([x + CENTRE[0], y + CENTRE[1]], 1) * (2 / CELLS) - 1


def _crop_positions(detail, device):
    cells = (torch.arange(detail * CELLS, device=device) + 0.5) / detail
    x, y = (position(cells - centre, torch) for centre in CENTRE)
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))[None]


def _background(person, positions, dice):
    """A photo, sharp or out of focus, or a wall: grey, black, or of the skin's colour."""
    at = positions * dice.scale(0.2, 0.7) + dice.normal(0.3, 2)
    photo = decoded(resampled(person.scenery, at, padding="reflection"))
    photo = mix(photo, blurred(photo, 64), dice.chance(0.45))
    wall = dice.uniform(0.03, 1) ** 2 * (dice.normal(0.5, 3) * dice.uniform() ** 2).exp()
    skin = mean_over(person.natural, person.face) * dice.scale(0.5, 2)
    wall = mix(wall, skin, dice.chance(0.15))
    wall = wall * (dot(positions, dice.normal(0.2, 2)) * dice.chance(0.6)).exp()
    made = mix(photo, wall, dice.chance(0.35))
    own = person.real * torch.maximum(dice.chance(0.6), 1 - person.whole)
    return mix(made, decoded(person.picture), own), own


def _neighbours(lit, person, positions, dice):
    """Others from the batch, beside or below the person: their light and their matte."""
    side = 2 * dice.chance(0.5) - 1
    place = torch.cat([side * dice.uniform(0.85, 1.9), dice.normal(0.45) + 0.15], 1)
    place = mix(place, torch.cat([dice.normal(0.5), dice.uniform(1.3, 2)], 1), dice.chance(0.2))
    planes = torch.cat([lit, person.matte * person.valid * person.whole], 1).roll(
        dice.count // 3, 0
    )
    at = crop_points((positions - place) / dice.scale(0.75, 1.25))
    colour, matte = resampled(planes, at, padding="zeros").split([3, 1], 1)
    return colour, matte * dice.chance(0.22) * person.whole


def _frame(positions, dice, tight):
    """The part of the crop that the picture holds."""
    reach = mix(dice.uniform(0.55, 3.2, 4), dice.uniform(0.4, 0.7, 4), tight)
    reach = reach + 9 * dice.chance(0.2) * (1 - tight)
    return (torch.cat([positions, -positions], 1) < reach).all(1, True).float()


def _camera(dice, level, plain, grey):
    """A tone curve from linear light to encoded values: contrast, a shoulder and a black level."""
    styled = (1 - plain) * dice.chance(0.65)
    contrast = 1 + styled * dice.uniform(-0.08, 0.35)
    black, knee = styled * dice.uniform(-0.03, 0.05), 1 - styled * dice.uniform(0.01, 0.3) - 1e-3
    saturation = 1 + styled * dice.uniform(-0.2, 0.2)
    deepening = styled * dice.uniform(-0.3, 0.7) * dice.round.hard
    # A colour matrix subtracts the other channels, which leaves no blue under a warm lamp.
    matrix = 1 + styled * dice.hardship(0.3) * dice.uniform(0, 0.35)

    def record(light):
        light = mix(luma(light), light, matrix)
        values = encoded(level * power(light.clamp(min=1e-6) / level, contrast))
        values = values.minimum(knee) + (1 - knee) * ((values - knee).relu() / (1 - knee)).tanh()
        vivid = saturation + deepening * (0.55 - luma(values))
        values = mix(luma(values), values, vivid * (1 - grey))
        return ((values - black) / (1 - black)).clamp(0, 1)

    return record


def _taught(teacher, person, landmarks, passes):
    """The teacher's even light for the photos in any light, which are the batch's last."""
    count = KINDS[3] * len(landmarks) // 16
    picture, valid = person.picture[-count:], person.valid[-count:]
    even = picture
    for _ in range(passes):
        cells, inputs = network_input(even.clamp(max=1), valid, landmarks[-count:])
        even = even * evened(teacher(inputs)[0], cells, even)
    change = decoded(even) / decoded(picture).clamp(min=1e-4)
    return torch.cat([torch.ones_like(person.picture[:-count]), change])


def mirrored(sample):
    flipped = {name: tensor.flip(-1) for name, tensor in vars(sample).items()}
    flipped["normals"][:, 0] *= -1
    signs = torch.tensor([-1, 1, 1], device=sample.normals.device)
    flipped["directions"] = sample.directions * signs
    flipped["landmarks"] = sample.landmarks * signs[:2, None]
    return SimpleNamespace(**flipped)


def samples(drawn, teacher, round):
    dice, detail = Dice(len(drawn["kind"]), drawn["kind"].device, round), round.detail
    positions = _crop_positions(detail, dice.device).expand(dice.count, -1, -1, -1)
    roll = mix(dice.normal(0.15), dice.uniform(-0.85, 0.85), dice.chance(0.12))
    mirror = torch.cat([2 * dice.chance(0.5) - 1, 1 + 0 * roll], 1)
    scale, shift = (dice.normal(0.045) + dice.normal(0.02, 2)).exp(), dice.normal(0.02, 2)
    own_positions = turned(positions - shift, -roll) / scale * mirror
    person = people(drawn, own_positions, dice)
    landmarks = turned(person.landmarks.mT[..., None] * mirror * scale, roll) + shift
    # Other people's landmarks lie a little otherwise, above all along the jaw.
    given = landmarks + torch.randn_like(landmarks) * dice.uniform(0, 0.015)
    given[:, :, :17] *= dice.normal(0.025, 2).exp()
    given = crop_points(given)[..., 0]

    body, wild = person.body, (drawn["kind"] == 3).float()
    even = person.natural * mix(1, _taught(teacher, person, given, round.passes), person.shown)
    good = dice.chance(0.1)
    sunny = dice.hardship(0.33) * (1 - good)
    dark = dice.hardship(0.16) * (1 - good - sunny)
    diffuse, gloss = body.random_light(own_positions, drawn["environment"], sunny, dark)
    albedo = person.matt / person.even_shading
    bounce = body.bounce(albedo.clamp(max=0.9))
    level = mean_over(diffuse, person.face)
    lit = person.matt * (diffuse + bounce * level * dice.uniform(0.3, 1.5))
    lit = lit / (person.even_shading + bounce) + gloss
    face = person.face * person.valid
    lit = lit * mean_over(person.natural, face) / (mean_over(lit, face) + 1e-6)
    relit = (
        (1 - good)
        * mix(1, dice.uniform(), dice.chance(0.15))
        * (1 - wild * dice.chance(round.own_light - 0.4 * sunny))
    )
    lit = mix(person.natural, lit, relit)
    # A mask that was drawn on, or that has clipped, shows no shape at all.
    flat = person.worn * dice.hardship(0.3)
    lit, even = (mix(p, mean_over(person.natural, person.worn), flat) for p in (lit, even))
    even = even * mean_over(lit, face) / (mean_over(even, face) + 1e-6)

    background, own = _background(person, positions, dice)
    backlight = mix(dice.scale(0.4, 1.6), dice.scale(0.01, 8), dice.chance(0.3) * (1 - good))
    background = background * mix(backlight, backlight**0.3, own) ** relit.ceil()
    other, cover = _neighbours(lit, person, positions, dice)
    background = mix(background, other, cover)
    matte = person.matte * (1 - cover * dice.chance(0.5) * (1 - blurred(person.face, 32)))
    lit, even = mix(background, lit, matte), mix(background, even, matte)

    faulty = (1 - good) * (1 - 0.6 * wild)
    stops = mix(dice.normal(0.15), dice.uniform(-2.6, 0.8), dice.chance(0.7)) * faulty
    stops = mix(stops, dice.uniform(0.5, 1.8), dice.hardship(0.04) * faulty.ceil())
    # In the sun, cameras often expose for the shadow and let the lit skin clip.
    stops = mix(stops, dice.uniform(-0.6, 0.8), sunny * relit.ceil() * dice.chance(0.5))
    warmth = mix(dice.normal(0.5) + 0.1, dice.uniform(0.5, 3.2), dice.chance(0.25))
    cast = dice.tint(warmth, 0.12 + 0.35 * dice.hardship(0.15)) ** (
        dice.chance(0.6) * faulty * (1 - 0.7 * sunny)
    )
    level = luma(mean_over(even, face)) + 1e-4
    record = _camera(dice, level * stops.exp2(), good, dice.chance(round.grey + 0.55 * dark))
    photo, target = record(lit * cast * stops.exp2()), record(even * cast * stops.exp2())
    # A grey photo's right exposure is grey too.
    right = mean_over(encoded(even).clamp(max=1), face)
    found = mean_over(target, face)
    right = mix(right, luma(right), (found.amax(1, True) - found.amin(1, True) < 1e-5).float())
    correction = ((right + 0.01) / (found + 0.01)).log2()

    small, tiny = dice.chance(0.3) * dice.uniform(), dice.chance(0.07)
    both = torch.cat([photo, target], 1)
    # A share below 0 sharpens.
    softening = torch.maximum(0.6 * small, tiny) - dice.hardship(0.3) * dice.uniform(0, 0.6)
    photo, target = mix(both, blurred(both, 128), softening).clamp(0, 1).split(3, 1)
    grain = torch.randn_like(photo)
    grain = mix(grain[:, :1], grain, dice.uniform(0, 0.7)) * dice.scale(0.001, 0.02)
    grain = grain * detail / 2
    # Compression keeps colour at half the resolution.
    noisy = photo + grain * (1.2 - photo)
    chroma = noisy - luma(noisy)
    noisy = noisy + dice.chance(0.5) * (blurred(chroma) - chroma)
    noisy = (noisy.clamp(0, 1) * 255).round() / 255

    def upright(vectors):
        flip = torch.cat([mirror, mirror[:, 1:]], 1)
        return turned(vectors * flip, -roll)

    valid = person.valid * _frame(positions, dice, dice.chance(round.tight + 0.4 * dark))
    cells, inputs = network_input(noisy, valid, given)
    return SimpleNamespace(
        inputs=inputs,
        cells=cells,
        noisy=noisy,
        photo=photo,
        target=target,
        correction=correction,
        valid=valid,
        matte=matte,
        matte_trust=person.matte_trust,
        exposure_trust=person.exposure_trust,
        face=person.face,
        normals=upright(body.normals),
        shaped=body.shaped,
        directions=upright(body.directions.mT[..., None])[..., 0].mT,
        visibility=body.visibility,
        cosines=body.cosines,
        openness=body.openness,
        skin=body.skin,
        landmarks=crop_points(landmarks)[..., 0],
        bare=wild * smoothstep(mean_over(person.prop, person.face), 0.03, 0.01),
    )
