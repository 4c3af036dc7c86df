from opkit.testing import Case

CASES = [
    Case("by_hand", x1=[[6], [-3]], x2=[1, 2, 4]).gives(y=[[6, 36, 1296], [-3, 9, 81]]),
    Case("negative_bases", x1=[[-2], [-0.5], [0]], x2=[-3, -2, 0, 0.5, 3]),
    Case("both_broadcast", x1=(5, 1, 33), x2=(7, 1)),
    Case("no_broadcast", x1=(2, 3), x2=(3, 2)).is_refused("do not broadcast"),
]
