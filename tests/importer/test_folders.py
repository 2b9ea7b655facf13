"""Which graph and which values a path leads to. Other weights never stand in for lost ones."""

import shutil

import pytest

import tfgrads
from tests.importer.stored import session, variable

NAMES = {"input_names": "x", "output_names": "y"}
DATA = ".data-00000-of-00001"


@pytest.fixture(scope="module")
def saved(tf, tmp_path_factory):
    """`y = w * x` with the weights 1 and 2, and another model with a variable of the same name."""
    folder, v1 = tmp_path_factory.mktemp("saved"), tf.compat.v1
    for name, op, weight in (
        ("1", tf.multiply, 1.0),
        ("2", tf.multiply, 2.0),
        ("add", tf.add, 5.0),
    ):
        with session(tf) as opened:
            op(v1.placeholder(tf.float32, [], "x"), variable(tf, "w", weight), "y")
            opened.run(v1.global_variables_initializer())
            (saver := v1.train.Saver()).save(opened, str(folder / name))
            if name == "1":
                saver.export_meta_graph(str(folder / "1.text"), as_text=True)
                tf.io.write_graph(opened.graph_def, str(folder), "1.graph", as_text=False)
                (
                    builder := v1.saved_model.Builder(str(folder / "exported"))
                ).add_meta_graph_and_variables(opened, ["serve"])
                builder.save()
    return folder


@pytest.fixture
def run(saved, tmp_path):
    """Fills a folder. "model-9=2" is a whole checkpoint, and "model-9=2 values" has no graph."""

    def filled(contents, *named):
        (folder := tmp_path / "run").mkdir()
        for entry in contents:
            name, source = entry.split("=")
            (folder / name).parent.mkdir(exist_ok=True)
            endings = [".index", DATA, *[".meta"] * (" " not in source)]
            for ending in [""] if "." in source else endings:
                shutil.copy(saved / (source.split()[0] + ending), folder / (name + ending))
        if named:
            lines = [f'all_model_checkpoint_paths: "{name}"\n' for name in named]
            state = "".join([f'model_checkpoint_path: "{named[-1]}"\n', *lines])
            (folder / "checkpoint").write_text(state.replace("HERE", str(folder)), "utf-8")
        return folder

    return filled


def result(path):
    apply, variables = tfgrads.load(path, **NAMES)
    return apply(variables, 10.0)[0]


@pytest.mark.parametrize(
    "named",
    ["m-9", "./m-9", "HERE/m-9", "/moved/from/m-9", r"C:\\é\\m-9", "gs://b/m-9", "run/m-9"],
)
def test_the_named_checkpoint_is_taken_wherever_the_folder_was(run, named):
    folder = run(["m-9=2", "m-10=1", "._m-9.index=1.graph"], named)
    assert result(folder) == result(folder / "checkpoint") == 20


@pytest.mark.parametrize(
    "contents, named",
    [
        (["m-0=1"], ["m-0", "m-9"]),
        (["frozen.pb=1.graph"], ["m-9"]),
        (["m=1"], ["../other/m"]),
        (["m=1"], ["HERE/best/m"]),
        (["m=1", "best/m=2"], ["/moved/best/m"]),
        (["m=1"], ["/first/m", "/second/m"]),
    ],
)
def test_no_other_model_stands_in_for_the_named_one(run, contents, named):
    with pytest.raises(ValueError, match=r"checkpoint names .* not in its folder\. Give the path"):
        result(run(contents, *named))


@pytest.mark.parametrize(
    "state, cause",
    [
        ("", "is empty"),
        ('all_model_checkpoint_paths: "m-0"', "names no latest checkpoint"),
        ('model_checkpoint_pat: "m-9"', "begins with 'model_checkpoint_pat"),
        ('model_checkpoint_path: "m-0"\nmodel_checkpoint_path: "m-9"', "line 2.*multiple"),
    ],
)
def test_an_unclear_checkpoint_file_chooses_nothing(run, state, cause):
    (folder := run(["m-0=1"])).joinpath("checkpoint").write_text(state)
    with pytest.raises(ValueError, match=rf"{cause}.*The folder has \['m-0'\]"):
        result(folder)
    assert result(folder / "m-0") == 10


@pytest.mark.parametrize("newer", ["m-9=2", "m-9=2 values", "m-9.meta=2.meta"])
def test_without_a_checkpoint_file_several_are_a_choice(run, newer):
    with pytest.raises(ValueError, match=r"one of the models .*\['m-0', 'm-9'\]"):
        result(run(["m-0=1", newer]))


def test_a_graph_whose_own_values_are_lost_takes_no_others(run):
    folder = run(["m-0=1 values", "m-9.meta=2.meta"], "m-0", "m-9")
    for path in (folder, folder / "m-9", folder / "m-9.meta"):
        with pytest.raises(FileNotFoundError, match=r"m-9\.index is missing.*\['m-0'\]"):
            result(path)


def test_a_saved_model_among_checkpoints_is_a_choice(run, saved):
    folder = shutil.copytree(saved / "exported", run(["m-9=2"], "m-9"), dirs_exist_ok=True)
    with pytest.raises(ValueError, match=r"\['checkpoint', 'saved_model.pb'\]"):
        result(folder)
    assert (result(folder / "checkpoint"), result(folder / "saved_model.pb")) == (20, 10)


@pytest.mark.parametrize(
    "others",
    [
        ["m-0=1"],
        ["m-0=1", "m-5=1", "unrelated=add"],
        ["start=1", "unrelated=add"],
        ["m.meta=1.meta"],
        ["graph.meta=1.text", "unrelated=add"],
        ["graph.pb=1.meta", "plain.pb=1.graph"],
        ["GRAPH.PBTXT=1.text"],
    ],
    ids=" ".join,
)
def test_a_graph_under_another_name_is_found(run, others):
    folder = run(["m-9=2 values", *others], "start", "m-9")
    assert result(folder) == result(folder / "m-9") == result(folder / "m-9.index") == 20


@pytest.mark.parametrize("graph", ["g.meta=1.meta", "g.pb=1.meta", "g.txt=1.text", "g=1.meta"])
@pytest.mark.parametrize("named", [[], ["m-9"]])
def test_a_graph_of_no_checkpoint_takes_the_latest_values(run, graph, named):
    assert result(run(["m-9=2 values", graph], *named) / graph.split("=")[0]) == 20


@pytest.mark.parametrize(
    "others, cause",
    [
        (["unrelated=add"], r"\['unrelated.meta'\] is its graph, copy that to m-9\.meta"),
        (["m-0=1", "m-5=add"], "hold different graphs"),
        (["m-9.meta=1.graph"], "holds a GraphDef, but only a MetaGraphDef"),
        (["graph.pb=1.graph"], "has no .meta file"),
    ],
)
def test_a_doubtful_graph_is_not_taken(run, others, cause):
    with pytest.raises(ValueError, match=cause):
        result(run(["m-9=2 values", *others], "m-9"))


def test_a_saved_model_under_another_name_or_by_its_variables(saved, tmp_path):
    folder = shutil.copytree(saved / "exported", tmp_path / "copy")
    with pytest.raises(ValueError, match=r"is part of a SavedModel\. Load .*copy\.$"):
        result(folder / "variables")
    (folder / "saved_model.pb").rename(folder / "MODEL.PB")
    assert result(folder) == 10
