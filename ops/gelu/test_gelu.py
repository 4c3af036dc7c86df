from opkit.testing import Case

CASES = [
    Case("by_hand", x=[-1, 0, 1, 8]).gives(y=[-0.15865525, 0, 0.84134475, 8]),
    Case("tanh", x=[-1, 0, 1, 8], approximate="tanh").gives(y=[-0.15880801, 0, 0.84119199, 8]),
    Case("unknown_form", x=(3,), approximate="fast").is_refused("'none' or 'tanh'"),
]
