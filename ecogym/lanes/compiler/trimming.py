"""LLVM functions for a block whose last quarter is unused. They leave it alone, so LLVM drops all the work on it.

A type of 48 lanes would not do: LLVM carries a vector from one branch to the next as scalars, unless its length is a
power of two.
"""

from collections.abc import Iterable


def load(name: str, element: str, width: int) -> str:
    """From a slot's address to its lanes, with zero in the unused ones."""
    size = width // 4
    quarter, half, vector = (f"<{size * parts} x {element}>" for parts in (1, 2, 4))
    loads = "\n".join(f"{_place(quarter, i)}\n%part{i} = load {quarter}, ptr %place{i}, align 4" for i in range(3))
    return f"""define internal {vector} {name}(ptr %slot) alwaysinline {{
{loads}
%low = {_shuffle(quarter, "%part0", "%part1", range(2 * size))}
%high = {_shuffle(quarter, "%part2", "zeroinitializer", range(2 * size))}
%lanes = {_shuffle(half, "%low", "%high", range(width))}
ret {vector} %lanes
}}"""


def store(name: str, element: str, width: int) -> str:
    size = width // 4
    quarter, vector = f"<{size} x {element}>", f"<{width} x {element}>"
    stores = "\n".join(
        f"%part{i} = {_shuffle(vector, '%lanes', 'poison', range(i * size, (i + 1) * size))}\n"
        f"{_place(quarter, i)}\nstore {quarter} %part{i}, ptr %place{i}, align 4"
        for i in range(3)
    )
    return f"define internal void {name}(ptr %slot, {vector} %lanes) alwaysinline {{\n{stores}\nret void\n}}"


def clearing(lanes: str, element: str, width: int) -> str:
    """The instruction that gives these lanes with zero in the unused ones."""
    used = width - width // 4
    return _shuffle(f"<{width} x {element}>", lanes, "zeroinitializer", [*range(used), *range(width + used, 2 * width)])


def _place(quarter: str, i: int) -> str:
    return f"%place{i} = getelementptr inbounds {quarter}, ptr %slot, i64 {i}"


def _shuffle(type_: str, first: str, second: str, lanes: Iterable[int]) -> str:
    """`lanes` are counted through the first vector and on through the second."""
    order = [f"i32 {lane}" for lane in lanes]
    return f"shufflevector {type_} {first}, {type_} {second}, <{len(order)} x i32> <{', '.join(order)}>"
