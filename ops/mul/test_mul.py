from opkit.testing import Case

CASES = [
    Case("by_hand", x1=[[6], [-3]], x2=[1, 2, 4]).gives(y=[[6, 12, 24], [-3, -6, -12]]),
    Case("scaled", x1=[1, -2], x2=[3], scale=2.0).gives(y=[6, -12]),
    Case("past_f32", x1=[46_341], x2=[46_339]).only("i32").gives(y=[2_147_395_599]),
    Case("fraction", x1=[1], x2=[1], scale=0.5).only("i32").is_refused("whole number"),
    Case("rounded", x1=[1], x2=[1], scale=2.0**24 + 1).only("i32").is_refused("below 2**24"),
    Case("widest", x1=[1], x2=[-1], scale=2.0**24 - 1).only("i32").gives(y=[-16_777_215]),
    Case("both_broadcast", x1=(5, 1, 33), x2=(7, 1)),
    Case("no_broadcast", x1=(2, 3), x2=(3, 2)).is_refused("do not broadcast"),
]
