"""Random kernels of shuffles, votes, branches and loops, whose results CUDA defines.

Each statement is given a mask that names just the lanes that reach it, and perhaps some that have returned.
"""

import itertools
import random

PRELUDE = """#include "warp_cases.h"

// Reading a lane that is not there gives no defined value.
#define FROM(mask, source, value) (__ballot_sync(mask, 1) >> (source) & 1 ? (value) : 0)

__device__ __noinline__ unsigned called(unsigned mask, unsigned x) {
  unsigned odd = __ballot_sync(mask, x & 16);
  return x & 16 ? __reduce_add_sync(odd, x) : x + odd;
}
"""


class Kernel:
    def __init__(self, seed):
        # Only random() is the same in every Python.
        self.random = random.Random(seed).random
        self.numbers = itertools.count()

    def pick(self, choices):
        return choices[int(self.random() * len(choices))]

    def fresh(self, stem):
        return f"{stem}{next(self.numbers)}"

    def variable(self):
        return self.pick("abc")

    def condition(self):
        return self.pick(
            [
                f"({self.variable()} >> {self.pick(range(8, 28))} & 1)",
                f"({self.variable()} >> 9) % {self.pick([3, 5, 9])} != 0",
                f"t.lane < {self.pick(range(1, 32))}",
                f"t.id >= {self.pick(range(1, 100))}",
                f"t.warp % 2 == {self.pick([0, 1])}",
                f"t.lane / {self.pick([1, 4, 16])} % 2 == 0",
            ]
        )

    def mix(self, value):
        target = self.variable()
        return f"{target} = ({target} ^ {target} >> 15) * 2654435761u + ({value});"

    def shuffle(self, mask):
        width, by, got = self.pick([2, 8, 16, 32, 32]), self.pick(range(1, 20)), self.fresh("got")
        kind, source = self.pick(
            [
                ("", f"t.lane / {width} * {width} + {by % width}"),
                ("_up", f"t.lane % {width} >= {by} ? t.lane - {by} : t.lane"),
                ("_down", f"t.lane % {width} + {by} < {width} ? t.lane + {by} : t.lane"),
                ("_xor", f"(t.lane ^ {by}) / {width} > t.lane / {width} ? t.lane : t.lane ^ {by}"),
            ]
        )
        call = f"__shfl{kind}_sync({mask}, {self.variable()}, {by}, {width})"
        return f"unsigned {got} = {call}; " + self.mix(f"FROM({mask}, {source}, {got})")

    def vote(self, mask):
        return self.mix(f"__{self.pick(['ballot', 'ballot', 'any', 'all', 'uni'])}_sync({mask}, {self.condition()})")

    def collective(self, mask):
        name = self.pick(["__match_any_sync", "__reduce_add_sync", "__reduce_max_sync", "__reduce_xor_sync", "called"])
        return self.mix(f"{name}({mask}, {self.variable()}{' >> 30' * ('match' in name)})")

    def exchange(self, mask):
        first = self.fresh("first")
        read = self.mix(f"cells[t.warp * 32 + {first}]")
        return (
            f"int {first} = __ffs(__ballot_sync({mask}, 1)) - 1; cells[t.id] = {self.variable()}; "
            f"__syncwarp({mask}); {read} __syncwarp({mask});"
        )

    def leave(self, _mask):
        return f"if ({self.condition()} && ({self.variable()} >> 20) % 4 == 0) {{ out << a << b << c; return; }}"

    def branch(self, mask, depth):
        taken, yes, no = self.fresh("taken"), self.fresh("m"), self.fresh("m")
        return (
            f"bool {taken} = {self.condition()};\n"
            f"unsigned {yes} = __ballot_sync({mask}, {taken}), {no} = {mask} & ~{yes};\n"
            f"if ({taken}) {self.block(yes, depth)} else {self.block(no, depth)}"
        )

    def switch(self, mask, depth):
        key, alike = self.fresh("key"), self.fresh("m")
        cases = "".join(f"case {number}: {self.block(alike, depth)} break;\n" for number in range(2))
        return (
            f"unsigned {key} = ({self.variable()} >> 12) % 3, {alike} = __match_any_sync({mask}, {key});\n"
            f"switch ({key}) {{ {cases} }}"
        )

    def loop(self, mask, depth):
        """Lanes leave by `break`, and skip the rest of a turn by `continue`."""
        turn, turns, goes = self.fresh("turn"), self.fresh("turns"), self.fresh("goes")
        looping, rest = self.fresh("m"), self.fresh("m")
        count = self.pick([f"({self.variable()} >> 11) % 4", "t.warp % 3 + 1", "2"])
        return (
            f"for (unsigned {turn} = 0, {turns} = {count}, {looping} = {mask};; ++{turn}) {{\n"
            f"{looping} = __ballot_sync({looping}, {turn} < {turns}); if ({turn} >= {turns}) break;\n"
            f"{self.block(looping, depth)}\n"
            f"bool {goes} = {self.condition()}; unsigned {rest} = __ballot_sync({looping}, {goes});\n"
            f"if (!{goes}) continue;\n{self.block(rest, 0)} }}"
        )

    def statement(self, mask, depth):
        if depth and self.random() < 0.5:
            return self.pick([self.branch, self.branch, self.loop, self.loop, self.switch])(mask, depth - 1)
        simple = [self.shuffle] * 4 + [self.vote] * 2 + [self.collective] * 2 + [self.exchange, self.leave]
        return self.pick(simple)(mask)

    def block(self, mask, depth):
        return "{\n" + "\n".join(self.statement(mask, depth) for _ in range(self.pick([1, 2, 2]))) + "\n}"

    def body(self):
        barrier = self.pick(["__syncthreads();", self.mix(f"__syncthreads_count({self.condition()})")])
        return "\n".join(
            [self.branch("full", 2), self.shuffle("full"), barrier, self.loop("full", 2), self.vote("full")]
        )


def program(seeds):
    rows = "".join(
        f'run("random kernel {seed}", {{dim3(32), dim3(50), dim3(77), dim3(16, 8)}}, EACH {{\n'
        "__shared__ unsigned cells[128];\nunsigned a = t.draw(1), b = t.draw(2), c = t.draw(3);\n"
        f"{Kernel(seed).body()}\nout << a << b << c;\n}});\n"
        for seed in seeds
    )
    return f"{PRELUDE}\nint main() {{\n{rows}}}"
