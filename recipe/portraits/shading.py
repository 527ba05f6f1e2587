"""Random lights on a batch of people: an environment, two lamps, and shadows from outside."""

import torch

from recipe.portraits.planes import (
    blurred,
    dot,
    luma,
    mean_over,
    mix,
    resampled,
    resized,
    smoothstep,
    turned,
    unit,
)

#: The fill of `Light.even()`, and how far a soft lamp wraps round; see `portraits/shading.pxd`.
EVEN_FILL, SOFT = 0.5, 0.3
_SEEPING = [[[1.0]], [[0.25]], [[0.1]]]


def lambert(cosine, softness):
    """max(cosine, 0), rounded as by a lamp of this angular radius."""
    wrapped = (cosine + softness).clamp(min=0)
    return torch.where(cosine > softness, cosine, wrapped * wrapped / (4 * softness))


def _reflection(cosine, half_cosine, half_z, facing, roughness):
    """GGX with Schlick's Fresnel term, times the cosine, on the scale of `lambert`."""
    square = roughness * roughness
    spread = square / (half_cosine * half_cosine * (square - 1) + 1) ** 2
    fresnel = 0.04 + 0.96 * (1 - half_z).square().square() * (1 - half_z)
    k, cosine = roughness / 2, cosine.clamp(min=0)
    return spread * fresnel * cosine / (4 * (cosine * (1 - k) + k) * (facing * (1 - k) + k))


def _halfway(directions):
    return unit(torch.cat([directions[:, :2], directions[:, 2:] + 1], 1))


class Body:
    """A surface, with what each sample sees of the (B, lamps, 3) `directions`.

    Off the avatar's shape, where `shaped` is 0, only a blur of its shadows falls.
    """

    def __init__(self, normals, bits, directions, outline, shaped, skin, dice):
        self.normals, self.directions, self.shaped, self.skin = normals, directions, shaped, skin
        self._bits, self._outline, self._dice = bits, outline, dice
        lamps = torch.arange(directions.shape[1], device=bits.device, dtype=bits.dtype)
        # These have 64 samples a side, as the network's have.
        self._side = normals.shape[2]
        step = self._side // 64
        seen = (bits[..., step // 2 :: step, step // 2 :: step] >> lamps.view(1, -1, 1, 1)) & 1
        self.visibility = self._blended(seen.float(), resized(outline, 64), resized(shaped, 64))
        self._small = unit(resized(normals, 64))
        self.cosines = torch.einsum("bkc,bchw->bkhw", directions, self._small).clamp(min=0)
        self._open = blurred(self.visibility, 64)
        self.openness = (self.cosines * self._open).sum(1, True) / (
            self.cosines.sum(1, True) + 0.01
        )
        self._roughness = mix(dice.uniform(0.22, 0.6), dice.uniform(0.16, 0.36), skin)
        self._shine = mix(dice.uniform(0, 1.4), dice.scale(0.5, 1.7), skin)

    @staticmethod
    def _blended(seen, outline, shaped):
        return mix(blurred(mix(1, seen, outline), 32), seen, shaped)

    def bounce(self, albedo):
        """Light that has met the person once before, and so has their colour."""
        return 0.45 * albedo * (1.1 - resized(self.openness, self._side))

    def _lamp(self, direction, softness):
        half = _halfway(direction)
        cosine, half_cosine = (dot(self.normals, d) for d in (direction, half))
        roughness = (self._roughness**2 + 0.25 * softness**2).sqrt()
        facing = self.normals[:, 2:].clamp(min=0.05)
        gloss = _reflection(cosine, half_cosine, half[:, 2:], facing, roughness)
        return lambert(cosine, softness), gloss

    def _surrounding(self, weights):
        """Under (B, lamps, 3) weights of the directions."""
        half = _halfway(self.directions.mT)
        half_cosines = torch.einsum("bck,bchw->bkhw", half, self._small)
        gloss = _reflection(
            self.cosines, half_cosines, half[:, 2, :, None, None],
            self._small[:, 2:].clamp(min=0.05), 0.35,
        )  # fmt: skip
        parts = (
            torch.einsum("bkc,bkhw->bchw", weights, p * self._open) for p in (self.cosines, gloss)
        )
        return resized(torch.cat(list(parts), 1), self._side).split(3, 1)

    def even(self):
        """The diffuse shading and the gloss of `Light.even()`."""
        front = torch.zeros_like(self.normals[:, :, :1, :1])
        front[:, 2] = 1
        diffuse, gloss = self._lamp(front, SOFT)
        fill = EVEN_FILL * resized(self.openness, self._side)
        gloss = (gloss + 0.04 * fill) * self._shine.clamp(max=1)
        return (diffuse + fill + 0.02) / (1 + EVEN_FILL), gloss / (1 + EVEN_FILL)

    def _random_lamp(self, odds, softness):
        dice = self._dice
        number = (odds.log() - (-torch.rand_like(odds).log()).log()).argmax(1).view(-1, 1, 1, 1)
        direction = self.directions.gather(1, number[..., 0].expand(-1, 1, 3)).mT[..., None]
        seen = ((self._bits >> number.int()) & 1).float()
        seen = self._blended(seen, self._outline, self.shaped)
        seen = mix(blurred(seen), blurred(seen, 128), smoothstep(softness, 0, 0.1))
        seen = mix(seen, blurred(seen, 64), smoothstep(softness, 0.12, 0.3))
        seen = mix(seen, blurred(seen, 32), smoothstep(softness, 0.3, 0.6))
        diffuse, gloss = self._lamp(unit(direction + dice.normal(0.06, 3)), softness)
        return diffuse * seen, gloss * seen

    def _foreign_shadow(self, positions):
        """Leaves, bars, or the edge of something large, bent over the person's shape."""
        dice = self._dice
        at = turned(positions + dice.normal(0.1) * self.normals[:, 2:], dice.uniform(0, 7))
        stretch = torch.cat([dice.scale(0.05, 0.4), dice.scale(0.01, 0.3)], 1)
        noise = resized(dice.normal(1, 1, 16), 64)
        noise = blurred(noise, 64) + 0.3 * dice.uniform() * dice.normal(1, 1, 64)
        field = resampled(noise, at * stretch, padding="reflection")
        field = field + dice.chance(0.5) * dice.uniform(0, 5) * at[:, :1]
        if not dice.round.hard:
            return torch.sigmoid((field + dice.normal(0.3)) / dice.scale(0.015, 0.3))
        # Its edge crosses the face.
        face = (dot(positions, positions) < 0.2).float()
        field = field - mean_over(field, face)
        field = field / mean_over(field.abs(), face) + dice.normal(0.7)
        width = dice.scale(0.03, 0.4)
        shadow = torch.sigmoid(field / width)
        # Red light seeps into the shadow under the skin.
        glow = torch.sigmoid(field / (width + dice.scale(0.03, 0.25))) - shadow
        return shadow + glow.relu() * self.skin * dice.uniform() * glow.new_tensor(_SEEPING)

    def _environment_weights(self, environment):
        dice, device = self._dice, environment.device
        up = (0.5 - (torch.arange(16, device=device) + 0.5) / 16).view(1, 1, 16, 1) * torch.pi
        around = torch.arange(32, device=device) * (torch.pi / 16) + dice.uniform(0, 7)
        rays = torch.cat(
            [up.cos() * around.sin(), up.sin() + 0 * around, up.cos() * around.cos()], 1
        )
        power = environment.permute(0, 3, 1, 2) * up.cos() * (rays[:, 2:] > -0.8)
        weights = (25 * self.directions @ rays.flatten(2)).softmax(1) @ power.flatten(2).mT
        total = weights.sum(1, True)
        weights = weights / (total**0.7 * total.mean(2, True) ** 0.3)
        return 3.4 * mix(weights, 1 / weights.shape[1], dice.chance(0.3)[..., 0])

    def random_light(self, positions, environment, sunny, dark):
        """The diffuse shading and the gloss, at any overall level.

        Where `sunny` is 1 the sun shines in a blue sky, and where `dark` is, one flash in the dark.
        """
        dice = self._dice
        _, y, z = self.directions.unbind(2)
        odds = torch.sigmoid(5 * y + 2) * torch.sigmoid(6 * z + 1.5) + 0.04
        shadowed = mix(dice.chance(dice.round.shadowed) * (1 - dark), dice.chance(0.7), sunny)
        hard = torch.maximum(shadowed, sunny + dark)
        # A shadow from outside shows only where the lamp would reach.
        key_odds = odds * mix(1, torch.sigmoid(10 * z - 5), shadowed[..., 0, 0])
        key_odds = mix(key_odds, torch.sigmoid(12 * z - 2), dark[..., 0, 0])
        softness = mix(dice.scale(0.03, 0.7), dice.scale(0.03, 0.15), hard)
        key = torch.maximum(dice.chance(0.72), hard) * dice.tint(dice.normal(0.25), 0.04)
        shadow = mix(1, self._foreign_shadow(positions), shadowed)
        # The lamp's light falls off over the body.
        falloff = dot(positions, dice.normal(0.22, 2)).clamp(-1.2, 0.8).exp()
        diffuse, gloss = (key * shadow * falloff * p for p in self._random_lamp(key_odds, softness))

        vivid = 1 + 2.5 * dice.chance(0.15)
        second = dice.chance(0.35) * dice.scale(0.05, 0.8) * (1 - sunny - dark)
        second = (
            second * dice.tint(dice.normal(0.6) * vivid, 0.12) * dice.normal(0.08 * vivid, 3).exp()
        )
        flash = dice.chance(0.1) * dice.scale(0.2, 4) * (1 - sunny - dark)
        front = unit(torch.cat([dice.normal(0.12, 2), 1 + 0 * flash], 1))
        fill = mix(dice.scale(0.012, 0.9), dice.scale(0.08, 0.7), shadowed)
        fill = mix(mix(fill, dice.scale(0.05, 0.4), sunny), dice.scale(0.008, 0.08), dark)
        warmth = mix(dice.normal(0.7) * vivid.sqrt(), dice.normal(0.5) - 0.45, sunny)
        # Without the sun's own samples, those with a shadow get the sky's blue.
        fill = fill * dice.tint(warmth - 0.3 * shadowed * (not dice.round.hard), 0.08)
        for weight, (more, glossier) in (
            (second, self._random_lamp(odds + 0.3, dice.scale(0.05, 0.7))),
            (flash, self._lamp(front, 0.05)),
            (fill, self._surrounding(self._environment_weights(environment))),
        ):
            diffuse, gloss = diffuse + weight * more, gloss + weight * glossier
        # Red light travels furthest under the skin.
        scatter = self.skin * dice.uniform()
        scatter = torch.cat([0.7 * scatter, 0.35 * scatter, 0.25 * scatter], 1)
        diffuse = mix(diffuse, blurred(diffuse, 128), scatter)
        diffuse = diffuse + 0.004 * luma(diffuse).mean((2, 3), True)
        # Phones even out broad light and keep its edges, which leaves a dark rim in a shadow.
        broad = luma(diffuse).log()
        broad = mix(blurred(broad, 64), blurred(blurred(broad, 32), 32), dice.uniform())
        mapped = (-broad * dice.hardship(0.15 + 0.5 * sunny) * dice.uniform(0, 0.4)).exp()
        return diffuse * mapped, gloss * self._shine * mapped
