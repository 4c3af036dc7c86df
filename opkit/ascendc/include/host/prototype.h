// REG_OP describes an operator to graphs. Host sources include it, and nothing here needs it.
#pragma once

namespace opkit {
struct Prototype {
    Prototype Skip() const;
};
}  // namespace opkit

#define REG_OP(type) using OPKIT_UNIQUE = decltype(::opkit::Prototype()
#define OP_END_FACTORY_REG(type) Skip());
#define INPUT(...) Skip()
#define OPTIONAL_INPUT(...) Skip()
#define DYNAMIC_INPUT(...) Skip()
#define OUTPUT(...) Skip()
#define DYNAMIC_OUTPUT(...) Skip()
#define ATTR(...) Skip()
#define REQUIRED_ATTR(...) Skip()
#define DATATYPE(...) Skip()
