"""Small generated footage."""

from fractions import Fraction

import av
import cv2
import numpy as np

BITS = 10
QUICK = {
    "libx264": {"preset": "veryfast", "crf": "18", "x264-params": "keyint=10:scenecut=0:bframes=2:b-adapt=0"},
    "libx265": {"preset": "ultrafast", "x265-params": "keyint=10:scenecut=0:log-level=none:pools=none"},
    "mpeg1video": {"g": "10", "bf": "2", "b": "2M", "sc_threshold": "1000000000"},
    "mpeg2video": {"g": "10", "bf": "2", "b": "2M", "sc_threshold": "1000000000"},
    "mpeg4": {"g": "10", "bf": "2", "b": "2M", "sc_threshold": "1000000000"},
}


def numbered_image(number, size=(160, 96)):
    """The number in binary across the top half, over a texture that drifts."""
    width, height = size
    texture = np.random.default_rng(0).integers(60, 200, (12, 20, 3), np.uint8)
    image = np.roll(cv2.resize(texture, size, interpolation=cv2.INTER_CUBIC), 2 * number, axis=1)
    bits = (number >> (np.arange(width) * BITS // width)) & 1
    image[: height // 2] = (30 + 195 * bits)[:, None]
    return image


def number_shown(image):
    height, width = image.shape[:2]
    columns = ((np.arange(BITS) + 0.5) * width / BITS).astype(int)
    return int((image[height // 4, columns].mean(axis=1) > 128) @ (1 << np.arange(BITS)))


def numbered_clip(path, count=30, size=(160, 96), first=1, **settings):
    return write_clip(path, (numbered_image(first + n, size) for n in range(count)), **settings)


def write_clip(
    path,
    images,
    rate=25,
    codec="libx264",
    pix_fmt="yuv420p",
    options=None,
    times=None,
    prepare=None,
    audio=False,
    container_format=None,
    container_options=None,
):
    """`times` are seconds, for a variable rate. `prepare(stream)` may set more before the first picture."""
    with av.open(f"file:{path}", "w", format=container_format, options=container_options) as container:
        sound = container.add_stream("mp2", rate=32000, layout="mono") if audio else None
        stream = container.add_stream(codec, rate=rate, options=QUICK.get(codec, {}) | (options or {}))
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.thread_count = pix_fmt, 1
        encoder.time_base = Fraction(1, 1000) if times else 1 / Fraction(rate)
        for place, image in enumerate(images):
            if place == 0:
                encoder.height, encoder.width = image.shape[:2]
                if prepare:
                    prepare(stream)
            frame = av.VideoFrame.from_ndarray(image, format="bgr24").reformat(
                format=pix_fmt,
                dst_colorspace="itu709" if encoder.colorspace == 1 else None,
                dst_color_range=encoder.color_range or None,
                threads=1,
            )
            frame.pts, frame.time_base = round(1000 * times[place]) if times else place, encoder.time_base
            container.mux(stream.encode(frame))
            if sound:
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 32000 // rate), np.int16), layout="mono")
                silence.sample_rate, silence.pts = 32000, place * silence.samples
                container.mux(sound.encode(silence))
        container.mux(stream.encode())
    return path


def write_folder(folder, images, suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images, 1):
        (folder / f"{number}{suffix}").write_bytes(cv2.imencode(suffix, image)[1].tobytes())
    return folder
