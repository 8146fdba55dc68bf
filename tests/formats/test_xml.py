import socket
from xml.etree import ElementTree

import pytest

from tests.formats.samples import CVAT, CVAT_IMAGES, CVML, FOOTAGE, LABELS, VOC, rows, saved
from workbench.core.errors import WorkbenchError
from workbench.formats.annotations import Footage
from workbench.formats.table import read_truth, write_labels


def test_cvat_steps_keyframes_and_outside_marks(tmp_path):
    notes = []
    truth = read_truth(saved(tmp_path / "a.xml", CVAT), notify=notes.append)
    assert rows(truth.objects) == [
        (11, 0, 0, 10, 20, 40),
        (16, 0, 5, 10, 20, 45),
        (21, 0, 10, 10, 20, 50),
        (31, 0, 50, 10, 20, 50),
        (36, 0, 50, 10, 20, 50),
    ]
    assert truth.complete == {11, 16, 21, 26, 31, 36}
    assert "1 shape other than boxes" in notes[0] and "1 box of classes other than Person" in notes[1]


def test_a_rotated_box_becomes_the_box_round_it(tmp_path):
    assert rows(read_truth(saved(tmp_path / "a.xml", CVAT), "car").objects) == [(36, 1, 10, -10, 20, 40)]


def test_labels_for_another_picture_size_are_scaled_if_the_shape_is_the_same(tmp_path):
    path, notes = saved(tmp_path / "a.xml", CVAT), []
    truth = read_truth(path, footage=Footage((400, 200)), notify=notes.append)
    assert rows(truth.objects)[0] == (11, 0, 0, 20, 40, 80)
    assert any("200×100, not 400×200" in note for note in notes)
    with pytest.raises(WorkbenchError, match="200×100, not 400×100, so they were cropped"):
        read_truth(path, footage=Footage((400, 100)))


def test_cvat_for_images(tmp_path):
    path = saved(tmp_path / "a.xml", CVAT_IMAGES)
    assert (rows(read_truth(path).objects), read_truth(path).complete) == ([(1, -1, 1, 2, 10, 20)], {1, 2})
    folder = Footage((200, 100), [tmp_path / f"{name}.png" for name in "abc"])
    assert read_truth(path, footage=folder).complete == {2, 3}


def test_written_cvat_closes_each_run_of_a_track(tmp_path):
    write_labels(tmp_path / "a.xml", LABELS, footage=FOOTAGE)
    root = ElementTree.parse(tmp_path / "a.xml").getroot()
    marks = [(box.get("frame"), box.get("outside")) for box in root.find("track[@id='4']")]
    assert marks == [("1", "0"), ("2", "0"), ("3", "1"), ("5", "0")]
    declared = {name.text for name in root.iterfind("meta/task/labels/label/attributes/attribute/name")}
    assert {attribute.get("name") for attribute in root.iterfind("track/box/attribute")} == declared


def test_caviar_boxes_are_by_their_centre(tmp_path):
    truth = read_truth(saved(tmp_path / "a.xml", CVML))
    assert (rows(truth.objects), truth.complete) == ([(1, 3, 42.5, 40, 15, 40)], {1, 2})


def test_voc_counts_pixels_from_one_and_includes_both_ends(tmp_path):
    path = saved(tmp_path / "Annotations" / "000007.xml", VOC)
    for source in (path, path.parent, tmp_path):
        truth = read_truth(source)
        assert (rows(truth.objects), rows(truth.ignored)) == (
            [(7, -1, 0, 0, 200, 100)],
            [(7, -1, 10, 20, 30, 60)],
        )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_xml_saved_on_windows(tmp_path, encoding):
    content = CVAT.replace("utf-8", encoding.removesuffix("-sig")).replace("\n", "\r\n").encode(encoding)
    assert read_truth(saved(tmp_path / "b.XML", content)) == read_truth(saved(tmp_path / "a.xml", CVAT))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><annotations>&b;</annotations>', "entities"),
        ("<annotations>" + "<a>" * 10_000, "nested more than 100 deep"),
        (CVAT[:500], "not valid XML"),
        ("<svg/>", "root <svg>"),
        (CVAT.replace('xtl="50"', 'xtl="left"'), "'left' as a box's xtl"),
        (CVAT.replace(">35<", ">2000000000<"), "limit of 2,000,000 frames"),
        (CVAT.replace('frame="20"', 'frame="19999999"').replace("step=5", ""), "boxes between keyframes"),
        (CVAT.replace("<meta>", "<meta><task/>"), "several tasks"),
    ],
)
def test_bad_xml_is_refused(tmp_path, content, cause):
    content = (
        content.replace('<box frame="25"', "<x").replace('<box frame="30"', "<x")
        if "keyframes" in cause
        else content
    )
    with pytest.raises(WorkbenchError, match=f"a.xml: .*{cause}"):
        read_truth(saved(tmp_path / "a.xml", content))


def test_xml_fetches_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a"
        with pytest.raises(WorkbenchError, match="entities"):
            read_truth(
                saved(
                    tmp_path / "a.xml", f'<!DOCTYPE a [<!ENTITY a SYSTEM "{address}">]><dataset>&a;</dataset>'
                )
            )
        assert not read_truth(
            saved(tmp_path / "a.xml", f'<!DOCTYPE a SYSTEM "{address}"><dataset/>')
        ).complete
        with pytest.raises(BlockingIOError):
            server.accept()
