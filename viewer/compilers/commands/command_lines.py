"""Compiler options as a build system, a build log or a host program writes them."""

import re
import shlex
import sys
from collections.abc import Iterable, Iterator

from viewer.compilers.commands.command import DIALECTS, Command
from viewer.compilers.commands.flags import Flag, split_flags
from viewer.model.errors import InputError

_ALIASES = {
    **{"--define-macro": "-D", "--undefine-macro": "-U", "--include-path": "-I", "--system-include": "-isystem"},
    **{"--pre-include": "-include", "--include": "-include", "--ptxas-options": "-Xptxas", "--x": "-x"},
    **{"--compiler-options": "-Xcompiler", "--output-file": "-o", "--generate-code": "-gencode"},
    **{"--gpu-architecture": "-arch", "--gpu-code": "-code", "--offload-arch": "-arch", "--amdgpu-target": "-arch"},
    **{"--cuda-gpu-arch": "-arch", "-mcpu": "-arch", "-dc": "-rdc=true", "--device-c": "-rdc=true"},
    **dict.fromkeys(("-lto", "--lto", "--dlink-time-opt"), "-dlto"),
    **dict.fromkeys(("--relocatable-device-code", "--rdc"), "-rdc"),
}
_WITH_A_VALUE = re.compile(
    r"-X[\w-]+|-mllvm|-[xo]|-M[FTQ]|-arch|-code|-gencode|-ccbin|--compiler-bindir|--?std|--?maxrregcount|--?rdc|--?fmad"
    r"|--?ftz|--?prec-\w+|--?threads|-t|--?default-stream|--?cudart|-target|--sysroot|-isysroot"
    r"|--dependency-\w+|--linker-options|--diag-suppress|--relocatable-device-code|-include-pch|--param"
    r"|--?dopt|--opt-level|--?(?:[df][ls]cm|(?:def|force)-(?:load|store)-cache|maxntid|minnctapersm|regUsageLevel)"
    r"|--register-usage-level|--?split-compile|--?(?:jump-table-density|jtd)|-Ofc|--Ofast-compile|--cudadevrt"
)
# They say where the output goes, or what kind it is, and never change the code.
_NOT_ABOUT_CODE = re.compile(
    r"-(?:[cSw]|o=.*|x=.*|M[MD]?D?|MP|M[FTQ]=.*|W(?!p,).*|l(?!ineinfo).+|L.+|f(?:PIC|PIE|pic|pie)|pedantic|pipe|pthread|m64|cubin|ptx)"
    r"|--?(?:compile|forward-unknown\S+|generate-dependencies\S*|dependency-\S+|f(?:color-)?diagnostics\S*)"
)
_TARGET = re.compile(r"(sm|compute|lto)_(\d+[af]?)|(gfx(?:\d+(?:-\d+)?-generic|[0-9a-f]+)(?::\w+[+-])*)")
_TARGET_OPTIONS = ("-arch", "-code", "-gencode")
_LIST_MEMBER = re.compile(r'(?:"[^"]*"|\\,|[^,])+')
_WITH_SLASHES = ("cl", "clang-cl")
_LAUNCHERS = re.compile(r"(?:.*[/\\])?(?:s?ccache|distcc|env|\w+=.*)(?:\.exe)?")


def split_words(text: str, windows: bool = False) -> list[str]:
    """As a shell would. For Windows, backslashes count only before a quote, and an apostrophe is no quote."""
    lexer = shlex.shlex(_with_plain_backslashes(text) if windows else text.replace("\\\n", " "), posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.quotes = True, "", '"' if windows else "'\""
    try:
        return list(lexer)
    except ValueError as error:
        raise InputError(f"{str(error).lower()} in the flags {text[:200]}") from error


def _with_plain_backslashes(text: str, kept: str = r'\\+"') -> str:
    return re.sub(rf"({kept})|\\", lambda found: found[1] or r"\\", text)


def typed_words(text: str) -> list[str]:
    """With a shell's quotes, and with Windows' paths as they are."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    if sys.platform == "win32" or re.search(r"\b[A-Za-z]:\\|\.\\\w", text):
        text = _with_plain_backslashes(text, kept=r"""\\+"|\\\n|'[^']*'""")
    return split_words(text)


def read_command(words: Iterable[str]) -> Command:
    """Its paths are as they were written."""
    options = list(_options(words))
    path = next((each.arguments[0] for each in options if not _LAUNCHERS.fullmatch(each.arguments[0])), "")
    program = re.split(r"[/\\]", path)[-1].lower().removesuffix(".exe").removesuffix(".bat")
    dialect = next((each for each in DIALECTS if re.fullmatch(each.programs, program)), None)
    flags, language, targets = list[Flag](), None, dict(_targets(options))
    for flag in options:
        option, _, value = flag.option.partition("=")
        if option == "-x":
            language = value
        elif program in _WITH_SLASHES and re.match("/[DUI].", flag.option):
            flags.append(Flag(f"-{flag.option[1]}", flag.option[2:]))
        elif flag.value and dialect and dialect.splits_lists:
            flags += (flag._replace(value=each.replace("\\,", ",")) for each in _LIST_MEMBER.findall(flag.value))
        elif option.startswith("-") and option not in _TARGET_OPTIONS and not _NOT_ABOUT_CODE.fullmatch(flag.option):
            flags.append(flag)
    if any("lto_" in each.option for each in options if each.option.startswith(_TARGET_OPTIONS)):
        flags += [Flag("-dlto")] if Flag("-dlto") not in flags else []
    return Command((*map(Flag, targets.values()), *flags), tuple(targets), program, dialect, language)


def _targets(options: list[Flag]) -> Iterator[tuple[str, str]]:
    """Each with the flag that builds for it alone. Machine code comes last, as a GPU takes that before PTX."""
    values = {
        name: ",".join(each.option for each in options if each.option.startswith(f"{name}="))
        for name in ("-arch", "-code")
    }
    generated = (each.option.removeprefix("-gencode=") for each in options if each.option.startswith("-gencode="))
    pairs = [each.partition("code=")[::2] for each in generated]
    pairs.append((values["-arch"], values["-code"]) if values["-code"] else ("", values["-arch"]))
    found = []
    for virtual, real in pairs:
        level = next((number for _, number, _ in _TARGET.findall(virtual) if number), None)
        for kind, number, gfx in _TARGET.findall(real):
            is_plain = level in (None, number) or kind == "compute"
            flag = (
                f"-arch={gfx.partition(':')[0] or f'sm_{number}'}"
                if is_plain
                else f"-gencode=arch=compute_{level},code=sm_{number}"
            )
            found.append((kind != "compute", gfx or f"sm_{number}", flag))
    return ((target, flag) for _, target, flag in sorted(found, key=lambda each: each[0]))


def _options(words: Iterable[str]) -> Iterator[Flag]:
    """Each option with its value, in one spelling. What nvcc passes on in lists is taken apart."""
    for flag in split_flags(_joined(words)):
        option, _, value = flag.option.partition("=")
        if option in ("-Xptxas", "-Xcicc"):
            yield from (Flag(f"{option}={each}") for each in _joined(re.split(r"[,\s]+", value)) if each)
        elif option in ("-Xcompiler", "-Xarch_device"):
            for passed in _options(re.sub(r"^/(?=[DUI])", "-", each.strip('"')) for each in re.split(r"[,\s]+", value)):
                if option == "-Xarch_device" or passed.value is not None or _NOT_ABOUT_CODE.fullmatch(passed.option):
                    yield passed
                elif passed.option:
                    yield Flag(f"-Xcompiler={passed.option}")
        else:
            yield flag


def _joined(words: Iterable[str]) -> Iterator[str]:
    remaining = iter(words)
    for word in remaining:
        option, equals, value = word.partition("=")
        option = _ALIASES.get(option, option)
        if not equals and _WITH_A_VALUE.fullmatch(option):
            yield f"{option}={next(remaining, '')}"
        else:
            yield option + equals + value


def typed_flags(text: str) -> tuple[str, ...]:
    """The user's own, so all that bears on the code stays. The GPU is chosen elsewhere."""
    flags: list[str] = []
    for flag in read_command(typed_words(text)).flags:
        option, _, value = flag.option.partition("=")
        if option in ("-mllvm", "-Xclang"):
            flags += (option, value)
        elif option not in _TARGET_OPTIONS:
            flags += flag.arguments
    return tuple(flags)
