"""Frames by number, from video files and folders of images."""
