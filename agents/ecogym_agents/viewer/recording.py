"""Write frames to a GIF or an MP4 as they come, so that a long recording needs no more memory than a short one."""

import base64
import contextlib
import errno
import itertools
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import GifImagePlugin, Image

from ecogym.errors import InputError
from ecogym.rendering.canvas import Frame
from ecogym_agents.files import replacing

_UNCHANGED = 255


@dataclass(frozen=True)
class Recording:
    """A recording's file. As a notebook cell's result, it plays inline."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        content = base64.b64encode(self.path.read_bytes()).decode()
        if self.path.suffix.lower() == ".gif":
            return f'<img alt="A recorded life" src="data:image/gif;base64,{content}">'
        return f'<video controls loop src="data:video/mp4;base64,{content}"></video>'


def record(frames: Iterator[Frame], path: Path, fps: int) -> Recording:
    write = {".gif": _write_gif, ".mp4": _write_mp4}.get(path.suffix.lower())
    if not write:
        raise InputError(f"cannot record to {path}: its name must end in .gif or .mp4")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        write(frames, partial, fps)
    return Recording(path)


def _write_gif(frames: Iterator[Frame], path: Path, fps: int) -> None:
    """Pillow's `save` keeps every frame, so this uses its frame encoder. Only the pixels that changed are stored."""
    first = next(frames)
    before = ~first
    with path.open("wb") as file:
        header, _ = GifImagePlugin.getheader(Image.new("P", first.shape[1::-1]), info={"loop": 0})
        file.writelines(header)
        for frame in itertools.chain([first], frames):
            differs = frame != before
            changed, before = differs[..., 0] | differs[..., 1] | differs[..., 2], frame
            changed[0, 0] = True  # a frame cannot be empty
            colours = Image.fromarray(frame[changed][None]).quantize(_UNCHANGED, Image.Quantize.MEDIANCUT)
            indices = np.full(changed.shape, _UNCHANGED, np.uint8)
            indices[changed] = np.asarray(colours)[0]
            image = Image.fromarray(indices)
            image.putpalette(bytes(colours.getpalette() or []).ljust(768, b"\0"))
            parts = GifImagePlugin.getdata(
                image, duration=1000 / fps, transparency=_UNCHANGED, disposal=1, include_color_table=True
            )
            file.writelines(parts)
            parts.clear()  # Pillow keeps this list on a class, which only a full garbage collection would free
        file.write(b";")


def _write_mp4(frames: Iterator[Frame], path: Path, fps: int) -> None:
    """imageio-ffmpeg's own writer never looks at how ffmpeg ended, so this runs the program itself."""
    program, first = _find_ffmpeg(), next(frames)
    height, width, _ = first.shape
    source = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {fps} -i -"
    target = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -pix_fmt yuv420p -crf 15 -f mp4"  # H.264 needs even sides
    command = [program, *f"-y -v error -xerror {source} {target}".split(), str(path.resolve())]
    with tempfile.TemporaryFile() as log:
        ffmpeg: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
        took_all = False
        try:
            with contextlib.suppress(BrokenPipeError), ffmpeg.stdin:  # the log says why it stopped reading
                for frame in itertools.chain([first], frames):
                    ffmpeg.stdin.write(np.ascontiguousarray(frame))
                took_all = True
            ffmpeg.wait()
        finally:
            ffmpeg.kill()
            status = ffmpeg.wait()
        log.seek(0)
        complaint = log.readline().decode(errors="replace").strip()
    if status or complaint or not took_all:
        ending = f"signal {-status}" if status < 0 else f"exit status {status}"
        raise OSError(errno.EIO, f"ffmpeg failed ({ending}){f': {complaint}' if complaint else ''}")


def _find_ffmpeg() -> str:
    try:
        import imageio_ffmpeg

        program = imageio_ffmpeg.get_ffmpeg_exe()
    except ImportError:
        raise InputError(
            'MP4 needs an extra: in ecogym\'s folder, run pip install ".[mp4]"; or record to a .gif'
        ) from None
    except RuntimeError:
        program = "ffmpeg"
    if not shutil.which(program):
        raise InputError(f"MP4 needs ffmpeg, but there is no program {program!r}; set IMAGEIO_FFMPEG_EXE to its path")
    return program
