from opkit.testing import Case

CASES = [
    Case("by_hand", x1=[[6], [-3]], x2=[1, 2, 4]).gives(y=[[6, 3, 1.5], [-3, -1.5, -0.75]]),
    Case("by_zero", x1=[1, -1, 0], x2=[0]),
    Case("both_broadcast", x1=(5, 1, 33), x2=(7, 1)),
    Case("no_broadcast", x1=(2, 3), x2=(3, 2)).is_refused("do not broadcast"),
]
