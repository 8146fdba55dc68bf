"""Files for other tools and other people: training sets, clips, events and reports."""
