"""LLVM functions that move a column of an array to the lanes, or back.

Each takes the first element's address, the stride in bytes, and the count of copies in this block. Lanes past that
count read the last copy's element, and write nothing.
"""


def loader(name: str, element: str, width: int, size: int) -> str:
    vector = f"<{width} x {element}>"
    strided = "\n".join(
        f"%item{lane} = load {element}, ptr %place{lane}, align 1\n"
        f"%lanes{lane + 1} = insertelement {vector} {f'%lanes{lane}' if lane else 'poison'}, "
        f"{element} %item{lane}, i32 {lane}"
        for lane in range(width)
    )
    return f"""define internal {vector} {name}(ptr %array, i64 %stride, i64 %count) alwaysinline {{
{_choose_way(vector, size, width)}
{strided}
ret {vector} %lanes{width}
packed:
%all = load {vector}, ptr %array, align 1
ret {vector} %all
partial:
%last = sub i64 %count, 1
%last_offset = mul i64 %last, %stride
%last_place = getelementptr i8, ptr %array, i64 %last_offset
%padding = load {element}, ptr %last_place, align 1
%one = insertelement {vector} poison, {element} %padding, i32 0
%padded = shufflevector {vector} %one, {vector} poison, <{width} x i32> zeroinitializer
store {vector} %padded, ptr %buffer
{_loop(element, "%there", "%here")}
%some = load {vector}, ptr %buffer
ret {vector} %some
}}"""


def storer(name: str, element: str, width: int, size: int) -> str:
    vector = f"<{width} x {element}>"
    strided = "\n".join(
        f"%item{lane} = extractelement {vector} %lanes, i32 {lane}\n"
        f"store {element} %item{lane}, ptr %place{lane}, align 1"
        for lane in range(width)
    )
    return f"""define internal void {name}(ptr %array, i64 %stride, i64 %count, {vector} %lanes) alwaysinline {{
{_choose_way(vector, size, width)}
{strided}
ret void
packed:
store {vector} %lanes, ptr %array, align 1
ret void
partial:
store {vector} %lanes, ptr %buffer
{_loop(element, "%here", "%there")}
ret void
}}"""


def _choose_way(vector: str, size: int, width: int) -> str:
    places = "\n".join(
        f"%place{lane + 1} = getelementptr i8, ptr %place{lane}, i64 %stride" for lane in range(width - 1)
    )
    return f"""start:
%buffer = alloca {vector}
%short = icmp ne i64 %count, {width}
br i1 %short, label %partial, label %full, !prof !0
full:
%dense = icmp eq i64 %stride, {size}
br i1 %dense, label %packed, label %strided
strided:
%place0 = getelementptr i8, ptr %array, i64 0
{places}"""


def _loop(element: str, source: str, target: str) -> str:
    return f"""br label %each
each:
%lane = phi i64 [0, %partial], [%next, %each]
%offset = mul i64 %lane, %stride
%there = getelementptr i8, ptr %array, i64 %offset
%here = getelementptr {element}, ptr %buffer, i64 %lane
%value = load {element}, ptr {source}, align 1
store {element} %value, ptr {target}, align 1
%next = add nuw nsw i64 %lane, 1
%more = icmp slt i64 %next, %count
br i1 %more, label %each, label %done, !llvm.loop !2
done:"""
