"""Prints the seconds a frame that OpenCV's HOG people detector takes: `hog.py VIDEO MIN_HEIGHT FRAMES`.

It runs in an environment of its own, since OpenCV 5 has no HOG.
"""

import sys
import time

import cv2

video, scale, count = sys.argv[1], 96 / float(sys.argv[2]), int(sys.argv[3])
cv2.setNumThreads(1)
hog = cv2.HOGDescriptor()
hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
for number in range(count + 1):
    if number == 1:  # the first frame warms it up
        started = time.perf_counter()
    image = cv2.resize(capture.read()[1], None, fx=scale, fy=scale)
    boxes, scores = hog.detectMultiScale(
        image, hitThreshold=-0.5, winStride=(8, 8), padding=(16, 16), scale=2 ** (1 / 8), groupThreshold=0
    )
    if len(boxes):
        cv2.dnn.NMSBoxes(boxes.tolist(), (scores.ravel() + 1).tolist(), 0, 0.5)
print((time.perf_counter() - started) / count)
