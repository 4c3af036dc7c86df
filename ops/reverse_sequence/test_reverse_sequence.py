from opkit.testing import Case

CASES = [
    Case("by_hand", x=[[1, 0, 0], [1, 0, 0]], seq_lengths=[3, 2], seq_dim=1).gives(
        y=[[0, 0, 1], [0, 1, 0]]
    ),
    Case("empty", x=(3, 0, 5), seq_lengths=(3,), seq_dim=1),
    # Wide rows
    Case("wide_rows", x=(3, 200, 515), seq_lengths=(3,), seq_dim=1),
    Case("wide_time_major", x=(5, 3, 520), seq_lengths=(3,), seq_dim=0, batch_dim=1),
    Case("rows_past_ub", x=(1, 3, 200_003), seq_lengths=(1,), seq_dim=1),
    # Short sequences
    Case("last_axis", x=(2001, 13), seq_lengths=(2001,), seq_dim=-1),
    Case("time_major", x=(37, 211), seq_lengths=(211,), seq_dim=0, batch_dim=1),
    Case("time_major_in_parts", x=(701, 37), seq_lengths=(37,), seq_dim=0, batch_dim=1),
    Case("rank_8", x=(2, 3, 2, 5, 1, 3, 4, 3), seq_lengths=(4,), seq_dim=3, batch_dim=-2),
    Case("axes_apart", x=(2, 3, 401, 7, 3), seq_lengths=(3,), seq_dim=3, batch_dim=1),
    # Long sequences
    Case("long_last_axis", x=(4, 30_011), seq_lengths=(4,), seq_dim=1),
    Case("long_time_major", x=(4501, 5, 3), seq_lengths=(5,), seq_dim=0, batch_dim=1),
    # Refusals
    Case("length_too_great", x=(2, 3), seq_lengths=[1, 4], seq_dim=1).is_refused("from 0 to 3"),
    Case("one_axis_twice", x=(2, 3), seq_lengths=[1, 2], seq_dim=-2).is_refused("both axis 0"),
]
