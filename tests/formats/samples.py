# ruff: noqa: E501
"""Labels to write, and small files as other tools write them."""

from PIL import Image

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.formats.annotations import Footage

FOOTAGE = Footage((200, 100))
BOX = [80, 25, 40, 50]
SHARES = "0.5 0.5 0.2 0.5"  # that box, as YOLO gives it
LABELS = Labels(
    objects=Boxes.of(
        [[10.5, 20, 30, 60], [12, 20.25, 30, 60], [15, 21, 30, 60], [90, 5, 8, 16]],
        [2, 3, 6, 6],
        track=[4, 4, 4, -1],
    ),
    ignored=Boxes.of([[100, 10, 50, 50]], 3, track=0),
    complete=frozenset({2, 3, 5, 6}),
)
MOT = "1,7,10.5,20,30,60,0.9,-1,-1,-1\n1,8,1100.25,-4,31.5,62,0.25,-1,-1,-1\n3,7,12,21,30,60,0.875,-1,-1,-1\n"
CVAT = """<?xml version="1.0" encoding="utf-8"?>
<annotations><version>1.1</version>
<meta><task><size>6</size><mode>interpolation</mode><start_frame>10</start_frame><stop_frame>35</stop_frame>
<frame_filter>step=5</frame_filter><labels><label><name>car</name></label><label><name>Person</name></label></labels>
<original_size><width>200</width><height>100</height></original_size></task></meta>
<track id="0" label="Person">
<box frame="10" xtl="0" ytl="10" xbr="20" ybr="50" outside="0" occluded="1" keyframe="1"/>
<box frame="20" xtl="10" ytl="10" xbr="30" ybr="60" outside="0" occluded="0" keyframe="1"/>
<box frame="25" xtl="10" ytl="10" xbr="30" ybr="60" outside="1" occluded="0" keyframe="1"/>
<box frame="30" xtl="50" ytl="10" xbr="70" ybr="60" outside="0" occluded="0" keyframe="1"/></track>
<track id="1" label="car"><box frame="35" xtl="0" ytl="0" xbr="40" ybr="20" rotation="90" outside="0" keyframe="1"/></track>
<track id="2" label="car"><polygon frame="10" points="1,1;2,2;3,1" outside="0"/></track>
</annotations>"""
CVAT_IMAGES = """<annotations><version>1.1</version>
<image id="0" name="b.jpg" width="200" height="100"><box label="person" xtl="1" ytl="2" xbr="11" ybr="22"/></image>
<image id="1" name="c.jpg" width="200" height="100"/></annotations>"""
CVML = """<?xml version="1.0" encoding="UTF-8"?><dataset name="gate">
<frame number="0"><objectlist><object id="3"><orientation>90</orientation><box h="40" w="15" xc="50" yc="60"/></object>
</objectlist><grouplist><group id="0"><box h="90" w="90" xc="50" yc="60"/></group></grouplist></frame>
<frame number="1"><objectlist/></frame></dataset>"""
VOC = """<annotation><filename>old name.jpg</filename><size><width>200</width><height>100</height></size>
<object><name>person</name><part><name>head</name><bndbox><xmin>5</xmin><ymin>5</ymin><xmax>6</xmax><ymax>6</ymax>
</bndbox></part><difficult>0</difficult><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>200</xmax><ymax>100</ymax></bndbox>
</object><object><name>person</name><difficult>1</difficult>
<bndbox><xmin>11</xmin><ymin>21</ymin><xmax>40</xmax><ymax>80</ymax></bndbox></object></annotation>"""


def rows(boxes):
    """(frame, track, left, top, width, height) for each box, in order."""
    columns = zip(
        boxes.frame.tolist(), boxes.track.tolist(), boxes.xywh.astype(float).round(3).tolist(), strict=True
    )
    return sorted((frame, track, *xywh) for frame, track, xywh in columns)


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def picture(path, size=(200, 100)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size).save(path)
    return path
