"""A GPU file of which clang makes both sides at once, with no cache: for `-rdc`, `-cubin`, `-E` and the like."""

import hashlib
from dataclasses import replace
from pathlib import Path

from ..hipcc import arguments, hip, record
from ..hipcc.invocation import Invocation, options_of
from ..hipcc.passes import PassProgram, write_depfile
from ..hipcc.programs import Outcome, attempt
from ..hipcc.toolkit import Toolkit
from ..hipcc.workspace import HERE, Workspace
from .overlay import FOLDER
from .reading import FOR_THE_DEVICE, STEADY_CLOCK, Translator

_SAYS_WHAT_TO_MAKE = ("-E", "-S", "-M", "-emit-llvm", "-fsyntax-only", "--offload-", "--cuda-", "--save-temps")


def compile_it(parsed: arguments.Arguments, workspace: Workspace, program: PassProgram) -> None:
    command = hip.compile_command(Toolkit.installed(), hip.completed(parsed.flags))
    command.append(hip.unit_id(command, Path(parsed.sources[0])))
    compiler, *words, source = workspace.neutral([*command, parsed.sources[0]])
    whole, translator = Invocation(compiler, options_of(words), source), Translator.of(workspace)
    targets = [f"--offload-arch={target}" for target in hip.architectures(parsed)]
    plain = whole.without(*_SAYS_WHAT_TO_MAKE)
    device = translator.prepare(plain.adding("--offload-device-only", "--no-gpu-bundle-output", targets[0]))
    host = translator.prepare(plain.adding("--offload-host-only"))

    if (device.invocation.source, host.invocation.source) != (source, source):
        sides = (Path(HERE["PWD"], side.invocation.source) for side in (device, host))
        text = '#ifdef __HIP_DEVICE_COMPILE__\n#include "{}"\n#else\n#include "{}"\n#endif\n'.format(*sides)
        source = f"{FOLDER}/{hashlib.sha256(text.encode()).hexdigest()[:16]}.hip"
        (workspace.root / source).write_text(text)
    # PTX may stand in the device's side alone, which then has one more header.
    forced = [option for option in device.invocation.options if option[0] == "-include"]
    actions = [option for option in whole.options if option not in plain.options]
    options = host.invocation.without("--offload-").options
    ready = replace(whole, options=[*options, *(option for option in forced if option not in options), *actions])
    if ("-Xarch_device",) not in options:
        ready = ready.adding(*(word for option in FOR_THE_DEVICE for word in ("-Xarch_device", option)))
    ready = ready.adding(*targets, "-Wno-unused-command-line-argument")
    # As words, since an Invocation would part -D from its macro.
    cards = [str(target) for target in hip.architectures(parsed)]
    clocks = [word for card in cards if card.startswith("gfx11") for word in (f"-Xarch_{card}", STEADY_CLOCK)]
    files = [source, *(["-c"] if parsed.compile_only else [])]
    files += ["-o", str(parsed.object_file.absolute())] if parsed.output or parsed.compile_only else []
    refusal = device.refusal or host.refusal
    outcome = Outcome(1, refusal) if refusal else attempt([*ready.words, *clocks, *files], workspace.root, HERE)
    outcome = translator.explained(device, outcome)
    facts = "".join(record.facts(prepared.unit, prepared.help, workspace.root) for prepared in (device, host))
    record.conclude(outcome._replace(said=facts + outcome.said), whole.source, program.translated_options)
    write_depfile(parsed, workspace.actual([*device.unit.files, *host.unit.files]))
