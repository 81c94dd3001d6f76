"""The parameters that name a layer."""

AMONG = {"among_ref": "layer", "left_among_ref": "left_layer", "right_among_ref": "right_layer"}
