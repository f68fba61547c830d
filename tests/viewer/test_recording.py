import shlex
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest

from ecogym import InputError
from ecogym_agents.viewer.recording import record
from support import posix_only


def noise(count=5, size=(200, 300)):
    return iter(np.random.default_rng(0).integers(256, size=(count, *size, 3), dtype=np.uint8))


def files():
    return {path.name: path.read_text() for path in Path("films").iterdir()}


@pytest.fixture
def film():
    Path("films").mkdir()
    Path("films/a.mp4").write_text("mine")
    return Path("films/a.mp4")


@posix_only
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('{ffmpeg} "$@"; exit 3', r"ffmpeg failed \(exit status 3\)"),
        ('{ffmpeg} "$@"; echo Error writing trailer >&2', "Error writing trailer"),
        ("echo Unknown encoder >&2; echo more >&2; exit 1", "exit status 1.: Unknown encoder: 'films/a.mp4'"),
        ("exit 0", "ffmpeg failed"),
        ('ulimit -f 8; exec {ffmpeg} "$@"', "ffmpeg failed"),
    ],
)
def test_an_mp4_that_fails_is_an_error_and_leaves_the_old_file(script, message, film, monkeypatch):
    program = Path("ffmpeg").resolve()
    program.write_text(f"#!/bin/sh\n{script.format(ffmpeg=shlex.quote(imageio_ffmpeg.get_ffmpeg_exe()))}\n")
    program.chmod(0o755)
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(program))
    with pytest.raises(OSError, match=message):
        record(noise(), film, 10)
    assert files() == {"a.mp4": "mine"}


def test_a_missing_ffmpeg_is_named(film, monkeypatch):
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", "nowhere")
    with pytest.raises(InputError, match="there is no program 'nowhere'"):
        record(noise(), film, 10)


def test_an_interrupted_mp4_leaves_the_old_file(film):
    def frames():
        yield from noise()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        record(frames(), film, 10)
    assert files() == {"a.mp4": "mine"}


def test_an_mp4_with_odd_sides_keeps_its_frames_colours_and_rate(film):
    colours = [(200, 30, 30), (30, 200, 30), (30, 30, 200)]
    record((np.full((41, 61, 3), colour, np.uint8) for colour in colours), film, 4)
    about, *frames = imageio_ffmpeg.read_frames(str(film))
    assert (about["size"], about["fps"], about["codec"]) == ((62, 42), 4, "h264")
    assert np.array([list(frame[:3]) for frame in frames]) == pytest.approx(np.array(colours), abs=5)
