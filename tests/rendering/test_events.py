"""Our windows share pygame's one queue of events with the rest of the process."""

import contextlib

import gymnasium as gym
import numpy as np
import pygame
import pytest

from ecogym.rendering.window import MOST_UNREAD, Window

FRAME = np.zeros((20, 20, 3), np.uint8)


@pytest.fixture
def env():
    with gym.make("EcoForage-v0", render_mode="human") as env:
        env.metadata["render_fps"] = 0
        env.reset(seed=0)
        pygame.event.clear()
        yield env
        pygame.event.clear()


def window_of(env):
    return env.unwrapped._renderer.window


def post(kind, window=None, **values):
    event = pygame.Event(kind, window=window and window._window, **values)
    assert pygame.event.post(event)
    return event


def test_an_envs_window_leaves_other_events_in_their_order(env):
    posted = [
        post(pygame.KEYDOWN, window_of(env), key=pygame.K_LEFT),
        post(pygame.USEREVENT, score=3),
        post(pygame.WINDOWCLOSE),
        post(pygame.QUIT),
        post(pygame.KEYUP, key=pygame.K_LEFT),
    ]
    for _ in range(3):
        env.step([0])
    assert pygame.event.get() == posted and window_of(env).is_open


def test_unread_events_neither_block_the_close_button_nor_push_out_a_key(env):
    key = post(pygame.KEYDOWN, key=pygame.K_a)
    for batch in range(7):  # in all, more than SDL's queue can hold
        for i in range(10_000):
            post(pygame.MOUSEMOTION, window_of(env), pos=(batch, i))
        env.step([0])
    post(pygame.WINDOWCLOSE, window_of(env))
    env.step([0])
    first, *moves = pygame.event.get((pygame.KEYDOWN, pygame.MOUSEMOTION))
    assert not window_of(env).is_open and first == key
    assert [move.pos for move in moves] == [(6, i) for i in range(10_000 - MOST_UNREAD, 10_000)]


def test_a_viewer_gets_its_own_keys_alone_even_when_an_env_reads_the_queue(env):
    post(pygame.QUIT)  # from before it opened
    with contextlib.closing(Window("viewer", (20, 20), "")) as viewer:
        frames = viewer.until_quit(lambda: FRAME, 0)
        assert next(frames) == []
        post(pygame.KEYDOWN, viewer, key=pygame.K_UP)
        other = post(pygame.KEYDOWN, window_of(env), key=pygame.K_q)
        env.step([0])
        assert next(frames) == ["up"] and viewer.held == {"up"}
        assert pygame.event.get(pygame.KEYDOWN) == [other]
        post(pygame.QUIT)
        assert list(frames) == [[]] and not viewer.is_open and window_of(env).is_open
