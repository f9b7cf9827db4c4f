#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace gfxtorch {

// One call of PyTorch's own operator, as the sanitizer should see it: as work on the current stream.
class Accesses {
public:
    static bool wanted();

    explicit Accesses(const c10::OperatorHandle &op) : op(op) {}
    void argument(const c10::Argument &argument, const c10::IValue &value);
    void result(const c10::IValue &value);
    // After the call, when outputs have their sizes.
    void report() const;

private:
    struct Access {
        at::Tensor tensor;
        bool writes;
    };

    bool blocks_the_host() const;

    const c10::OperatorHandle &op;
    std::vector<Access> accesses;
    std::vector<at::Tensor> arguments;
    bool has_mask = false, non_blocking = false;
};

} // namespace gfxtorch
