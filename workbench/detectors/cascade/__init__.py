"""A boosted detector on channel features: a dense scan proposes boxes, and a finer cascade verifies them."""
