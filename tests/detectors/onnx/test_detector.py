"""Each model here ignores its input and gives a fixed output."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.detectors.file import load_detector, save_detector
from workbench.detectors.onnx.detector import OnnxDetector, model_classes
from workbench.detectors.onnx.model import OnnxModel

SIDE, CELLS = 96, 12 * 12 + 6 * 6 + 3 * 3
IMAGE = np.full((96, 192, 3), (51, 102, 204), np.uint8)  # halved on its way in


def build(*outputs, shape=(1, 3, SIDE, SIDE), **metadata):
    nodes = [
        helper.make_node("Constant", [], [f"out{index}"], value=numpy_helper.from_array(np.float32(output)))
        for index, output in enumerate(outputs)
    ]
    results = [helper.make_tensor_value_info(node.output[0], TensorProto.FLOAT, None) for node in nodes]
    graph = helper.make_graph(
        nodes, "fixed", [helper.make_tensor_value_info("images", TensorProto.FLOAT, shape)], results
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata)
    return model


def table(rows, columns, fill=0.0, **placed):
    values = np.full((1, rows, columns), fill, np.float32)
    for name, row in placed.items():
        values[0, int(name[1:]), : len(row)] = row
    return values


def yolov8(**placed):
    return table(CELLS, 84, **placed).transpose(0, 2, 1)


def detr_logits(columns, fill, nothing):
    logits = table(10, columns, fill)
    logits[0, 1:, -1] = nothing
    return logits


# Every one means: a person scored 0.8 at (40, 16), 16 wide and 32 tall, in IMAGE.
YOLOX = table(CELLS, 85, r26=(1, 0, 0, np.log(2), 1, 0.8), r27=(0, 0, 0, np.log(2), 1, 0.7))
QUERY_BOXES = table(10, 4, 0.5, r0=(1 / 4, 1 / 3, 1 / 12, 1 / 3))
SOFTMAX, SIGMOID = detr_logits(92, -30, 5), detr_logits(80, -9, -9)
SOFTMAX[0, 0, [1, -1]], SIGMOID[0, 0, 0] = (np.log(4), 0), np.log(4)
MODELS = {
    "yolox": [YOLOX],
    "yolov5": [table(3 * CELLS, 85, r0=(24, 40, 8, 16, 0.9, 0.8 / 0.9), r1=(24, 40, 8, 16, 0.9, 0.5))],
    "yolov8": [yolov8(r0=(24, 40, 8, 16, 0.8), r1=(24, 41, 8, 16, 0.6), r2=(50, 40, 8, 16, 0, 0, 0.9))],
    "end2end": [table(300, 6, r0=(40, 20, 60, 40, 0.9, 2), r1=(20, 32, 28, 48, 0.8, 0))],
    "detr": [SOFTMAX, QUERY_BOXES],
    "ultralytics-rt-detr": [table(300, 6, r0=(1 / 4, 1 / 3, 1 / 12, 1 / 3, 0.8, 0), r1=(0.5,) * 5 + (2,))],
}


@pytest.fixture
def opened(tmp_path):
    def open_model(model, *options):
        (tmp_path / "model.onnx").write_bytes(
            model if isinstance(model, bytes) else model.SerializeToString()
        )
        return OnnxDetector.open(tmp_path / "model.onnx", *options)

    return open_model


def assert_finds_the_person(detector):
    found = detector.detect(IMAGE, all_candidates=True)
    np.testing.assert_allclose(np.column_stack([found.xywh, found.score]), [(40, 16, 16, 32, 0.8)], atol=1e-4)


@pytest.mark.parametrize("layout", MODELS)
def test_each_layout_is_recognised_decoded_and_stored(opened, tmp_path, layout):
    detector = opened(build(*MODELS[layout]))
    assert (detector.layout, detector.card.classes[0]) == (layout, "person")
    save_detector(detector, tmp_path / "a.detector")
    (tmp_path / "model.onnx").unlink()
    assert_finds_the_person(detector)
    assert_finds_the_person(load_detector(tmp_path / "a.detector"))


@pytest.mark.parametrize(
    ("outputs", "layout"),
    [([table(CELLS, 85, 0.0, r0=(24, 16, 8, 16, 1, 0.8))], "yolox"), ([QUERY_BOXES, SIGMOID], "rt-detr")],
)
def test_an_ambiguous_output_needs_its_layout_named(opened, outputs, layout):
    if layout == "yolox":
        outputs[0][0, 1:, :4] = 30
    with pytest.raises(WorkbenchError, match=f"model.onnx: .*more than one.*--layout.*{layout}"):
        opened(build(*outputs))
    assert_finds_the_person(opened(build(*outputs), layout))


@pytest.mark.parametrize(
    ("layout", "top", "middle"),
    [
        ("yolox", (51, 102, 204), (51, 102, 204)),
        ("yolov5", [114 / 255] * 3, (0.8, 0.4, 0.2)),
        ("yolov8", [114 / 255] * 3, (0.8, 0.4, 0.2)),
        ("end2end", [114 / 255] * 3, (0.8, 0.4, 0.2)),
        ("ultralytics-rt-detr", (0.8, 0.4, 0.2), (0.8, 0.4, 0.2)),
        ("detr", (1.3755, -0.25, -0.9156), (1.3755, -0.25, -0.9156)),
    ],
)
def test_each_layout_is_fed_as_its_maker_feeds_it(opened, monkeypatch, layout, top, middle):
    detector, fed, run = opened(build(*MODELS[layout])), [], OnnxModel._run
    monkeypatch.setattr(OnnxModel, "_run", lambda self, tensor: fed.append(tensor) or run(self, tensor))
    detector.detect(IMAGE)
    np.testing.assert_allclose(fed[0][0, :, [0, 36], 0], [top, middle], atol=1e-3)
    assert layout != "yolox" or (fed[0][0, :, 48:] == 114).all()


def test_detr_gets_its_mask_and_a_picture_of_its_own_shape(opened):
    model = build(*MODELS["detr"], shape=("n", 3, "h", "w"))
    model.graph.input.append(helper.make_tensor_value_info("pixel_mask", TensorProto.INT64, ("n", 64, 64)))
    assert_finds_the_person(opened(model))


def test_a_free_input_takes_its_size_from_the_metadata(opened):
    assert_finds_the_person(opened(build(*MODELS["yolov8"], shape=("n", 3, "h", "w"), imgsz="[96, 96]")))


@pytest.mark.parametrize(
    ("wanted", "names"), [("Car", ""), (2, ""), ("2", ""), ("van", "{0: 'a', 2: 'Van'}")]
)
def test_a_class_is_picked_by_name_or_number(opened, wanted, names):
    found = opened(build(*MODELS["yolov8"], names=names), None, wanted).detect(IMAGE)
    assert (found.xywh.tolist(), found.score.tolist()) == ([[92, 16, 16, 32]], [pytest.approx(0.9)])


def test_older_exports_of_ultralytics_rt_detr_have_a_score_for_each_class(opened):
    assert_finds_the_person(opened(build(table(300, 84, r0=(1 / 4, 1 / 3, 1 / 12, 1 / 3, 0.8)))))


def test_rf_detr_is_known_by_the_names_of_its_outputs(opened):
    model = build(QUERY_BOXES, np.roll(np.pad(SIGMOID, [(0, 0), (0, 0), (0, 11)], constant_values=-9), 1, 2))
    for node, output, name in zip(model.graph.node, model.graph.output, ("dets", "labels"), strict=True):
        node.output[0] = output.name = name
    assert opened(model).layout == "rf-detr"
    assert_finds_the_person(opened(model))


@pytest.mark.parametrize(("backbone", "layout"), [("hgnet", "d-fine"), ("dinov3", "deimv2-dinov3")])
def test_a_model_that_scales_its_own_boxes_is_given_its_width_and_height(opened, backbone, layout):
    model = build(
        [[0, 2]], [[(20 / 96, 16 / 64, 28 / 96, 32 / 64)] * 2], [[0.8, 0.9]], shape=(1, 3, 64, SIDE)
    )
    graph = model.graph
    graph.input.append(helper.make_tensor_value_info("orig_target_sizes", TensorProto.INT64, ("n", 2)))
    graph.node.extend(
        [
            helper.make_node("Cast", ["out0"], ["labels"], f"/backbone/{backbone}", to=TensorProto.INT64),
            helper.make_node("Cast", ["orig_target_sizes"], ["size"], to=TensorProto.FLOAT),
            helper.make_node("Concat", ["size", "size"], ["scale"], axis=1),
            helper.make_node("Mul", ["out1", "scale"], ["boxes"]),
        ]
    )
    graph.output[0].CopyFrom(helper.make_tensor_value_info("labels", TensorProto.INT64, None))
    graph.output[1].name = "boxes"
    assert opened(model).layout == layout
    assert_finds_the_person(opened(model))


@pytest.mark.parametrize("size", [(192, 320), (128, 160)])
def test_a_list_of_detections_as_long_as_a_grid_is_not_taken_for_one(opened, size):
    detector = opened(build(table(300, 6, r0=(20, 42, 28, 58, 0.8, 0)), shape=(1, 3, *size)))
    assert (detector.layout, len(detector.detect(IMAGE))) == ("end2end", 1)


def crowd(seed):
    """Overlapping boxes of people, cars and trucks."""
    random, rows = np.random.default_rng(seed), table(CELLS, 84)
    rows[0, :, :4] = random.uniform((20, 30, 10, 10), (70, 60, 30, 30), (CELLS, 4))
    rows[0][:, [4, 6, 11]] = random.random((CELLS, 3)) ** 4
    return build(rows.transpose(0, 2, 1))


@pytest.mark.parametrize("seed", range(3))
def test_one_pass_for_several_classes_gives_what_a_pass_for_each_would(opened, tmp_path, monkeypatch, seed):
    names = ("car", "person", "truck")
    save_detector(opened(crowd(seed), None, ["Car", 0, "7"]), tmp_path / "a.detector")
    detector, passes, run = load_detector(tmp_path / "a.detector"), [], OnnxModel._run
    alone = [opened(crowd(seed), None, name).detect(IMAGE, all_candidates=True) for name in names]
    monkeypatch.setattr(OnnxModel, "_run", lambda self, tensor: passes.append(1) or run(self, tensor))
    together = detector.detect(IMAGE, all_candidates=True)
    assert (detector.card.classes, len(passes)) == (names, 1)
    assert together == Boxes.join(one.with_columns(class_id=n) for n, one in enumerate(alone)).best_first()


@pytest.mark.parametrize(
    "output",
    [
        yolov8(r0=(24, 40, 8, 16, 0, 0, 0.7), r1=(24, 40, 8, 16, *[0] * 7, 0.8)),
        table(300, 6, r0=(20, 32, 28, 48, 0.7, 2), r1=(20, 32, 28, 48, 0.8, 7)),
    ],
)
def test_names_joined_by_commas_are_one_class_with_one_box_for_an_object(opened, output):
    detector = opened(build(output), None, ["Car, truck"])
    assert detector.card.classes == ("car,truck",)
    assert_finds_the_person(detector)
    assert detector.with_classes(["truck", "car"]).detect(IMAGE).class_id.tolist() == [0, 1]


def test_other_classes_can_be_picked_later_and_keep_their_thresholds(opened):
    detector = opened(build(*MODELS["yolov8"])).with_card(class_thresholds={"person": 0.85})
    both = detector.with_classes(["car", "person"])
    assert (both.card.thresholds, both.detect(IMAGE).class_id.tolist()) == ((0.3, 0.85), [0])
    assert (detector.knows_class("Bus,truck"), detector.knows_class("fly")) == (True, False)
    for names, message in [
        (["car", "car,bus"], "'car' twice"),
        (["car,truk"], "'truk'.* truck"),
        ([], "one"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            detector.with_classes(names)


@pytest.mark.parametrize(
    ("names", "listed"),
    [("", ("0", "1", "2")), ("['1', '2', 'cat, wild']", ("1", "2", "cat, wild"))],
)
def test_each_listed_name_picks_its_own_class(opened, tmp_path, names, listed):
    detector = opened(build(YOLOX[:, :, :8], names=names), None, listed)
    assert model_classes(tmp_path / "model.onnx") == detector.known_classes == listed
    assert detector.class_groups == ((0,), (1,), (2,))


def with_external_weights():
    model = build(YOLOX)
    tensor = model.graph.node[0].attribute[0].t
    onnx.external_data_helper.set_external_data(tensor, "weights.bin")
    tensor.ClearField("raw_data")
    return model


def with_custom_operator():
    model = build(YOLOX)
    model.graph.node.append(helper.make_node("Plugin", ["images"], ["more"], domain="example"))
    return model


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (b"", (), "not an ONNX model"),
        (build(YOLOX).SerializeToString()[:999], (), "cut short"),
        (with_external_weights(), (), "other files"),
        (with_custom_operator(), (), "custom operator"),
        (build(YOLOX, shape=(1, SIDE, SIDE, 3)), (), "not a float picture"),
        (build(YOLOX, shape=(1, 3, 9000, 9000)), (), "the limit is"),
        (build(YOLOX, task="pose"), (), "task 'pose'"),
        (build(np.zeros((1, 1000))), (), r"\[1, 1000\], which is not known"),
        (build(YOLOX), ("detr",), "does not fit the layout detr"),
        (build(YOLOX), ("yolov5",), "does not fit the layout yolov5"),
        (build(YOLOX), ("ssd",), "no layout 'ssd'"),
        (build(yolov8(r0=(9, 9, 9, 9, 7.5))), (), "scores outside 0 to 1"),
        (build(yolov8(r0=(9, 9, 9, 9, np.nan))), (), "scores outside 0 to 1"),
        (build(yolov8(r0=(0.5, 0.5, 0.1, 0.2, 0.9))), (), "not in pixels"),
        (build(YOLOX), (None, "unicorn"), "no class 'unicorn'"),
        (build(YOLOX), (None, 80), "from 0 to 79"),
        (build(YOLOX[:, :, :8]), (), "does not name its 3 classes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_model_that_cannot_be_trusted_gets_a_message(opened, model, options, message):
    with pytest.raises(WorkbenchError, match=message):
        opened(model, *options)


def test_telemetry_is_off():
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
