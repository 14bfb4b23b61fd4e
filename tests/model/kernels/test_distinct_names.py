from hypothesis import given
from hypothesis import strategies as st

from viewer.exports.columns import kernel_columns
from viewer.exports.comparison import pair_labels
from viewer.model.bottlenecks.prospects import listing_of
from viewer.model.comparing.pairing import pair_kernels
from viewer.model.kernels.distinct_names import briefer_labels, distinct_names
from viewer.model.kernels.kernel import Kernel

FOR_EACH = "void lib::detail::for_each_kernel<lib::detail::policy_t<256, 2>, long, lib::wrapped<app::{}>>(long, char*)"


def test_instances_keep_the_argument_that_differs():
    functors = [f"{verb}_{field}" for verb in ("advect", "diffuse", "project") for field in "uvwp"]
    labels = distinct_names(map(FOR_EACH.format, functors))
    assert list(labels.values()) == [f"for_each_kernel<…{functor}…>" for functor in functors]


def test_a_number_that_tells_them_apart_comes_with_a_word():
    names = [FOR_EACH.replace("256", size).format(functor) for size, functor in (("64", "fill"), ("128", "scale"))]
    assert list(distinct_names(names).values()) == ["for_each_kernel<…64…fill…>", "for_each_kernel<…128…scale…>"]


def test_overloads_and_long_plain_names():
    long = "update_the_tendency_cache_in_the_file_called_microphysics_at_line_"
    assert list(distinct_names(["add(float*)", "add(int*)", "blur(int)", f"{long}7", f"{long}12"]).values()) == [
        *("add(…float…)", "add(…int…)", "blur"),
        *("update_the_tendency_cache…7", "update_the_tendency_cache…12"),
    ]


def test_a_difference_in_the_middle_of_a_long_word_is_kept():
    name = "attention_kernel_for_tiles_QkvOutPaged{}MaskVariableLengthQueryKeyValuePersistentContext"
    sliding, causal = distinct_names([name.format("Sliding"), name.format("Causal")]).values()
    assert "Sliding" in sliding and "Causal" in causal


def test_a_narrow_column_gets_only_the_arguments_that_differ():
    labels = ["fft<float, false, 5u, true>", "fft<float, false, 0u, true>", "pool<float>", "blur"]
    assert briefer_labels(labels) == {labels[0]: "fft<…5u…>", labels[1]: "fft<…0u…>"}


def test_nsight_computes_half_of_an_unnamed_namespace_is_no_bracket():
    name = "void unnamed>::apply<4, unnamed>::scale(Iterator &)::[lambda() (instance 1)], std::array<char *, 2>>(int)"
    assert distinct_names([name]) == {name: "apply<…>"}


_pieces = st.sampled_from(["a", "b_" * 20, "<", ">", "(", ")", "::", ", ", " ", "1", "…", " [1]", "void "])


@given(st.lists(st.lists(_pieces, max_size=12).map("".join), max_size=10))
def test_different_names_never_share_a_label_whatever_their_order(names):
    labels = distinct_names(names)
    assert len(set(labels.values())) == len(set(names))
    assert distinct_names(reversed(names)) == labels


def test_every_table_tells_twins_apart_by_the_same_files():
    places = [("scan", "a/k.cl"), ("scan", "b/k.cl"), ("scan", "b/own.cl"), ("sum", "a/k.cl"), ("sum", None)]
    kernels = [Kernel(name=name, source_path=path) for name, path in places]
    titles, rows = kernel_columns(listing_of(kernels))
    assert [row[titles.index("File")] for row in rows] == ["a/k.cl", "b/k.cl", "own.cl", "", ""]
    labels = pair_labels(pair_kernels([], kernels))
    assert [labels[each] for each in places] == ["scan in a/k.cl", "scan in b/k.cl", "scan in own.cl", "sum", "sum"]
