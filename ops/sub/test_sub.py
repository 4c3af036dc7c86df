from opkit.testing import Case

CASES = [
    Case("by_hand", x1=[[6], [-3]], x2=[1, 2, 4]).gives(y=[[5, 4, 2], [-4, -5, -7]]),
    Case("both_broadcast", x1=(5, 1, 33), x2=(7, 1)),
    Case("no_broadcast", x1=(2, 3), x2=(3, 2)).is_refused("do not broadcast"),
]
