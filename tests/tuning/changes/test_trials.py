"""Each kind of advice, applied for real, gives the waves that it promised. So does each way to pin."""

import pytest

from tests.languages import advice, fusion_advice, pin
from tests.tuning.sources import EXAMPLES, kernel_of, request_for, two_kernels, waves
from viewer.compilers.inputs.source_text import source_text
from viewer.model.advice.pin import reachable_waves
from viewer.model.errors import InputError
from viewer.tuning.changes.change import with_first_statements
from viewer.tuning.changes.trials import confirm_pin, run_trial, trial_request


def trial_about(kernel, words):
    return next(item.trial for item in advice(kernel) if words in item.text)


def edited(request, old, new):
    text = source_text(request)
    assert old in text
    return request.with_text(text.replace(old, new))


@pytest.mark.parametrize("device", ["gfx906", "gfx942", "gfx1030"])
def test_a_cap_on_opencl_tried_and_pasted(device):
    request = request_for(EXAMPLES / "register_limit.cl", device)
    kernel = kernel_of(request)
    trial = trial_about(kernel, "Cap VGPRs")
    pasted = kernel_of(edited(request, "__kernel", f"__kernel {trial.snippet}"))
    assert waves(kernel) < trial.waves_per_cu == waves(run_trial(request, kernel, trial)) == waves(pasted)


@pytest.mark.parametrize(
    ("device", "attribute"), [("gfx942", ""), ("sm_86", ""), ("sm_86", "__launch_bounds__(128 * 2)")]
)
def test_a_cap_on_hip_and_cuda_tried_and_pasted(device, attribute):
    request = two_kernels(device, attribute)
    kernel = kernel_of(request, "powers")
    trial = trial_about(kernel, "Cap ")
    pasted = kernel_of(two_kernels(device, trial.snippet), "powers")
    assert waves(kernel) < trial.waves_per_cu == waves(run_trial(request, kernel, trial)) == waves(pasted)
    assert kernel_of(trial_request(request, kernel, trial), "pick").max_registers is None


def test_the_cap_that_lets_a_block_launch():
    request = request_for(EXAMPLES / "cannot_launch.cu", "sm_86")
    kernel = kernel_of(request, group_size=1024)
    (item,) = advice(kernel)
    assert (waves(kernel), waves(run_trial(request, kernel, item.trial)), item.trial.waves_per_cu) == (0, 32, 32)


def test_declaring_the_group_size_ends_the_spills():
    request = two_kernels("gfx906")
    kernel = kernel_of(request, "powers")
    trial = trial_about(kernel, "Declare groups of 256")
    for rebuilt in (run_trial(request, kernel, trial), kernel_of(two_kernels("gfx906", trial.snippet), "powers")):
        assert kernel.spills > rebuilt.spills == 0
        assert waves(rebuilt) == trial.waves_per_cu


@pytest.mark.parametrize(
    ("device", "attribute", "options"),
    [
        ("gfx906", "__launch_bounds__(256)", {"max_registers": 70}),
        ("gfx942", "__attribute__((amdgpu_num_vgpr(32)))", {}),
        ("sm_86", "", {"max_registers": 56}),
        ("sm_86", "__launch_bounds__(256, 4)", {}),
    ],
)
def test_raising_a_cap_that_spills(device, attribute, options):
    request = two_kernels(device, attribute, **options)
    kernel = kernel_of(request, "powers")
    trials = [item.trial for item in advice(kernel) if item.action.startswith("Allow ")]
    results = [run_trial(request, kernel, trial) for trial in trials]
    assert [waves(each) for each in results] == [trial.waves_per_cu for trial in trials]
    assert all(each.spills < kernel.spills for each in results) and results[-1].spills == 0


def test_moving_an_array_to_lds():
    path = EXAMPLES / "scratch_array.cl"
    kernel = kernel_of(request_for(path, "gfx906"), group_size=64)
    trial = trial_about(kernel, "arrays to LDS")
    moved = kernel_of(request_for(path, "gfx906", defines=("IN_LDS",)), group_size=64)
    assert trial_request(request_for(path, "gfx906"), kernel, trial) is None
    assert (moved.scratch, waves(moved)) == (0, trial.waves_per_cu)


def test_unrolling_keeps_an_array_in_registers():
    request = request_for(EXAMPLES / "register_limit.cl", "gfx906", defines=("TAPS=100",))
    kernel = kernel_of(edited(request, "#pragma unroll", "#pragma nounroll"))
    trial = trial_about(kernel, "#pragma unroll")
    unrolled = kernel_of(request)
    assert kernel.scratch >= 400
    assert (unrolled.scratch, waves(unrolled)) == (0, trial.waves_per_cu)


def test_trimming_lds_that_is_just_over_a_step():
    request = edited(request_for(EXAMPLES / "hold_down.cl", "gfx942"), "tile[16][17]", "tile[64][65]")
    request = edited(request, "__local float", "__local volatile float")
    trial = trial_about(kernel_of(request), "those 256 bytes")
    assert waves(kernel_of(edited(request, "[65]", "[64]"))) == trial.waves_per_cu == 16


def test_a_required_group_of_five_is_declared_anew():
    request = request_for(EXAMPLES / "register_limit.cl", "gfx906")
    request = edited(request, "__kernel", "__kernel __attribute__((reqd_work_group_size(5, 1, 1)))")
    kernel = kernel_of(request, group_size=5)
    trial = trial_about(kernel, "lanes idle")
    rebuilt = run_trial(request, kernel, trial)
    assert (rebuilt.group_size, waves(rebuilt)) == (64, trial.waves_per_cu)


def test_a_cap_gives_a_fused_kernel_the_waves_of_its_parts():
    request = request_for(EXAMPLES / "fusion.cl", "gfx906")
    *parts, fused = (kernel_of(request, name) for name in ("smooth", "envelope", "smooth_envelope"))
    trial = fusion_advice(parts, fused).trial
    assert waves(fused) < waves(run_trial(request, fused, trial)) == trial.waves_per_cu == waves(parts[0])


def test_an_sgpr_cap_pasted():
    text = """__kernel void weigh(__constant float *weights, __global float *values, int length) {
        for (int t = 0; t < length; t++)
    #pragma unroll
            for (int i = 0; i < 64; i++) values[t * 256 + get_local_id(0)] *= weights[i];
    }"""
    request = request_for("weigh.cl", "gfx906", text)
    kernel = kernel_of(request)
    trial = trial_about(kernel, "SGPRs at")
    assert (
        waves(kernel) < waves(kernel_of(edited(request, "__kernel", f"__kernel {trial.snippet}"))) == trial.waves_per_cu
    )


def test_the_bound_that_pads_a_kernel_is_named():
    plain = request_for(EXAMPLES / "hold_down.cl", "gfx942")
    padded = kernel_of(edited(plain, "__kernel", "__kernel __attribute__((amdgpu_waves_per_eu(2, 2)))"))
    assert trial_about(padded, "Remove the upper bound").waves_per_cu == waves(kernel_of(plain)) == 32


@pytest.mark.parametrize("device", ["gfx906", "gfx942", "gfx1100"])
def test_every_pin_holds_by_its_snippet_and_by_its_attribute(device):
    request = request_for(EXAMPLES / "hold_down.cl", device)
    kernel = kernel_of(request)
    pins = [pin(kernel, count) for count in list(reachable_waves(kernel))[1:]]
    for held in pins[::2]:
        padded = confirm_pin(request, kernel, held)
        assert (padded.lds, waves(padded)) == (kernel.lds + held.extra_lds, held.waves_per_cu)
    with_attribute = [held for held in pins if held.attribute]
    assert with_attribute
    for held in with_attribute:
        assert waves(kernel_of(edited(request, "__kernel", f"__kernel {held.attribute}"))) == held.waves_per_cu


def test_on_gfx6_the_snippet_comes_with_the_waves_that_llvm_pads_it_down_to():
    request = request_for(EXAMPLES / "hold_down.cl", "gfx600")
    kernel = kernel_of(request)
    held = pin(kernel, 32)
    assert f"only {waves(confirm_pin(request, kernel, held))} waves" in held.notes[0]


@pytest.mark.parametrize("device", ["gfx942", "sm_86"])
def test_a_pin_reaches_one_template_kernel_only(device):
    request = two_kernels(device, "/* pick() { */")
    kernel = kernel_of(request, "pick")
    held = pin(kernel, 16, request.language)
    assert waves(confirm_pin(request, kernel, held)) == held.waves_per_cu < waves(kernel)
    assert kernel_of(with_first_statements(request, kernel, held.snippet), "powers").lds == 0


def test_a_pin_in_ptx():
    ptx = """.version 8.0\n.target sm_86\n.address_size 64
    .visible .entry fill(.param .u64 out)
    { .reg .u64 %to; ld.param.u64 %to, [out]; st.global.u32 [%to], 1; ret; }"""
    request = request_for("fill.ptx", "sm_86", ptx)
    kernel = kernel_of(request)
    assert waves(confirm_pin(request, kernel, pin(kernel, 24, request.language))) == 24


def test_a_kernel_from_a_macro_cannot_be_padded_and_says_so():
    text = "#define MAKE(name) __kernel void name(__global int *out) { *out = 1; }\nMAKE(fill)\n"
    request = request_for("macro.cl", "gfx942", text)
    kernel = kernel_of(request)
    with pytest.raises(InputError, match="fill is not written out"):
        confirm_pin(request, kernel, pin(kernel, 8))
