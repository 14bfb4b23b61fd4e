"""Reading build files, against what the real make and CMake say, and with what reading cannot settle."""

import json
import random
import shlex
import subprocess

import pytest

from tests.project.projects import project
from tests.toolchains import require_program
from viewer.compilers.commands.command import Descriptions
from viewer.model.errors import InputError
from viewer.project.builds import reading
from viewer.project.builds.descriptions import Builds, kinds
from viewer.project.builds.hosts.opencl import host_command
from viewer.project.files.tree import Tree

MAKEFILES = {
    "flavours": "A = $(B)\nC := $(B)\nB = 1\nB += 2\nD ?= 3\nD ?= 4\nall: ; nvcc -DA='$(A)' -DC=$(C) -DD=$(D) src/k.cu",
    "conditions": "M ?= b\nifeq ($(M),a)\nF = -DA\nelse ifeq '$(M)' 'b'\nF = -DB\nifndef X\nF += -DC\nendif\nelse\n"
    "F = -DE\nendif\napp: src/k.cu\n\t@nvcc $(F) \\\n\t  -DLAST $< -o $@ # comment",
    "functions": "S := $(wildcard src/*.cu)\nO = $(S:src/%.cu=o/%.o)\nd = -D$(1)=$(2)\napp: $(O)\no/%.o: src/%.cu\n"
    "\tnvcc $(foreach n,X Y,$(call d,$(n),$(words $(S)))) -DF=$(*F) $(if $(NO),-DNO,-DYES) -c $< -o $@",
    "own variables": (
        "F = -DALL\napp: F += -DAPP\napp: k.o\nk.o: F += -DOWN\nvpath %.cu src\n%.o: %.cu\n\tnvcc $(F) -c $<"
    ),
    "static pattern": (
        "include flags.mk\nO = k.o\nall: $(O)\n$(O): %.o: src/%.cu\n\tcd src && nvcc $(F) -c $(notdir $<)"
    ),
    "suffix rule": ".SUFFIXES: .cu\nall: src/k.o\n.cu.o:\n\tnvcc -DSUFFIX -c $<",
    "eval": "define rule\n$(1): src/k.cu\n\tnvcc -DN=$(1) $$<\nendef\n$(eval $(call rule,one))",
    "origins": "override A = 1\nA = 2\nB = 1\nundefine B\nC = $(EMPTY)\nifdef C\nF = -DC\nendif\n"
    "all: ; nvcc -DA=$(A) -DB=$(B) $(F) src/k.cu",
    "override for all targets": "override F += -DALL\nall: F += -DOWN\nall: ; nvcc $(F) src/k.cu",
    "recursion": "export F = -DOUTER\nall:\n\t$(MAKE) -C src G=-DGIVEN",
}
BESIDE = {"src/k.cu": "", "flags.mk": "F := -DINCLUDED", "src/Makefile": "G = -DOWN\nk: k.cu\n\tnvcc $(F) $(G) $<"}
CMAKE_FILES = {
    "inheritance": "add_library(a INTERFACE)\ntarget_compile_definitions(a INTERFACE A=1)\n"
    "add_library(b STATIC src/k.cpp)\ntarget_link_libraries(b PRIVATE a)\nadd_definitions(-DLATE)\n"
    'target_compile_options(b PRIVATE "SHELL:-D B")',
    "functions": 'function(make name)\ncmake_parse_arguments(P FAST "" DEFS ${ARGN})\nfile(GLOB_RECURSE s *k.cpp)\n'
    "add_executable(${name} ${s})\nforeach(d IN LISTS P_DEFS)\n"
    "target_compile_definitions(${name} PRIVATE ${d}_${P_FAST})\n"
    "endforeach()\nendfunction()\nmake(app FAST DEFS X Y)",
    "conditions": 'option(O "" ON)\nset(V 1.10)\nif(NOT O OR V VERSION_LESS 1.9)\nset(F -DA)\n'
    'elseif(V MATCHES "^1\\\\.(.*)")\nstring(APPEND CMAKE_CXX_FLAGS " -DM=${CMAKE_MATCH_1}")\nendif()\n'
    "add_library(b src/k.cpp)\nset(CMAKE_CXX_FLAGS_RELEASE -DR)",
    "generators": "add_library(b src/k.cpp)\ntarget_compile_options(b PRIVATE $<$<CONFIG:Debug>:-DD> "
    "$<$<AND:$<BOOL:on>,$<NOT:$<COMPILE_LANGUAGE:C>>>:-DX -DY>)\n"
    "set_property(SOURCE src/k.cpp APPEND PROPERTY COMPILE_DEFINITIONS S=2)",
    "scopes": """set_directory_properties(PROPERTIES COMPILE_DEFINITIONS DIRECTORY)
        add_definitions(-DKEPT -DGONE)
        remove_definitions(-DGONE)
        set(a 1)
        set(b 1 CACHE STRING "")
        unset(b CACHE)
        block(PROPAGATE c)
          set(a 2)
          set(c 2)
        endblock()
        foreach(a 3)
        endforeach()
        function(f)
          set(d 4)
          return(PROPAGATE d)
        endfunction()
        if(COMMAND f AND COMMAND target_sources AND NOT COMMAND g AND 1.5 GREATER 1.25 AND -1 LESS 0)
          f()
        endif()
        set(ENV{E} 5)
        set(list 7 9)
        list(INSERT list 1 8)
        list(REVERSE list)
        list(JOIN list "" joined)
        include(CMakeDependentOption)
        cmake_dependent_option(O "" ON "a;NOT c" OFF)
        cmake_dependent_option(Q "" ON "PROJECT_NAME STREQUAL \\"p\\"" OFF)
        string(REGEX MATCH "x([0-9]+)" whole x6)
        add_definitions(-DALL=${a}_${b}_${c}_${d}_$ENV{E}_${CMAKE_MATCH_1}_${joined}_${O}_${Q})
        add_library(b src/k.cpp)""",
}


def commands(folder, name="src/k.cu"):
    return Builds(Descriptions(), Tree(folder)).commands_for(folder / name)


def defines(command):
    return [flag.value for flag in command.flags if flag.option == "-D"]


def really(folder, *words):
    require_program(words[0])
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout


def defines_in(line):
    return [each[2:] for each in shlex.split(line.replace("-D ", "-D"), comments=True) if each.startswith("-D")]


@pytest.mark.parametrize("name", MAKEFILES)
def test_a_makefile_gives_the_defines_that_make_does(tmp_path, name):
    project(tmp_path, BESIDE | {"Makefile": MAKEFILES[name] + "\n"})
    (line,) = (each for each in really(tmp_path, "make", "-nB").replace("\\\n", "").split("\n") if "nvcc" in each)
    assert defines(commands(tmp_path)[0]) == defines_in(line) != []


@pytest.mark.parametrize("name", CMAKE_FILES)
def test_a_cmake_project_gives_the_defines_that_cmake_does(tmp_path, name):
    start = "cmake_minimum_required(VERSION 3.25)\nproject(p CXX)\n"
    folder = project(tmp_path / "p", {"src/k.cpp": "", "CMakeLists.txt": start + CMAKE_FILES[name]})
    really(folder, "cmake", "-B", "../b", "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-GNinja")
    (entry,) = json.loads((tmp_path / "b" / "compile_commands.json").read_text())
    expected = sorted(defines_in(entry["command"]))
    assert sorted(defines(commands(folder, "src/k.cpp")[0])) == expected
    (folder / "build").mkdir()
    for each in (tmp_path / "b").rglob("*.ninja"):
        project(folder, {f"build/{each.relative_to(tmp_path / 'b')}": each.read_bytes()})
    (left_behind,) = commands(folder, "src/k.cpp")
    assert (left_behind.basis, sorted(defines(left_behind))) == ("ninja", expected)


SETUP = """import os, glob, torch
from pathlib import Path
from torch.utils import cpp_extension
def flags(n):
    own = [f"-DN={n}", "-DM=%d" % (n + 1)] + ["-D" + each for each in "A B".split()]
    if torch.version.hip:
        own.append("-DAMD")
    if os.environ.get("DEBUG", "0") == "1":
        own += ["-DDEBUG"]
    if torch.cuda.get_device_capability()[0] >= 8:
        own.extend(["-DNEW"])
    return own
def build():
    return cpp_extension.load("k", glob.glob(str(Path(__file__).parent / "src" / "*.cu")), extra_cuda_cflags=flags(4))
open("ran", "w")
"""


def test_a_python_script_is_read_for_each_vendor_and_never_run(tmp_path):
    nvidia, amd = commands(project(tmp_path, {"src/k.cu": "", "ops.py": SETUP}))
    own = [[each for each in defines(command) if len(each) < 6] for command in (nvidia, amd)]
    assert own == [["N=4", "M=5", "A", "B", "NEW"], ["N=4", "M=5", "A", "B", "AMD", "NEW"]]
    assert ([each.value for each in nvidia.alternatives], (tmp_path / "ran").exists()) == (["NEW"], False)


def with_flags_in(name, code):
    if name == "setup.py":
        return f"from torch.utils import cpp_extension\n{code}\ncpp_extension.load('k', ['k.cu'], extra_cuda_cflags=F)"
    return f"project(p)\n{code}\nadd_library(k k.cu)\ntarget_compile_definitions(k PRIVATE ${{F}})"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("F = ['-DA=%i' % 3, '-DB=%(n).1f' % {'n': 2}]", ["A=3", "B=2.0"]),
        ("F = [f'-DA={255:#x}', '-DB={:.1f}f'.format(2)]", ["A=0xff", "B=2.0f"]),
        ("F = ['-DA={!s}'.format(8), '-DB={n}'.format(n='{}')]", ["A=8", "B={}"]),
        ("F = ['-DA']\nF += [{n: F for n, F in [(1, '-DB')]}[1]]", ["A", "B"]),
        ("F = []\ndef f():\n global F\n F = ['-DA']\nf()", ["A"]),
        ("F = ['-DB']\nfor each in []: pass\nelse: F.clear()", []),
        ("F = sorted(['-DA', '-DB'], reverse=True)[:1]", ["B"]),
    ],
)
def test_a_script_gives_the_defines_that_python_does(tmp_path, code, expected):
    command = commands(project(tmp_path, {"k.cu": "", "setup.py": with_flags_in("setup.py", code)}), "k.cu")[0]
    assert ([each for each in defines(command) if each[0] in "AB"], command.unknowns) == (expected, ())


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("setup.py", "F = ['-DA']\ndel F[0]"),
        ("setup.py", "F = ['-DA']\nF[0] = '-DB'"),
        ("setup.py", "F = []\nwhile not F: F.append('-DA')"),
        ("setup.py", "F = {'-DA'}\nF.add('-DB')"),
        ("setup.py", "F = []\nmatch 1:\n case 1: F = ['-DA']"),
        ("setup.py", "F = ['-D' + name()]"),
        ("setup.py", "F = ['-DA={0.tile}'.format(settings)]"),
        ("CMakeLists.txt", "set(F A B)\nlist(REMOVE_AT F 0)"),
        ("CMakeLists.txt", "set(F A)\nexecute_process(COMMAND x OUTPUT_VARIABLE F)"),
        ("CMakeLists.txt", "set(N A)\nforeach(n v IN ZIP_LISTS N N)\nset(F ${v})\nendforeach()"),
    ],
)
def test_what_a_reader_does_not_follow_is_a_doubt(tmp_path, name, code):
    command = commands(project(tmp_path, {"k.cu": "", name: with_flags_in(name, code)}), "k.cu")[0]
    assert command.unknowns or command.alternatives


def test_visual_studio_chooses_and_takes_its_folders_properties(tmp_path):
    text = """<Project><Choose><When Condition="'$(M)'=='0'"><PropertyGroup><N>1</N></PropertyGroup></When>
        <Otherwise><PropertyGroup><N>2</N></PropertyGroup></Otherwise></Choose>
        <ItemGroup><CudaCompile Include="k.cu"><Defines>M=$(M);N=$(N)</Defines></CudaCompile></ItemGroup></Project>"""
    above = "<Project><PropertyGroup><M>3</M></PropertyGroup></Project>"
    project(tmp_path, {"src/k.cu": "", "src/k.vcxproj": text, "Directory.Build.props": above})
    assert defines(commands(tmp_path)[0]) == ["M=3", "N=2"]


@pytest.mark.parametrize(
    ("options", "expected", "is_open"),
    [
        ("['-D', 'N=4']", ["N=4"], False),
        ("f'-DN={2 * n}'", ["N=8"], False),
        ("chosen()", [], True),
    ],
)
def test_a_python_hosts_options_for_an_opencl_file(tmp_path, options, expected, is_open):
    host = f"import pyopencl\nn = 4\npyopencl.Program(c, open('k.cl').read()).build({options})"
    command = host_command(Tree(project(tmp_path, {"k.cl": "", "host.py": host})), tmp_path / "k.cl")
    assert (defines(command), bool(command.unknowns)) == (expected, is_open)


def test_a_kernel_that_is_off_by_default_is_read_with_its_option_on(tmp_path):
    text = (
        'project(p)\noption(WITH_CUDA "" OFF)\nif(WITH_CUDA)\nadd_definitions(-DON)\nadd_library(k src/k.cu)\nendif()'
    )
    assert defines(commands(project(tmp_path, {"src/k.cu": "", "CMakeLists.txt": text}))[0]) == ["ON", "NDEBUG"]


@pytest.mark.parametrize(
    ("host", "sure", "open_ones"),
    [
        ('clBuildProgram(p, 1, &d, "-DA=1 -cl-mad-enable", 0, 0);', ["-DA=1", "-cl-mad-enable"], []),
        (
            'int n = 8;\nsprintf(o, "-DA=%d", n);\nif (fast)\n  strcat(o, " -DB");\nclBuildProgram(p, 1, &d, o, 0, 0);',
            ["-DA=8"],
            ["-DB=1"],
        ),
        ('sprintf(o, "-DA=%d", size());\nclBuildProgram(p, 1, &d, o, 0, 0);', [], ["-DA="]),
        ('const char *unused = "-DA=1";\nclBuildProgram(p, 1, &d, NULL, 0, 0);', [], []),
        (
            'clBuildProgram(p, 1, &d, "-DA=1", 0, 0);\nread("other.cl");\nclBuildProgram(q, 1, &d, "-DA=2", 0, 0);',
            ["-DA=1"],
            [],
        ),
    ],
)
def test_an_opencl_hosts_options(tmp_path, host, sure, open_ones):
    project(tmp_path, {"k.cl": "", "host.c": f'void f() {{\nread("k.cl");\n{host}\n}}'})
    command = host_command(Tree(tmp_path), tmp_path / "k.cl")
    assert [[flag.arguments[0] for flag in each] for each in (command.flags, command.alternatives)] == [sure, open_ones]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("Makefile", "ifdef X\n", "no endif"),
        ("Makefile", "A = $(A)\nall: ; $(A)", "levels deep"),
        ("Makefile", "A := x\n" + "A := $(A)$(A)\n" * 40, "limit"),
        ("Makefile", "include Makefile", "levels deep"),
        ("CMakeLists.txt", "project(p)\nif(A)\n", "has no end"),
        ("CMakeLists.txt", "project(p\n", "Expected"),
        ("CMakeLists.txt", "project(p)\nmacro(m)\nm()\nendmacro()\nm()", "levels deep"),
        ("setup.py", "import cpp_extension\nif (", "not valid Python"),
        ("setup.py", "import cpp_extension\na = 'x'\nfor n in range(99):\n    a += a", "limit"),
        ("setup.py", "import cpp_extension\nbreak", "not valid Python"),
        ("k.vcxproj", "<Project>", "not valid XML"),
        ("build.ninja", "include build.ninja", "levels deep"),
    ],
)
def test_a_broken_or_endless_description_is_named(tmp_path, name, text, cause):
    builds = Builds(Descriptions(), Tree(project(tmp_path, {"k.cu": "", name: text})))
    (command,) = builds.commands_for(tmp_path / "k.cu")
    assert (name in builds.problems[tmp_path / name], bool(command.unknowns)) == (True, True)
    assert cause in builds.problems[tmp_path / name]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_line_ends_do_not_matter(tmp_path, encoding):
    text = "# café\nF = -DA \\\n -DB\nall: src/k.cu\n\tnvcc $(F) $<\n".replace("\n", "\r\n")
    assert defines(commands(project(tmp_path, {"src/k.cu": "", "Makefile": text.encode(encoding)}))[0]) == ["A", "B"]


VCXPROJ = """<Project><PropertyGroup Condition="'$(Configuration)'=='Release'"><N>2</N></PropertyGroup><ItemGroup>
<CudaCompile Include="src\\k.cu"><Defines>N=$(N);%(Defines)</Defines>
<AdditionalOptions>-DA</AdditionalOptions></CudaCompile>
</ItemGroup></Project>"""
NINJA = "f = -DA\nrule cu\n  command = nvcc $f $own -c $in -o $out\nbuild k.o: cu src/k.cu | x\n  own = -DB$ -DC\n"


def test_damaged_descriptions_are_read_or_refused(tmp_path):
    project(tmp_path, BESIDE)
    texts = {"make": list(MAKEFILES.values()), "cmake": list(CMAKE_FILES.values()), "python": [SETUP]}
    texts |= {"visual_studio": [VCXPROJ], "ninja": [NINJA]}
    chance, outcomes = random.Random(1), set()
    for kind in (each for each in kinds() if each.basis in texts):
        for _ in range(400):
            text = chance.choice(texts[kind.basis])
            for _ in range(chance.randint(1, 3)):
                at, other = chance.randrange(len(text)), chance.randrange(len(text))
                text = (
                    text[:at] + text[other : other + chance.randint(0, 12)] + text[at + chance.randint(0, 12) :] or "x"
                )
            (path := tmp_path / "CMakeLists.txt").write_text(text)
            try:
                kind.read(reading.Reading(path, reading.Guess()))
                outcomes.add("read")
            except InputError:
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}
