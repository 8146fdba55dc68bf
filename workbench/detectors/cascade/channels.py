"""Aggregated channel features of any region of a picture, on a grid of cells of 4 × 4 samples.

A grid is held flat (cell = row * columns + column), and its samples as 16 planes, one for each place
in a cell. Every step is then one long loop over cells that vectorises, however small the grid.
The kernels call each other, so they share this file: numba's cache watches only a kernel's own.
"""

import numpy as np
from numba import njit

from workbench.detectors.cascade.pyramid import Octaves, Pyramid

ORIENTATIONS = 6
# Planes: luma, two colour differences, contrast, normalised gradient magnitude, the orientations.
CHANNELS = 5 + ORIENTATIONS
CUES = 4
# Whole-number directions of length about 8, 30 degrees apart.
DIRECTIONS = np.array([(8, 0), (7, 4), (4, 7), (0, 8), (-4, 7), (-7, 4)], np.int16)
FLAT_GRADIENT = 4.0 * 8 * 16  # 4 grey levels: keeps normalising from amplifying noise
_MAX_STEP = 1.75  # source pixels per sample; beyond it the next octave aliases less
_CHUNK = 512  # cells whose gradients stay in the first-level cache
_EVEN_BYTES = np.uint64(0x00FF00FF00FF00FF)

kernel = njit(nogil=True, cache=True, error_model="numpy")
# Called only by other kernels, which hold their code. Leaving out the wrappers shortens the first run.
part = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]


def describe(
    pyramid: Pyramid, grids: np.ndarray, rows: int, columns: int, sharp: bool, cues: Octaves | None = None
) -> np.ndarray:
    """Features (grids, planes, rows, columns) for grids given as (left, top, cell size) in pixels.

    The planes are: zeros, which let a tree test a feature against nothing; the smoothed channels;
    with `sharp`, the channels before smoothing; with `cues`, those four planes, smoothed and sharp.
    Beyond the picture's edge, the edge repeats.
    """
    own = plane_count(sharp, cues=False)
    features = np.empty((len(grids), plane_count(sharp, cues is not None), rows * columns), np.uint8)
    grids = np.ascontiguousarray(grids, np.float64)
    _describe(*pyramid.luma, *pyramid.colour, grids, rows, columns, sharp, features)
    if cues is not None:
        _describe_cues(*cues, grids, rows, columns, own, features)
    return features.reshape(len(grids), features.shape[1], rows, columns)


def plane_count(sharp: bool, cues: bool) -> int:
    """How many planes `describe` gives with those options."""
    return 1 + CHANNELS * (1 + sharp) + 2 * CUES * cues


@kernel
def _describe(
    luma: np.ndarray,
    luma_layout: np.ndarray,
    luma_shrink: float,
    colour: np.ndarray,
    colour_layout: np.ndarray,
    colour_shrink: float,
    grids: np.ndarray,
    rows: int,
    columns: int,
    sharp: bool,
    features: np.ndarray,
) -> None:
    cells = rows * columns
    packed = np.empty((4, cells), np.uint32)
    samples = np.empty((16, cells + 2 * columns), np.uint8)
    projections = np.empty((ORIENTATIONS + 1, cells), np.uint16)
    scratch = np.empty((CHANNELS, cells), np.uint8)
    spare = np.empty(cells + 2, np.uint16)
    for index in range(len(grids)):
        out = features[index]
        channels = out[1 + CHANNELS : 1 + 2 * CHANNELS] if sharp else scratch
        _sample_luma(luma, luma_layout, luma_shrink, grids[index], rows, columns, packed)
        _unpack(packed, columns, samples)
        _project(samples, columns, projections)
        _orient(projections, columns, channels)
        _sample_cells(colour, colour_layout, colour_shrink, grids[index], rows, columns, packed[0])
        _colour(packed[0], projections[ORIENTATIONS], channels)
        zeros = out[0]
        for cell in range(cells):
            zeros[cell] = 0
        for channel in range(CHANNELS):
            _smooth(channels[channel], columns, spare, out[1 + channel])


@kernel
def _describe_cues(
    cues: np.ndarray,
    layout: np.ndarray,
    shrink: float,
    grids: np.ndarray,
    rows: int,
    columns: int,
    first: int,
    features: np.ndarray,
) -> None:
    packed = np.empty(rows * columns, np.uint32)
    spare = np.empty(rows * columns + 2, np.uint16)
    for index in range(len(grids)):
        _sample_cells(cues, layout, shrink, grids[index], rows, columns, packed)
        for cue in range(CUES):
            plane = features[index, first + CUES + cue]
            _take_byte(packed, cue, plane)
            _smooth(plane, columns, spare, features[index, first + cue])


@part
def _octave(layout: np.ndarray, shrink: float, step: float) -> tuple[int, int, int, float]:
    octave = 0
    while octave + 1 < len(layout) and step > _MAX_STEP * shrink:
        octave += 1
        shrink *= 2
    return layout[octave, 0], layout[octave, 1], layout[octave, 2], shrink


@part
def _taps(start: float, step: float, count: int, size: int) -> np.ndarray:
    """For each sample along one axis: the two source pixels, and the second's weight out of 256."""
    taps = np.empty((3, count), np.uint32)
    for sample in range(count):
        # Callers rely on taps that never run backwards, whatever box a file has given.
        place = start + (sample + 0.5) * abs(step) - 0.5
        fixed = int(min(place, size - 1.0) * 256 + 0.5) if place > 0 else 0
        taps[0, sample] = fixed >> 8
        taps[1, sample] = min((fixed >> 8) + 1, size - 1)
        taps[2, sample] = fixed & 255
    return taps


@part
def _mix(first: int, second: int, weight: int) -> np.uint64:
    """Interpolates four bytes at once, each held in 16 bits of a 64-bit word."""
    share = np.uint64(weight)
    total = np.uint64(first) * (np.uint64(256) - share) + np.uint64(second) * share
    return ((total + np.uint64(0x0080008000800080)) >> np.uint64(8)) & _EVEN_BYTES


@part
def _spread(word: int) -> np.uint64:
    """Four bytes into 16 bits each, in the order 0, 2, 1, 3. `_gather` undoes it."""
    return (np.uint64(word) | np.uint64(word) << np.uint64(24)) & _EVEN_BYTES


@part
def _gather(word: int) -> np.uint32:
    return np.uint32(np.uint64(word) | np.uint64(word) >> np.uint64(24))


@part
def _sample_luma(
    pixels: np.ndarray,
    layout: np.ndarray,
    shrink: float,
    grid: np.ndarray,
    rows: int,
    columns: int,
    packed: np.ndarray,
) -> None:
    """Bilinear samples. A word of `packed[x]` holds a cell's four samples in its column x.

    Sampling across cannot vectorise, so it takes a cell's four rows in one word.
    """
    offset, width, height, shrink = _octave(layout, shrink, grid[2] / 4)
    across = _taps(grid[0] / shrink, grid[2] / 4 / shrink, 4 * columns, width)
    down = _taps(grid[1] / shrink, grid[2] / 4 / shrink, 4 * rows, height)
    left = np.int64(across[0, 0])
    span = np.int64(across[1, 4 * columns - 1]) + 1 - left
    # Whole vectors where the buffer allows, as a crop's rows are too short to afford a scalar tail.
    padded = (span + 31) // 32 * 32
    if offset + (height - 1) * width + left + padded > len(pixels):
        padded = span
    lines = np.empty((4, padded), np.uint8)
    words = np.zeros(padded + 1, np.uint64)
    for row in range(rows):
        for y in range(4):
            upper = np.uint64(offset + left + down[0, 4 * row + y] * width)
            lower = np.uint64(offset + left + down[1, 4 * row + y] * width)
            weight = np.uint16(down[2, 4 * row + y])
            rest = np.uint16(256 - weight)
            for x in range(padded):
                total = pixels[upper + np.uint64(x)] * rest + pixels[lower + np.uint64(x)] * weight
                lines[y, x] = np.uint16(total + np.uint16(128)) >> np.uint16(8)
        for x in range(padded):
            low = np.uint32(lines[0, x] | np.uint32(lines[2, x]) << np.uint32(16))
            high = np.uint32(lines[1, x] | np.uint32(lines[3, x]) << np.uint32(16))
            words[x] = np.uint64(low) | np.uint64(high) << np.uint64(32)
        for column in range(columns):
            cell = np.uint64(row * columns + column)
            for x in range(4):
                sample = np.uint64(4 * column + x)
                source = np.uint64(across[0, sample] - left)
                packed[x, cell] = _gather(
                    _mix(words[source], words[source + np.uint64(1)], across[2, sample])
                )


@part
def _sample_cells(
    pixels: np.ndarray,
    layout: np.ndarray,
    shrink: float,
    grid: np.ndarray,
    rows: int,
    columns: int,
    out: np.ndarray,
) -> None:
    """One bilinear sample of four interleaved planes at each cell's centre."""
    offset, width, height, shrink = _octave(layout, shrink, grid[2])
    across = _taps(grid[0] / shrink, grid[2] / shrink, columns, width)
    down = _taps(grid[1] / shrink, grid[2] / shrink, rows, height)
    left = np.int64(across[0, 0])
    span = np.int64(across[1, columns - 1]) + 1 - left
    words = np.zeros(span + 1, np.uint64)
    for row in range(rows):
        upper = np.uint64(offset + left + down[0, row] * width)
        lower = np.uint64(offset + left + down[1, row] * width)
        weight = down[2, row]
        for x in range(span):
            words[x] = _mix(
                _spread(pixels[upper + np.uint64(x)]), _spread(pixels[lower + np.uint64(x)]), weight
            )
        for column in range(columns):
            source = np.uint64(across[0, column] - left)
            mixed = _mix(words[source], words[source + np.uint64(1)], across[2, column])
            out[np.uint64(row * columns + column)] = _gather(mixed)


@part
def _take_byte(words: np.ndarray, byte: int, out: np.ndarray) -> None:
    shift = np.uint32(8 * byte & 24)
    for cell in range(len(words)):
        out[cell] = words[cell] >> shift


@part
def _unpack(packed: np.ndarray, columns: int, samples: np.ndarray) -> None:
    """`samples[4 * y + x]` gets that place of every cell, after a margin of one row of cells."""
    cells = packed.shape[1]
    for x in range(4):
        for y in range(4):
            _take_byte(packed[x], y, samples[4 * y + x, columns:])
        for column in range(columns):
            samples[12 + x, column] = samples[x, columns + column]
            samples[x, cells + columns + column] = samples[12 + x, cells + column]


@part
def _project(samples: np.ndarray, columns: int, projections: np.ndarray) -> None:
    """Per cell, the summed size of the gradient along each direction; last, the summed luma."""
    cells = projections.shape[1]
    gradients = np.empty((32, _CHUNK), np.int16)
    for start in range(0, cells, _CHUNK):
        count = min(_CHUNK, cells - start)
        at = columns + start
        for place in range(32):
            y, x = (place >> 2) & 3, place & 3
            if place < 16:
                before = samples[4 * y + (x + 3) % 4, at - (x == 0) :]
                after = samples[4 * y + (x + 1) % 4, at + (x == 3) :]
            else:
                before = samples[4 * ((y + 3) % 4) + x, at - columns * (y == 0) :]
                after = samples[4 * ((y + 1) % 4) + x, at + columns * (y == 3) :]
            for cell in range(count):
                gradients[place, cell] = np.int16(after[cell]) - np.int16(before[cell])
        # The flat grid wraps round at its sides, which is no edge of the picture.
        for y in range(4):
            for cell in range(-start % columns, count, columns):
                gradients[4 * y, cell] = 0
            for cell in range((-start - 1) % columns, count, columns):
                gradients[4 * y + 3, cell] = 0
        for direction in range(ORIENTATIONS):
            along_x, along_y = DIRECTIONS[direction, 0], DIRECTIONS[direction, 1]
            out = projections[direction, start:]
            for cell in range(count):
                total = np.uint16(0)
                for place in range(16):
                    along = np.int16(along_x * gradients[place, cell] + along_y * gradients[16 + place, cell])
                    total = np.uint16(total + np.uint16(max(along, np.int16(-along))))
                out[cell] = total
    luma = projections[ORIENTATIONS]
    for cell in range(cells):
        luma[cell] = 0
    for place in range(16):
        plane = samples[place, columns:]
        for cell in range(cells):
            luma[cell] += plane[cell]


@part
def _byte(value: float) -> np.uint8:
    whole = np.int32(value)
    return np.uint8(min(max(whole, np.int32(0)), np.int32(255)))


@part
def _orient(projections: np.ndarray, columns: int, channels: np.ndarray) -> None:
    """Softly binned orientations, with no arctangent.

    |cos| has a kink where a gradient is at right angles to a direction. The second difference over
    neighbouring directions is zero everywhere else, so it is that orientation's bin; and being
    linear, it can follow the pooling.
    """
    cells = projections.shape[1]
    magnitude = np.empty(cells, np.float32)
    for cell in range(cells):
        total = np.int32(0)
        for direction in range(ORIENTATIONS):
            total = np.int32(total + projections[direction, cell])
        magnitude[cell] = np.float32(total) * np.float32(2 - 3**0.5)
    contrast, normalised = channels[3], channels[4]
    for cell in range(cells):
        contrast[cell] = _byte(np.sqrt(magnitude[cell]) * np.float32(2))
    around = np.empty(cells, np.uint8)
    _smooth(contrast, columns, np.empty(cells + 2, np.uint16), around)
    gain = np.empty(cells, np.float32)
    for cell in range(cells):
        root = np.float32(around[cell]) * np.float32(0.5)
        gain[cell] = np.float32(160 * 160) / (root * root + np.float32(FLAT_GRADIENT))
    for cell in range(cells):
        normalised[cell] = _byte(np.sqrt(magnitude[cell] * gain[cell]) * np.float32(0.8))
    for direction in range(ORIENTATIONS):
        before = projections[(direction + ORIENTATIONS - 1) % ORIENTATIONS]
        after, own, out = (
            projections[(direction + 1) % ORIENTATIONS],
            projections[direction],
            channels[5 + direction],
        )
        for cell in range(cells):
            bent = (
                np.float32(before[cell])
                + np.float32(after[cell])
                - np.float32(3**0.5) * np.float32(own[cell])
            )
            out[cell] = _byte(np.sqrt(abs(bent) * gain[cell]))


@part
def _colour(words: np.ndarray, summed_luma: np.ndarray, channels: np.ndarray) -> None:
    luma, redness, blueness = channels[0], channels[1], channels[2]
    for cell in range(len(words)):
        luma[cell] = _byte(np.sqrt(np.float32(summed_luma[cell]) * np.float32(255 / 16)))
    for cell in range(len(words)):
        blue = np.float32(np.uint8(words[cell]))
        green = np.float32(np.uint8(words[cell] >> np.uint32(8)))
        red = np.float32(np.uint8(words[cell] >> np.uint32(16)))
        gain = np.float32(384) / (blue + green + red + np.float32(96))
        redness[cell] = _byte(np.float32(128) + (red - green) * gain)
        blueness[cell] = _byte(np.float32(128) + (blue - (red + green) * np.float32(0.5)) * gain)


@part
def _smooth(plane: np.ndarray, columns: int, spare: np.ndarray, out: np.ndarray) -> None:
    """A [1 2 1] filter both ways. The first and last rows repeat, and the sides wrap round."""
    cells = len(plane)
    last = cells - columns
    centre, below, summed = plane[columns:], plane[2 * columns :], spare[1 + columns :]
    for cell in range(last - columns):
        summed[cell] = plane[cell] + 2 * centre[cell] + below[cell]
    for cell in range(columns):
        spare[1 + cell] = 3 * plane[cell] + centre[cell]
        spare[np.uint64(1 + last + cell)] = (
            3 * plane[np.uint64(last + cell)] + plane[np.uint64(last - columns + cell)]
        )
    spare[0], spare[cells + 1] = spare[1], spare[cells]
    for cell in range(cells):
        out[cell] = np.uint16(spare[cell] + 2 * spare[cell + 1] + spare[cell + 2] + 8) >> np.uint16(4)
