"""The three lives in JAX on the CPU: the fastest peer found, tuned so that the comparison is fair.

A first, natural version was up to 4x slower. What helped: the XLA flags below, the population on the last axis,
random numbers drawn once an episode, and the heading carried as a vector. It takes small shortcuts in its own
favour (food cells may coincide; an episode's last move eats nothing). Run it pinned to one core.
"""

import functools
import itertools
import os

os.environ["XLA_FLAGS"] = (
    "--xla_cpu_prefer_vector_width=512 --xla_cpu_enable_fast_math=true --xla_cpu_experimental_ynn_fusion_type= "
    + os.environ.get("XLA_FLAGS", "")
)

import jax
import jax.numpy as jnp
from jax import lax, random
from jax.nn import sigmoid as sig


def _episodes(episode, carry, key, count):
    return lax.scan(lambda c, k: (episode(c, k), None), carry, random.split(key, count))[0]


@jax.jit
def forage(g, key):
    """forage-autonomous; g is (14, n)."""
    n = g.shape[1]

    def cycle(c, r):
        w, score, fx, fy, x, y, (cos, sin), p, (u, m, k0, k1), rate = c
        eaten = (fx - x) ** 2 + (fy - y) ** 2 <= 4
        fx, fy = jnp.where(eaten, 100 * r[2], fx), jnp.where(eaten, 100 * r[3], fy)
        dx, dy = fx - x, fy - y
        d2 = jnp.where(dx * cos + dy * sin >= 0, dx * dx + dy * dy, 1e9)
        near, bx, by = d2[0], dx[0], dy[0]
        for k in range(1, 20):
            closer = d2[k] < near
            near, bx, by = jnp.minimum(near, d2[k]), jnp.where(closer, dx[k], bx), jnp.where(closer, dy[k], by)
        near, bx, by = lax.optimization_barrier((near, bx, by))
        s = jnp.where(near < 1e9, 0.5 + 0.6 / jnp.pi * jnp.arctan2(by * cos - bx * sin, bx * cos + by * sin), 0)
        s = jnp.where(r[0] < 0.3, r[1], s)
        d = rate * (s - p) * p * (1 - p)
        d0, d1 = d * w[4] * k0 * (1 - k0), d * w[5] * k1 * (1 - k1)
        w = w + jnp.stack([d0 * u, d0 * m, d1 * u, d1 * m, d * k0, d * k1])
        z = 2 * sig(g[8] * sig(g[4] * s + g[5] * p) + g[9] * sig(g[6] * s + g[7] * p)) - 1
        gx, gp = sig(g[12] * z), sig(g[13] * z)
        ax, ap = gx * s, gp * p
        u = (ax + ap) / (gx + gp)
        m = 0.2 + 0.6 * sig(g[2] * sig(g[0] * ax + g[10] * ap) + g[3] * sig(g[1] * ax + g[11] * ap))
        k0, k1 = sig(w[0] * u + w[1] * m), sig(w[2] * u + w[3] * m)
        p = sig(w[4] * k0 + w[5] * k1)
        tc, ts = jnp.cos((m - 0.5) * jnp.pi / 0.6), jnp.sin((m - 0.5) * jnp.pi / 0.6)
        h = cos * tc - sin * ts, sin * tc + cos * ts
        x, y = jnp.clip(x + 0.5 * h[0], 0, 100), jnp.clip(y + 0.5 * h[1], 0, 100)
        return (
            w,
            score + sum(eaten[k] * 1.0 for k in range(20)),
            fx,
            fy,
            x,
            y,
            h,
            p,
            (u, m, k0, k1),
            jnp.float32(0.5),
        ), None

    def episode(c, key):
        a, b = random.split(key)
        r, half = 100 * random.uniform(a, (43, n)), jnp.full(n, 0.5, "float32")
        start = (
            *c,
            r[:20],
            r[20:40],
            r[40],
            r[41],
            (jnp.cos(r[42] * jnp.pi / 50), jnp.sin(r[42] * jnp.pi / 50)),
            half,
            (half,) * 4,
            jnp.float32(0),
        )
        return lax.scan(cycle, start, random.uniform(b, (50, 4, n)))[0][:2]

    a, b = random.split(key)
    return _episodes(episode, (random.uniform(a, (6, n), minval=-1), jnp.zeros(n)), b, 70)[1]


def _on_the_grid(think, brain, key, n, episodes):
    """`think(brain, angle, distance, last reward)` gives the new brain and its two outputs."""

    def cycle(c, _):
        brain, score, reward, fx, fy, there, x, y, h = c
        dx, dy = fx - x, fy - y
        dx, dy = dx - 40 * jnp.floor(dx / 40 + 0.5), dy - 40 * jnp.floor(dy / 40 + 0.5)
        d2 = jnp.where(there, dx * dx + dy * dy + jnp.arange(10)[:, None] / 64, 800)
        near = d2.min(0)
        pick = d2 == near
        a = ((jnp.arctan2((dy * pick).sum(0), (dx * pick).sum(0)) - h) / (2 * jnp.pi) + 0.5) % 1
        brain, out = think(brain, a, jnp.sqrt(jnp.floor(near) / 800), reward)
        h, cells = h + (out[0] - 0.5) * jnp.pi, jnp.round(5 * out[1])
        x, y = (x + jnp.round(cells * jnp.cos(h))) % 40, (y + jnp.round(cells * jnp.sin(h))) % 40
        eaten = there & (fx == x) & (fy == y)
        reward = eaten.sum(0).astype("float32")
        return (brain, score + reward, reward, fx, fy, there & ~eaten, x, y, h), None

    def episode(c, key):
        r, middle = random.uniform(key, (21, n)), jnp.full(n, 20.0, "float32")
        food = jnp.floor(40 * r)
        start = (*c, jnp.zeros(n), food[:10], food[10:20], jnp.ones((10, n), bool), middle, middle, r[20] * 2 * jnp.pi)
        return lax.scan(cycle, start, None, 50)[0][:2]

    return _episodes(episode, (brain, jnp.zeros(n)), key, episodes)[1]


@jax.jit
def grid(g, key):
    """grid-autoteaching; g is (37, n)."""
    n = g.shape[1]

    def split(net):
        return net[:21].reshape(7, 3, n), net[21:].reshape(2, 8, n)

    def forward(first, second, a, b):
        hidden = sig(first[:, 0] * a + first[:, 1] * b + first[:, 2])
        return hidden, sig((second[:, :7] * hidden).sum(1) + second[:, 7])

    def think(brain, a, b, _):
        first, second = brain
        hidden, out = forward(first, second, a, b)
        d = 0.15 * (forward(*split(g), a, b)[1] - out) * out * (1 - out)
        back = (d[0] * second[0, :7] + d[1] * second[1, :7]) * hidden * (1 - hidden)
        one = jnp.ones((1, n))
        second = second + d[:, None] * jnp.concatenate([hidden, one])
        return (first + back[:, None] * jnp.stack([a, b, one[0]]), second), out

    a, b = random.split(key)
    return _on_the_grid(think, split(random.uniform(a, (37, n), minval=-1)), b, n, 100)


def _summed(weights, inputs, unrolled):
    """Weights are (units, inputs, n). Either form may be the quicker, so the benchmark tries both."""
    return sum(weights[:, i] * x for i, x in enumerate(inputs)) if unrolled else (weights * inputs).sum(1)


@functools.partial(jax.jit, static_argnums=(2, 3))
def recurrent(g, key, episodes, unrolled):
    """The `recurrent` kind on the grid, with 16 hidden units; g is (386, n)."""
    n = g.shape[1]
    first, second, one = g[:352].reshape(16, 22, n), g[352:].reshape(2, 17, n), jnp.ones((1, n))

    def think(brain, a, b, reward):
        hidden, out = brain
        hidden = jnp.tanh(_summed(first, jnp.concatenate([jnp.stack([a, b, reward]), out, hidden, one]), unrolled))
        out = sig(_summed(second, jnp.concatenate([hidden, one]), unrolled))
        return (hidden, out), out

    return _on_the_grid(think, (jnp.zeros((16, n)), jnp.zeros((2, n))), key, n, episodes)


@functools.partial(jax.jit, static_argnums=(2, 3))
def plastic(g, key, episodes, unrolled):
    """The `plastic` kind on the grid, with 16 hidden units; g is (656, n). It learns as it acts, a cycle early."""
    n = g.shape[1]
    rules, one = (g[:480].reshape(5, 16, 6, n), g[480:650].reshape(5, 2, 17, n)), jnp.ones((1, n))

    def think(brain, a, b, reward):
        weights, out = brain
        seen = jnp.concatenate([jnp.stack([a, b, reward]), out, one])
        hidden = jnp.tanh(_summed(weights[0], seen, unrolled))
        below = jnp.concatenate([hidden, one])
        out, m = sig(_summed(weights[1], below, unrolled)), 0.1 * jnp.tanh((g[650:] * seen).sum(0))
        changed = tuple(
            jnp.clip(w + m * r[4] * ((r[0] * post[:, None] + r[1]) * pre + r[2] * post[:, None] + r[3]), -10, 10)
            for w, r, pre, post in zip(weights, rules, (seen, below), (hidden, out), strict=True)
        )
        return (changed, out), out

    a, b, c = random.split(key, 3)
    born = random.uniform(a, (16, 6, n), minval=-1), random.uniform(b, (2, 17, n), minval=-1)
    return _on_the_grid(think, (born, jnp.zeros((2, n))), c, n, episodes)


def networks_alone(hidden, count, cycles):
    """Functions that run `count` feedforward networks with no world: under `vmap`, and one by one under `lax.map`."""
    shapes = list(itertools.pairwise([2, *hidden, 2]))
    draw = functools.partial(random.uniform, random.key(0), minval=-1)
    population = [(draw((count, units, inputs)), draw((count, units))) for inputs, units in shapes]

    def life(layers):
        def cycle(x, _):  # the outputs come back as inputs, so that no cycle can be skipped
            for weights, biases in layers:
                x = sig(weights @ x + biases)
            return x, None

        return lax.scan(cycle, jnp.zeros(2), None, cycles)[0]

    ways = jax.jit(jax.vmap(life)), jax.jit(functools.partial(lax.map, life))
    return [lambda way=way: way(population).block_until_ready() for way in ways]


def lives_with_memory(kind, genes, count, episodes):
    """Functions that live `count` lives of "recurrent" or "plastic" on the grid, each in its own way."""
    life, genomes = (
        {"recurrent": recurrent, "plastic": plastic}[kind],
        random.uniform(random.key(0), (genes, count), minval=-1),
    )
    return [lambda way=way: life(genomes, random.key(1), episodes, way).block_until_ready() for way in (False, True)]


@jax.jit
def stone(g, key):
    """stone-predictive; g is (10, n)."""
    n = g.shape[1]

    def trial(c, r):
        v, score, age = c
        w, d = r
        planned = sig(g[6] * sig(g[0] * w + g[1] * d + g[2]) + g[7] * sig(g[3] * w + g[4] * d + g[5]) + g[8])
        a, b = (sig(v[i] * w + v[i + 1] * d + v[i + 2] * planned + v[i + 3]) for i in (0, 4))
        p = sig(v[8] * a + v[9] * b + v[10])
        force = jnp.where((age >= 1500) & (p < 0.5), jnp.minimum(planned + g[9], 1), planned)
        thrown, hit = force >= 0.1, jnp.abs(force * (1.1 - w) - d) < 0.15
        e = thrown * (hit - p) * p * (1 - p)
        ea, eb = e * v[8] * a * (1 - a), e * v[9] * b * (1 - b)
        v = v + jnp.stack([ea * w, ea * d, ea * planned, ea, eb * w, eb * d, eb * planned, eb, e * a, e * b, e])
        return (v, score + thrown * (hit - 0.4), age + 1), None

    def episode(c, key):
        return lax.scan(trial, c, jnp.floor(random.uniform(key, (50, 2, n)) * 10 + 1) / 10)[0]

    a, b = random.split(key)
    return _episodes(episode, (random.uniform(a, (11, n), minval=-1), jnp.zeros(n), jnp.int32(0)), b, 70)[1]


LIVES = {"forage-autonomous": (forage, 14), "grid-autoteaching": (grid, 37), "stone-predictive": (stone, 10)}


def lives(name, count):
    """A function that lives `count` lives of a built-in experiment, and returns their fitness."""
    life, genes = LIVES[name]
    genomes = random.uniform(random.key(0), (genes, count), minval=-1)
    return lambda: life(genomes, random.key(1)).block_until_ready()
