"""The errors that ROCm's users meet most: what causes each, and the change that AMD's tools accept."""

import re
from dataclasses import dataclass

from gfxforge.matrix import Architecture


@dataclass(frozen=True)
class Advice:
    # Matched against the error's message, and then on a line of its own the project's code, and then the notes.
    pattern: str
    text: str
    # Whether it is about AMD's tools alone: the CUDA layer does not have the difference.
    stock_only: bool = True


_HALF = r"'(?:const )?(?:__half2?|half2?)\b"
_NUMBER = r"'(?:const )?(?:float|double|int)'"
_GUARD = "#ifndef USE_ROCM"
COMPILERS = (
    Advice(
        r"mask must be a 64-bit integer",
        "AMD's compiler refuses a 32-bit mask, as a wavefront may have 64 lanes.\n"
        "Under `#ifdef USE_ROCM` drop the mask and `_sync`, or pass ~0ull if all 64 lanes take part.\n"
        "Code that counts on warps of 32 also needs a width of 32 in each shuffle.",
    ),
    Advice(
        rf"\A.*(?:invalid operands|no viable overloaded|use of overloaded operator|no match for 'operator).*{_HALF}",
        "PyTorch compiles with -D__HIP_NO_HALF_OPERATORS__, and -U__CUDA_NO_HALF_OPERATORS__ does not undo it.\n"
        "Call __hadd, __hmul and their like, or add -U__HIP_NO_HALF_OPERATORS__ to the `nvcc` flags.",
    ),
    Advice(
        rf"\A.*(?:conver|cast|no matching constructor).*{_HALF}"
        rf"|no known conversion from (?:{_HALF}[^\n]* to {_NUMBER}|{_NUMBER} to {_HALF})",
        "PyTorch compiles with -D__HIP_NO_HALF_CONVERSIONS__, and -U__CUDA_NO_HALF_CONVERSIONS__ does not undo it.\n"
        "Call __half2float and __float2half, or add -U__HIP_NO_HALF_CONVERSIONS__ to the `nvcc` flags.",
    ),
    Advice(
        r"\A.*(?:(?:operator '.+' is ambiguous|ambiguous overload|redefinition of 'operator).*"
        r"(?:HIP_vector_type|'(?:float|double|u?int)[234]'))",
        f"HIP's vector types have operators of their own, where CUDA's have none. Put the project's under {_GUARD}.",
    ),
    Advice(
        r"\A.*(?:invalid (?:in|out)put constraint|invalid % escape|invalid instruction|unknown directive"
        r"|couldn't allocate \w+ reg\w* for constraint|invalid operand for inline asm|unknown register name)",
        f"Inline PTX is for NVIDIA's compiler. Put it under {_GUARD}, with plain C++ or a HIP intrinsic in the #else.",
    ),
    Advice(
        r"\A.*'(?:__)?nv_(?:bfloat16|fp8)\w*'",
        "hipify does not rename this type. Under `#ifdef USE_ROCM` include <hip/hip_bf16.h> or <hip/hip_fp8.h>,\n"
        "and make it an alias of HIP's, such as `using nv_bfloat16 = __hip_bfloat16;`.",
    ),
    Advice(
        r"\A.*no matching function for call to 'hipFunc(?:Set|Get)Attributes?'",
        "HIP takes the kernel as a pointer only. Cast it with reinterpret_cast<const void *>(kernel).",
    ),
    Advice(
        r"\A.*(?:device_launch_parameters|device_functions|math_constants|cuda_profiler_api|vector_types)\.h",
        f"ROCm has no such header, and hip_runtime.h declares most of what it does. Put the #include under {_GUARD}.",
    ),
    Advice(
        r"\A.*(?:cooperative_groups/\w+\.h|'\w+' in namespace 'cooperative_groups)",
        f"HIP's cooperative groups lack this part. Put it under {_GUARD}, with the tile's shuffles in the #else.",
    ),
    Advice(
        r"\A.*\b(?:mma\.h|nvcuda)\b",
        f"ROCm has rocWMMA in place of nvcuda::wmma. Put this under {_GUARD}, with that or plain C++ in the #else.",
    ),
    Advice(
        r"\A.*(?:'?cuda/(?:std/)?\w+(?:' file not found|: No such file)|undeclared identifier 'cuda')",
        f"ROCm has no libcu++. Put this under {_GUARD}, and use the standard library or HIP's atomics in the #else.",
    ),
    Advice(
        r"\A.*(?:'?\S*cu(?:da|blas)\w*\.h(?:' file not found|: No such file))",
        "PyTorch's hipify renames only the headers that it knows, and only in a CUDAExtension's files.\n"
        f"Build the file in a CUDAExtension, or put the #include under {_GUARD} with HIP's beside it.",
    ),
    Advice(
        r"\A.*(?:unknown argument|unsupported option|unrecognized command-line option|unknown warning option"
        r"|no such file or directory: '(?:arch=|-))",
        "That is an option of nvcc's, and PyTorch hands it to hipcc as it is.\n"
        "In setup.py, give such options only where `torch.version.hip` is None.",
    ),
    Advice(
        r"\A.*(?:unable to find library|cannot find) -l(?:cu|nv)\w+",
        "That is one of NVIDIA's libraries. In setup.py, link it only where `torch.version.hip` is None.",
    ),
    Advice(
        r"\A.*(?:cannot be narrowed|Wc\+\+11-narrowing)",
        "nvcc lets this narrowing pass, and clang does not. Add a static_cast.",
    ),
    Advice(
        r"\A.*(?:(?:use|missing) 'template' keyword|missing 'typename')",
        "nvcc lets this pass, and clang does not. Add the keyword, which both accept.",
    ),
    Advice(
        r"\A.*(?:undeclared identifier|unknown type name) '(?:__\w+|cu(?:da)?[A-Z]\w+|CU\w+)'",
        f"If that is a name of CUDA's, HIP lacks it or hipify does not rename it. Put it under {_GUARD},\n"
        "with HIP's function or plain C++ in the #else.",
    ),
    Advice(
        r"\A.*(?:warpSize.*constant expression|constant expression.*\n.*\bwarpSize\b)",
        "warpSize is no constant, as it differs between cards. Use a template argument, or __GFX9__ in device code.",
        stock_only=False,
    ),
    Advice(
        r"\A.*local memory \(\d+\) exceeds limit",
        "A workgroup has {lds} KiB of shared memory (LDS) on {card}. Make the __shared__ arrays or the tile smaller.",
        stock_only=False,
    ),
    Advice(
        r"\A.*(?:Cannot select|needs target feature|not supported on).*wmma|\A.*wmma.*needs target feature",
        "{card} lacks this form of WMMA. RDNA 3 (__GFX11__) and 4 (__GFX12__) each have their own: RDNA 4's end in\n"
        "_gfx12 and take operands half as long. Instinct cards have MFMA instead. Choose by those macros.",
        stock_only=False,
    ),
    Advice(
        r"\A.*(?:Cannot select|needs target feature|Illegal instruction detected|instruction not supported)",
        "{card} lacks this instruction. Use it only under the macro of the cards that have it, such as __gfx942__ or\n"
        "__GFX9__, with a portable path beside it.",
        stock_only=False,
    ),
)
TRITON = (
    Advice(
        r"out of resource: shared memory",
        "A workgroup has {lds} KiB of shared memory (LDS) on {card}, which is less than on NVIDIA's large cards.\n"
        "Where `torch.version.hip` is set, lower num_stages to 1 or 2, or the block sizes.",
    ),
    Advice(
        r"out of resource: threads",
        "A warp has {lanes} lanes on {card}, and a workgroup at most 1024. Lower num_warps.",
    ),
    Advice(
        r"type fp8\w+ not supported in this architecture",
        "{card} has other FP8 formats than NVIDIA's cards, or none. Choose by the card: gfx942 has float8_e4m3fnuz.",
    ),
    Advice(
        r"input_precision must be one of",
        '{card} lacks this precision of tl.dot. Where `torch.version.hip` is set, use input_precision="ieee".',
    ),
    Advice(
        r"Keyword argument (?:maxnreg|launch_pdl|ptx_\w+) was specified but unrecognised"
        r"|num_ctas > 1 not supported",
        "That launch option is for NVIDIA's back end. Pass it only where `torch.version.hip` is None.",
    ),
    Advice(
        r"CUDA __nv_\w+ device function",
        "That is NVIDIA's libdevice. `from triton.language.extra import libdevice` gives each card its own.",
    ),
    Advice(
        r"couldn't allocate \w+ reg\w* for constraint|<inline asm>:\d+|invalid operand for inline asm",
        "tl.inline_asm_elementwise holds PTX here. Where `torch.version.hip` is set, use Triton's own operators.",
    ),
)


def for_compiler(text: str, architecture: Architecture, stock: bool) -> str:
    return _first([advice for advice in COMPILERS if stock or not advice.stock_only], text, architecture)


def is_about_amds_tools(text: str) -> bool:
    return any(advice.stock_only and advice.text == text for advice in COMPILERS)


def for_triton(text: str, architecture: Architecture) -> tuple[str, str] | None:
    """The line of `text` that says what went wrong, and what to do."""
    lines = ((line, _first(list(TRITON), line, architecture)) for line in text.splitlines() if line[:1] != " ")
    return next(((line.removeprefix("E ").strip(), fix) for line, fix in lines if fix), None)


def _first(table: list[Advice], text: str, architecture: Architecture) -> str:
    facts = {"card": architecture.name, "lds": architecture.lds_bytes // 1024, "lanes": architecture.wavefront}
    return next((advice.text.format(**facts) for advice in table if re.search(advice.pattern, text)), "")
