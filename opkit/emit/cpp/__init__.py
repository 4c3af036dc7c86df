"""The portable subset to C++17. What belongs to Ascend C comes in through a `unit.Library`.

`functions.translate` is the way in. One function is translated by one object, whose classes each
add a layer: Scope, Expressions, Calls, Variables, Statements, Function. They turn expressions into
`values` and statements into `text`, with the help of `arithmetic`, `containers` and `structs`.

Its types are not those of `opkit.portable`, which only has to say whether code is in the subset.
These also carry each tensor's dtype and each integer's least value, which differ from call to call.
"""
