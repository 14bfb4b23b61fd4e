"""The JSON of rocprof, which is a Chrome trace, and of rocprofv3."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from math import prod
from typing import Annotated

import msgspec

from viewer.model.kernels.kernel import Dispatch
from viewer.readers.input_file import WHOLE_FILE_LIMIT, InputFile, Progress
from viewer.readers.rocm.dispatch_file import LARGEST_GROUP, LIMITS, DispatchFile, Shape
from viewer.readers.rocm.gpus import MOST_CUS, Agent, Gpu, agent_label, credible_clock, gpu_of
from viewer.readers.rocm.layout import ROCPROF, ROCPROF_V3
from viewer.readers.rocm.parts import unpacked
from viewer.readers.tally import KEPT_IN_ALL, KEPT_PER_KERNEL

_Registers = Annotated[int, msgspec.Meta(ge=0, le=LIMITS["vgprs"])]
_Lds = Annotated[int, msgspec.Meta(ge=0, le=LIMITS["lds"])]
_Scratch = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_Group = Annotated[int, msgspec.Meta(ge=1, le=LARGEST_GROUP)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
_Extent = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]

# rocprof escapes nothing in the API calls that it lists, so only the kernels' arguments are decoded.
_ARGUMENTS = re.compile(r'"args"\s*+:\s*+(\{(?:[^{}"]++|"(?:[^"\\\n]++|\\.)*+")*+\})')
_AGENT_FIELD = re.compile(r'"Agent(\d{1,4})\.(?:MarketingName\.)?(Name|Node|ComputeUnit)"\s*+:\s*+"(\w{1,40})"')
_GPU_TYPE = 2


class _Arguments(msgspec.Struct):
    name: str = msgspec.field(name="KernelName")
    wgr: _Group
    gpu: int | None = msgspec.field(default=None, name="gpu-id")
    grd: _Count | None = None
    lds: _Lds | None = None
    scr: _Scratch | None = None
    vgpr: _Registers | None = None
    arch_vgpr: _Registers | None = None
    accum_vgpr: _Registers | None = None
    sgpr: _Registers | None = None
    wave_size: int | None = None
    duration: int | None = msgspec.field(default=None, name="DurationNs")


class _Handle(msgspec.Struct, frozen=True, gc=False):
    handle: int


class _Sizes(msgspec.Struct, frozen=True, gc=False):
    x: _Extent
    y: _Extent
    z: _Extent


class _Info(msgspec.Struct, gc=False):
    agent_id: _Handle
    kernel_id: int
    workgroup_size: _Sizes
    grid_size: _Sizes
    group_segment_size: _Lds | None = None
    private_segment_size: _Scratch | None = None
    dispatch_id: _Count = 0


class _Dispatch(msgspec.Struct, gc=False):
    dispatch_info: _Info
    start_timestamp: _Count = 0
    end_timestamp: _Count = 0


class _Reading(msgspec.Struct, gc=False):
    counter_id: _Handle
    value: float | None = None


class _Counted(msgspec.Struct, gc=False):
    dispatch_data: _Dispatch
    records: list[_Reading] = []


class _Counter(msgspec.Struct):
    id: _Handle
    name: str = ""


class _Callbacks(msgspec.Struct):
    counter_collection: list[_Counted] = []


class _Traced(msgspec.Struct):
    kernel_dispatch: list[_Dispatch] = []


class _Symbol(msgspec.Struct):
    kernel_id: int
    kernel_name: str
    group_segment_size: _Lds | None = None
    arch_vgpr_count: _Registers | None = None
    accum_vgpr_count: _Registers | None = None
    sgpr_count: _Registers | None = None


class _Agent(msgspec.Struct):
    id: _Handle
    type: int = 0
    name: str = ""
    product_name: str = ""
    logical_node_id: int = 0
    cu_count: Annotated[int, msgspec.Meta(ge=0, le=MOST_CUS)] = 0
    num_xcc: int = 0
    max_engine_clk_fcompute: int = 0


class _Process(msgspec.Struct):
    agents: list[_Agent] = []
    counters: list[_Counter] = []
    kernel_symbols: list[_Symbol] = []
    buffer_records: _Traced = msgspec.field(default_factory=_Traced)
    callback_records: _Callbacks = msgspec.field(default_factory=_Callbacks)


class _Output(msgspec.Struct):
    processes: list[_Process] = msgspec.field(name="rocprofiler-sdk-tool")


_Launch = tuple[Shape, Dispatch, int | None]  # and its work-groups


def read_timeline(file: InputFile, progress: Progress) -> DispatchFile:
    text = _text(file)
    dispatch_file = _dispatch_file(file, ROCPROF, _timeline_launches(file, text, progress))
    dispatch_file.lds_is_rounded, dispatch_file.counts_are_old = True, '"arch_vgpr"' not in text
    if not text.rstrip().endswith("}") or text.count('"wgr"') > sum(
        each.dispatches for each in dispatch_file.shapes.values()
    ):
        dispatch_file.warnings.append(
            f"{file.path.name} is cut off or damaged. Only its complete dispatches were read."
        )
    return dispatch_file


def read_v3_json(file: InputFile, progress: Progress) -> DispatchFile:
    try:
        output = msgspec.json.decode(_text(file), type=_Output)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise file.error(f"is not complete rocprofv3 JSON: {error}") from error
    progress(0.5)
    dispatch_file = _dispatch_file(
        file, ROCPROF_V3, (each for process in output.processes for each in _v3_launches(file, process))
    )
    symbols = (symbol for process in output.processes for symbol in process.kernel_symbols)
    dispatch_file.loaded_counts = {(symbol.arch_vgpr_count, symbol.accum_vgpr_count) for symbol in symbols}
    return dispatch_file


def _text(file: InputFile) -> str:
    with unpacked(file).open_text() as stream:
        text = stream.read(WHOLE_FILE_LIMIT + 1)
    if len(text) > WHOLE_FILE_LIMIT:
        raise file.error(f"is over the limit of {WHOLE_FILE_LIMIT >> 20} MiB for JSON; open the run's CSV or database")
    return text


def _dispatch_file(file: InputFile, tool: str, launches: Iterator[_Launch]) -> DispatchFile:
    kept: dict[Shape, list[Dispatch]] = {}
    dispatch_file = DispatchFile(file=file, tool=tool, launches=partial(_first, kept))
    for count, (shape, dispatch, groups) in enumerate(launches):
        dispatch_file.totals(shape).add(1, dispatch.time_ns is not None, dispatch.time_ns, groups, groups)
        for title, value in dispatch.counters.items():
            dispatch_file.totals(shape).add_reading(title, value, dispatch.time_ns)
        listed = kept.setdefault(shape, [])
        if not listed or (count < KEPT_IN_ALL and len(listed) < KEPT_PER_KERNEL):
            listed.append(dispatch)
    return dispatch_file


def _first(kept: dict[Shape, list[Dispatch]], shape: Shape, limit: int) -> Sequence[Dispatch]:
    return kept[shape][:limit]


def _timeline_launches(file: InputFile, text: str, progress: Progress) -> Iterator[_Launch]:
    agents, decoder = _timeline_agents(text), msgspec.json.Decoder(_Arguments, strict=False)
    gpus: dict[str | None, Gpu | None] = {}
    for order, found in enumerate(each for each in _ARGUMENTS.finditer(text) if '"wgr"' in each[1]):
        if order % 2000 == 0:
            progress(found.start() / len(text))
        try:
            args = decoder.decode(found[1])
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise file.error(f"dispatch {order + 1}: {error}") from error
        agent = agent_label(None if args.gpu is None else str(args.gpu), "GPU")
        if agent not in gpus:
            gpus[agent] = gpu_of(agent, agents)
        vgprs = args.vgpr if args.arch_vgpr is None else args.arch_vgpr
        amounts = (args.lds, args.scr, vgprs, args.accum_vgpr, args.sgpr, args.wave_size)
        time_ns = args.duration if args.duration and 0 < args.duration < 2**62 else None
        groups = args.grd and -(-args.grd // args.wgr)
        yield Shape(args.name, agent, args.wgr, *amounts, gpu=gpus[agent]), Dispatch(order, time_ns, args.grd), groups


def _timeline_agents(text: str) -> list[Agent]:
    """From rocminfo's output, which rocprof flattens into the trace's end."""
    listed: dict[int, dict[str, str]] = {}
    for number, key, value in _AGENT_FIELD.findall(text, max(0, text.rfind('"otherData"'))):
        listed.setdefault(int(number), {}).setdefault(key, value)

    def figure(values: dict[str, str], key: str) -> int | None:
        value = values.get(key, "")
        return int(value) if value.isdecimal() and int(value) <= MOST_CUS else None

    return [
        Agent(Gpu(values["Name"], cus=figure(values, "ComputeUnit")), figure(values, "Node"))
        for _, values in sorted(listed.items())
        if values.get("Name", "").startswith("gfx")
    ]


def _v3_launches(file: InputFile, process: _Process) -> Iterator[_Launch]:
    symbols = {symbol.kernel_id: symbol for symbol in process.kernel_symbols}
    agents = {agent.id: agent for agent in process.agents if agent.type == _GPU_TYPE and agent.name}
    counted = (each.dispatch_data for each in process.callback_records.counter_collection)
    counters = _v3_counters(process)
    for dispatch in process.buffer_records.kernel_dispatch or counted:
        info = dispatch.dispatch_info
        group, grid = (msgspec.structs.astuple(sizes) for sizes in (info.workgroup_size, info.grid_size))
        symbol, agent = symbols.get(info.kernel_id), agents.get(info.agent_id)
        if symbol is None or not 0 < prod(group) <= LARGEST_GROUP or prod(grid) >= 2**62:
            raise file.error(f"dispatch {info.dispatch_id} has no kernel symbol, or sizes that no GPU takes")
        shape = Shape(
            name=symbol.kernel_name,
            agent=f"Agent {agent.logical_node_id}" if agent else None,
            group=prod(group),
            lds=info.group_segment_size,
            scratch=info.private_segment_size,
            vgprs=symbol.arch_vgpr_count,
            accum=symbol.accum_vgpr_count,
            sgprs=symbol.sgpr_count,
            wave=None,
            static_lds=symbol.group_segment_size,
            gpu=_v3_gpu(agent) if agent else None,
        )
        took = dispatch.end_timestamp - dispatch.start_timestamp
        groups = prod(-(-threads // size) for threads, size in zip(grid, group, strict=True))
        values = counters.get(info.dispatch_id, {})
        yield shape, Dispatch(info.dispatch_id, took if took > 0 else None, prod(grid) or None, values), groups


def _v3_gpu(agent: _Agent) -> Gpu:
    clock = credible_clock(agent.max_engine_clk_fcompute)
    return Gpu(agent.name, agent.product_name, agent.cu_count or None, agent.num_xcc or None, clock)


def _v3_counters(process: _Process) -> dict[int, dict[str, float]]:
    """By dispatch. A counter has a record for each hardware block that counts it."""
    names = {counter.id: counter.name for counter in process.counters}
    found: dict[int, dict[str, float]] = {}
    for each in process.callback_records.counter_collection:
        values = found.setdefault(each.dispatch_data.dispatch_info.dispatch_id, {})
        for reading in each.records:
            if reading.value is not None and (name := names.get(reading.counter_id)):
                values[name] = values.get(name, 0) + reading.value
    return found
